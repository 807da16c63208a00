package text

import (
	"slices"
	"strings"
	"unicode"
)

var (
	closing = Lazy(`(?i)\b(close[sd]?|fix(?:e[sd])?|resolve[sd]?)(\s*:?\s*)((?:[\w.-]+/[\w.-]+)?#\d+|gh-\d+|https?://\S+?/(?:issues|pull)/\d+)`)
	skipsCI = Lazy(`(?i)\[(?:skip ci|ci skip|no ci|skip actions|actions skip)\]|\bskip-checks\s*:\s*true`)
)

// CommitText returns a commit message that neither closes an issue nor skips
// CI on GitHub, unless own, which is the user's text, does the same.
func CommitText(message, own string) string {
	var mayClose []string
	for _, m := range closing().FindAllStringSubmatch(own, -1) {
		mayClose = append(mayClose, strings.ToLower(m[3]))
	}
	message = closing().ReplaceAllStringFunc(message, func(found string) string {
		switch m := closing().FindStringSubmatch(found); {
		case slices.Contains(mayClose, strings.ToLower(m[3])):
			return found
		case unicode.IsUpper(rune(found[0])):
			return "Refs" + m[2] + m[3]
		default:
			return "refs" + m[2] + m[3]
		}
	})
	if skipsCI().MatchString(own) {
		return message
	}
	return skipsCI().ReplaceAllStringFunc(message, strings.NewReplacer("[", "(", "]", ")", "-", " ").Replace)
}
