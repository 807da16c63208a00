package spec

import (
	"strings"
	"unicode"

	"github.com/ralph/ralph/internal/text"
)

var (
	// markup matches what GitHub may hide and, ahead of that, the code and the escapes in which it is shown.
	markup = text.Lazy("(?ms)^ {0,3}```+[^`\n]*\n.*?^ {0,3}```|^ {0,3}~~~.*?^ {0,3}~~~|" + `\\[[:punct:]]|` + "`[^`\n]+`|" +
		`<!--.*?(?:-->|\z)|<\?.*?\?>|<!\[CDATA\[.*?\]\]>|<![A-Za-z][^>]*>|` + tagWithValues + "|" + definition)
	tagName = text.Lazy(`^<[A-Za-z][\w-]*`)
)

const (
	tagWithValues = `<[A-Za-z][\w-]*(?:\s+[\w:.-]+)*?\s+[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^<>"'])*>`
	// definition is that of a link, as in `[//]: # (words)`.
	definition = `^ {0,3}\[[^\]\n^][^\]\n]*\]:[ \t]*(?:<[^>\n]*>|\S+)(?:\s+(?:"[^"]*"|'[^']*'|\([^()]*\)))?[ \t]*$`
)

// Visible returns Markdown without what GitHub does not show, and whoever
// marked it as ready has therefore not read: comments, the attributes of tags,
// link definitions that nothing uses, and characters that have no shape.
func Visible(body string) string {
	body = seen(body)
	lower := strings.ToLower(body)
	return strings.TrimSpace(markup().ReplaceAllStringFunc(body, func(part string) string {
		switch start := strings.TrimLeft(part, " "); {
		case tagName().MatchString(start):
			return tagName().FindString(start) + ">"
		case start[0] == '<':
			return ""
		case start[0] == '[':
			if label, _, _ := strings.Cut(strings.ToLower(start), "]"); strings.Count(lower, label+"]") == strings.Count(lower, label+"]:") {
				return ""
			}
		}
		return part
	}))
}

// seen drops the characters that can spell words unseen. The joiners stay, as scripts and emoji need them.
func seen(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) && !unicode.Is(unicode.Join_Control, r) || r > 0xFFFF && unicode.Is(unicode.Variation_Selector, r) {
			return -1
		}
		return r
	}, text.Clean(s))
}
