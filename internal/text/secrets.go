package text

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Secrets is a set of values to keep out of everything that ralph stores.
type Secrets struct{ values []string }

// minSecret is the shortest value that is hidden. A shorter one would match ordinary words.
const minSecret = 8

var secretName = Lazy(`(?i)(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|CREDENTIALS?|AUTH|WEBHOOK)(_|$)`)

// FindSecrets picks the secrets from NAME=value pairs: the values of those
// with a telling name, other than paths, and the passwords in URLs.
func FindSecrets(pairs []string) Secrets {
	var values []string
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		name = strings.TrimPrefix(strings.TrimSpace(name), "export ")
		value = strings.Trim(strings.TrimSpace(value), `"'`)
		if u, err := url.Parse(value); err == nil {
			password, _ := u.User.Password()
			values = append(values, password)
		}
		if secretName().MatchString(name) && !strings.HasPrefix(value, "/") && !strings.HasPrefix(name, "GIT_CONFIG_") {
			values = append(values, strings.Split(value, "\n")...)
		}
	}
	values = slices.DeleteFunc(values, func(v string) bool { return len(v) < minSecret })
	// Transcripts are JSON, and an answer in one is JSON inside JSON.
	for range 2 {
		for _, value := range values {
			values = append(values, escaped(value)...)
		}
		slices.SortFunc(values, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
		values = slices.Compact(values)
	}
	return Secrets{values: values}
}

// escaped returns value as a URL has it, and as the usual JSON encoders write it.
func escaped(value string) []string {
	plain := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\t", `\t`, "\r", `\r`).Replace(value)
	var ascii strings.Builder
	for _, unit := range utf16.Encode([]rune(plain)) {
		if unit < utf8.RuneSelf {
			ascii.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		}
	}
	html := strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`).Replace(plain)
	return []string{url.QueryEscape(value), plain, html, ascii.String(), strings.ReplaceAll(plain, "/", `\/`)}
}

// Values returns the secrets, in each of their spellings.
func (s Secrets) Values() []string { return s.values }

// Hidden stands in the place of a secret.
const Hidden = "[hidden]"

// ordinaryWord matches a value, such as the password "postgres", that honest text may have by chance.
var ordinaryWord = Lazy(`^(?:[A-Z]?[a-z]+|[A-Z]+)$`)

// longestWord has room for "elasticsearch", and not for a passphrase.
const longestWord = 13

func isWord(value string) bool { return len(value) <= longestWord && ordinaryWord().MatchString(value) }

// Hide returns text without the secrets. An ordinary word stays where it is
// part of a path or a name, so that a log still says which file failed.
func (s Secrets) Hide(text string) string {
	for _, value := range s.values {
		if !strings.Contains(text, value) {
			continue
		}
		if !isWord(value) {
			text = strings.ReplaceAll(text, value, Hidden)
			continue
		}
		parts := strings.Split(text, value)
		var out strings.Builder
		out.WriteString(parts[0])
		for i, after := range parts[1:] {
			if strings.HasSuffix(parts[i], "/") || nameGoesOn().MatchString(after) {
				out.WriteString(value)
			} else {
				out.WriteString(Hidden)
			}
			out.WriteString(after)
		}
		text = out.String()
	}
	return text
}

var nameGoesOn = Lazy(`^(?:/|://|[._][A-Za-z])`)

// HideUnless returns text without the secrets, other than ordinary words and those that isPublic accepts.
func (s Secrets) HideUnless(text string, isPublic func(value string) bool) string {
	for _, value := range s.values {
		if strings.Contains(text, value) && !isWord(value) && !isPublic(value) {
			text = strings.ReplaceAll(text, value, Hidden)
		}
	}
	return text
}

// Longest returns the length of the longest secret. None spans two lines.
func (s Secrets) Longest() int {
	if len(s.values) == 0 {
		return 0
	}
	return len(s.values[0])
}
