package ui

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ralph/ralph/internal/gate"
	"github.com/ralph/ralph/internal/gate/proof"
	"github.com/ralph/ralph/internal/text"
)

// Markdown is the review for a pull request. Nothing that an agent wrote
// becomes markup, a link or a mention.
func (r Review) Markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "## Review: %s\n\n", plain(r.headline()))
	if r.subject != "" {
		fmt.Fprintf(&b, "Of %s.\n", plain(r.subject))
	}
	fmt.Fprintf(&b, "Outcome: %s\n", plain(sentence(r.Detail)))
	if len(r.Gates) > 0 {
		fmt.Fprintf(&b, "\n%s%s|\n", tableRow(reviewColumns), strings.Repeat("|---", len(reviewColumns)))
	}
	for _, g := range r.Gates {
		b.WriteString(tableRow(g.cells()))
	}
	for _, g := range r.Gates {
		if g.unexplained() {
			fmt.Fprintf(&b, "\n### %s did not pass\n\nReason: %s\n%s", plain(g.String()), plain(g.Reason), fenced(g.Output, ""))
		}
	}
	blocking, observed := r.findings()
	b.WriteString(findingList("Findings", blocking))
	b.WriteString(findingList("Observations, which do not block", observed))
	for i, remark := range r.worthKnowing() {
		if i == 0 {
			b.WriteString("\n### Worth knowing\n\n")
		}
		fmt.Fprintf(&b, "- %s\n", plain(remark))
	}
	if section := proof.Section(r.Proof); section != "" {
		b.WriteString("\n" + section)
	}
	return b.String()
}

func tableRow(cells []string) string {
	row := "|"
	for _, cell := range cells {
		row += " " + plain(cell) + " |"
	}
	return row + "\n"
}

func findingList(heading string, findings []gate.Finding) string {
	if len(findings) == 0 {
		return ""
	}
	var b strings.Builder
	fmt.Fprintf(&b, "\n### %s\n", heading)
	for _, f := range findings {
		fmt.Fprintf(&b, "\n- **%s** %s (%s)\n%s", plain(f.ID+" "+f.Severity), plain(place(f)+" "+f.Title), plain(marks(f)), fenced(evidence(f), "  "))
	}
	return b.String()
}

var (
	markup = regexp.MustCompile("[\\\\`*_\\[\\]<>&#|~$]")
	// A host finds these in the rendered text, where a backslash is gone, so a
	// word joiner goes into them: addresses, mentions and issue numbers.
	linked    = regexp.MustCompile(`(?i)@|#\d|www\.|:/`)
	backticks = regexp.MustCompile("`+")
)

// plain returns s as one line of Markdown that reads as s. It must not start a line.
func plain(s string) string {
	s = linked.ReplaceAllStringFunc(text.Line(s, 4000), func(m string) string { return m[:1] + wordJoiner + m[1:] })
	return markup.ReplaceAllString(s, `\$0`)
}

const wordJoiner = "\u2060"

// fenced returns s as a code block that nothing in s can close, or "" for no text.
func fenced(s, indent string) string {
	if s = strings.TrimSpace(text.Clean(s)); s == "" {
		return ""
	}
	fence := "```"
	for _, run := range backticks.FindAllString(s, -1) {
		fence = max(fence, run+"`")
	}
	return "\n" + indent + strings.ReplaceAll(fence+"text\n"+s+"\n"+fence, "\n", "\n"+indent) + "\n"
}
