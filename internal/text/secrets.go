package text

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Secrets is a set of values to keep out of everything that ralph stores.
type Secrets struct{ values []string }

// minSecret is the shortest value that is hidden. A shorter one would match ordinary words.
const minSecret = 8

var secretName = regexp.MustCompile(`(?i)(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|CREDENTIALS?|AUTH|WEBHOOK)(_|$)`)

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
		if secretName.MatchString(name) && !strings.HasPrefix(value, "/") && !strings.HasPrefix(name, "GIT_CONFIG_") {
			values = append(values, strings.Split(value, "\n")...)
		}
	}
	values = slices.DeleteFunc(values, func(v string) bool { return len(v) < minSecret })
	slices.SortFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return Secrets{values: values}
}

// Hide returns s without the secrets.
func (s Secrets) Hide(in string) string {
	for _, value := range s.values {
		in = strings.ReplaceAll(in, value, "[hidden]")
	}
	return in
}

// Longest returns the length of the longest secret. None spans two lines.
func (s Secrets) Longest() int {
	if len(s.values) == 0 {
		return 0
	}
	return len(s.values[0])
}
