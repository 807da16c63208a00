// Package proof owns Proof of Work: which boxes of a requirement are ticked,
// what evidence each has, and whether that evidence points at things that
// exist. Whether it proves the box is for a reviewer. The package is pure.
package proof

import (
	"strings"
	"unicode"

	"github.com/ralph/ralph/internal/plan/outline"
)

// Entry is a ticked box and the evidence for it, if any.
type Entry struct {
	Box      string `json:"box"`
	Evidence string `json:"evidence"`
}

const (
	heading     = "Proof of Work"
	maxEvidence = 8 << 10
)

// Ticked returns every ticked box of a Markdown requirement, each with its
// evidence from the Proof of Work section. A requirement too large to read is
// one box, so that it does not pass for one with none.
func Ticked(requirement string) []Entry {
	src := outline.Tidy(strings.TrimPrefix(requirement, "\uFEFF"))
	o, err := outline.Parse(src)
	if err != nil {
		return []Entry{{Box: "All that the requirement ticks (ralph cannot list it: " + err.Error() + ")"}}
	}
	sections := proofSections(o, len(src))
	var entries []Entry
	for _, rest := range o.Without(sections) {
		for _, b := range o.BoxesIn(rest) {
			if b.Mark == "x" && b.Text() != "" {
				entries = append(entries, Entry{Box: b.Text()})
			}
		}
	}
	var claims []string
	for _, s := range sections {
		claims = append(claims, claimsIn(o, src, s)...)
	}
	match(entries, claims)
	return entries
}

// proofSections gives each Proof of Work heading with all that is under it.
func proofSections(o *outline.Outline, end int) []outline.Span {
	var found []outline.Span
	level := 0 // of the open section
	for _, h := range o.Headings {
		if level > 0 && h.Level <= level {
			found[len(found)-1].End, level = h.Start, 0
		}
		if level == 0 && key(h.Text) == key(heading) {
			found, level = append(found, outline.Span{Start: h.Start, End: end}), h.Level
		}
	}
	return found
}

// key is what two spellings of one text have in common.
func key(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, s)
}
