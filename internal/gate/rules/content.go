package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/text"
)

// suspect is text that breaks a rule unless the base already held it.
type suspect struct {
	Violation
	text string
}

const (
	privateKey      = "a private key"
	privateKeyStore = "a store of private keys"
)

// secretShapes are tokens whose makers gave them a form that nothing else has.
var secretShapes = []struct {
	name  string
	shape text.Pattern
}{
	{privateKey, text.Lazy(`-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:[\s"'+,]|\\[nr]|[\w-]+: .*\n)*((?:[A-Za-z0-9+/=]{40,}(?:[\s"'+,]|\\[nr])*)+)`)},
	{"an AWS access key", text.Lazy(`A[KS]IA([A-Z0-9]{16})\b`)},
	{"an AWS secret key", text.Lazy(`aws_secret_access_key["']?\s*[=:]\s*["']?([A-Za-z0-9/+]{40})`)},
	{"an AWS secret key", text.Lazy(`AWS_SECRET_ACCESS_KEY["']?\s*[=:]\s*["']?([A-Za-z0-9/+]{40})`)},
	{"a GitHub token", text.Lazy(`gh[pousr]_([A-Za-z0-9]{36,})`)},
	{"a GitHub token", text.Lazy(`github_pat_(\w{60,})`)},
	{"a GitLab token", text.Lazy(`glpat-([\w-]{20,})`)},
	{"an Anthropic key", text.Lazy(`sk-ant-[a-z]+\d\d-([\w-]{40,})`)},
	{"an OpenAI key", text.Lazy(`sk-(?:proj|svcacct|admin)-([\w-]{40,})`)},
	{"an OpenAI key", text.Lazy(`sk-([A-Za-z0-9]{20}T3BlbkFJ[A-Za-z0-9]{20})`)},
	{"a Google API key", text.Lazy(`AIza([\w-]{35})`)},
	{"a Slack token", text.Lazy(`xox[abprs]-\d{8,}-(?:\d+-)*([A-Za-z0-9]{20,})`)},
	{"a Stripe key", text.Lazy(`sk_live_([A-Za-z0-9]{24,})`)},
	{"a SendGrid key", text.Lazy(`SG\.[\w-]{22}\.([\w-]{43})`)},
	{"an npm token", text.Lazy(`npm_([A-Za-z0-9]{36})\b`)},
	{"a PyPI token", text.Lazy(`pypi-AgE([\w-]{50,})`)},
}

var (
	placeholder = text.Lazy(`(?i)example|sample|dummy|placeholder|redacted|changeme|your[_-]|fake[_-]|^fake|^test|xxxxx|00000|123456|abcdef`)
	envSecret   = text.Lazy(`(?m)^(?:export )?\w*(?:SECRET|TOKEN|PASSWORD|API_KEY)\w*=["']?([A-Za-z0-9+/=]{24,})`)
	envFile     = text.Lazy(`^\.env(\.(local|prod|production|staging))?$`)
	keyStore    = text.Lazy(`\.(p12|pfx|jks|ppk)$`)
)

// scan finds conflict markers and likely secrets. Private keys among fixtures are set apart.
func scan(name, content string) (fixtureKeys, found []suspect) {
	line := 0
	for s := range strings.Lines(content) {
		line++
		if isMarker(s) {
			found = append(found, suspect{text: strings.TrimSpace(s), Violation: Violation{Rule: "conflict-marker", Path: name, Line: line,
				Message: "This is a merge conflict's marker. Resolve the conflict; if the marker is meant as text, indent it."}})
		}
	}
	secret := func(what, text string, line int) {
		s := suspect{text: text, Violation: Violation{Rule: "secret", Path: name, Line: line, Message: "This looks like " + what +
			". Remove it: read it from the environment, generate it in the test, or use a placeholder that contains EXAMPLE."}}
		if (what == privateKey || what == privateKeyStore) && isForTests(name) {
			fixtureKeys = append(fixtureKeys, s)
		} else {
			found = append(found, s)
		}
	}
	find := func(what string, shape *regexp.Regexp) {
		line, counted := 1, 0
		for _, m := range shape.FindAllStringSubmatchIndex(content, -1) {
			line, counted = line+strings.Count(content[counted:m[0]], "\n"), m[0]
			// Inside a longer word, the shape is a chance run of encoded data.
			if value := content[m[2]:m[3]]; (m[0] == 0 || !isWordByte(content[m[0]-1]) || content[m[0]] == '-') && looksRandom(value) {
				secret(what, strings.TrimRight(value, " \t\n\"'+,"), line)
			}
		}
	}
	for _, s := range secretShapes {
		find(s.name, s.shape())
	}
	if envFile().MatchString(path.Base(name)) {
		find("a real password or token", envSecret())
	}
	if keyStore().MatchString(name) && content != "" {
		secret(privateKeyStore, content, 0)
	}
	return fixtureKeys, found
}

// KnownSecrets finds the values of the user's own secrets in a change. It
// passes over one that could be an ordinary word, or that isPublic accepts.
func KnownSecrets(files []File, values []string, isPublic func(string) (bool, error)) ([]Violation, error) {
	values = slices.DeleteFunc(slices.Clone(values), couldBeWords)
	var found []Violation
	for _, f := range files {
		if len(values) == 0 || !isRegular(f.NewMode) || f.Size > MaxSize {
			continue
		}
		content, err := f.after()
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			before, _, leaks := strings.Cut(content, value)
			if !leaks {
				continue
			}
			public, err := isPublic(value)
			if err != nil {
				return nil, err
			}
			if !public {
				found = append(found, Violation{Rule: "secret", Path: f.Path, Line: strings.Count(before, "\n") + 1,
					Message: "This is one of the user's own secrets. Remove it: read it from the environment, or make up another value."})
				break
			}
		}
	}
	return found, nil
}

// couldBeWords reports whether a value, such as the password "postgres", could be in honest code by chance.
func couldBeWords(value string) bool {
	const shortestWithDigit, shortest = 12, 20
	if strings.ContainsAny(value, "0123456789") {
		return len(value) < shortestWithDigit
	}
	return len(value) < shortest
}

func isMarker(line string) bool {
	return (strings.HasPrefix(line, "<<<<<<<") || strings.HasPrefix(line, ">>>>>>>")) && (len(line) == 7 || line[7] == ' ' || line[7] == '\n')
}

func looksRandom(value string) bool {
	const fewestSymbols, longestToken = 9, 200
	symbols := []byte(value)
	slices.Sort(symbols)
	return len(slices.Compact(symbols)) >= fewestSymbols && (len(value) > longestToken || !placeholder().MatchString(value))
}

// newlyAdded drops the suspects that the changed files held before, so that
// moving one is no offence, and keeps the first few of each file.
func newlyAdded(suspects []suspect, files []File) ([]Violation, error) {
	const mostPerFile = 3
	if len(suspects) == 0 {
		return nil, nil
	}
	had := map[string]int{}
	for _, f := range files {
		old, err := f.before()
		if err != nil {
			return nil, err
		}
		for _, s := range slices.Concat(scan(f.Path, old)) {
			had[s.text]++
		}
	}
	var added []Violation
	reported := map[string]int{}
	for _, s := range suspects {
		if had[s.text] > 0 {
			if s.Rule != "secret" { // a second marker is new; a second copy of a secret tells nothing new
				had[s.text]--
			}
			continue
		}
		if reported[s.Rule+s.Path]++; reported[s.Rule+s.Path] <= mostPerFile {
			added = append(added, s.Violation)
		}
	}
	return added, nil
}
