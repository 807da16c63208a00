package proof

import (
	"strings"

	"github.com/ralph/ralph/internal/text"
)

// piece is prose, or a code span with its backticks.
type piece struct {
	text string
	code bool
}

// pieces parts s as Markdown does.
func pieces(s string) []piece {
	var all []piece
	from := 0
	for at := 0; at < len(s); {
		switch s[at] {
		case '\\':
			at += 2
		case '`':
			n := ticks(s[at:])
			length := closing(s[at+n:], n)
			if length < 0 {
				at += n
				continue
			}
			all = append(all, piece{text: s[from:at]}, piece{s[at : at+n+length], true})
			at += n + length
			from = at
		default:
			at++
		}
	}
	return append(all, piece{text: s[from:]})
}

func ticks(s string) int { return len(s) - len(strings.TrimLeft(s, "`")) }

// closing gives the end of the first run of exactly n backticks, or -1.
func closing(s string, n int) int {
	for at := 0; at < len(s); at++ {
		run := ticks(s[at:])
		if at += run; run == n {
			return at
		}
	}
	return -1
}

var (
	escaped = text.Lazy(`\\([[:punct:]])`)
	fenced  = text.Lazy("(?ms)^[ \t]*(?:```|~~~)[^`\n]*\n(.*?)^[ \t]*(?:```+|~~~+)[ \t]*$")
)

func unescape(s string) string {
	return inProse(s, func(prose string) string { return escaped().ReplaceAllString(prose, "$1") })
}

// masked returns s, at the same length, without its code spans and escapes.
func masked(s string) string {
	var b strings.Builder
	for _, p := range pieces(s) {
		if p.code {
			b.WriteString(strings.Repeat("x", len(p.text)))
		} else {
			b.WriteString(escaped().ReplaceAllString(p.text, "xx"))
		}
	}
	return b.String()
}

func inProse(s string, change func(string) string) string {
	var b strings.Builder
	for _, p := range pieces(s) {
		if !p.code {
			p.text = change(p.text)
		}
		b.WriteString(p.text)
	}
	return b.String()
}

// unfence makes a code span of each line of a fenced block, so that a command
// in it can be found and stays one when the lines are joined.
func unfence(s string) string {
	return fenced().ReplaceAllStringFunc(s, func(block string) string {
		var spans []string
		for line := range strings.Lines(fenced().FindStringSubmatch(block)[1]) {
			if line = strings.TrimSpace(strings.ReplaceAll(line, "`", "'")); line != "" {
				spans = append(spans, "`"+line+"`")
			}
		}
		return strings.Join(spans, " ")
	})
}
