package text

import "strings"

// MarkdownLine returns s as one line of Markdown that reads as s, wherever it
// stands. None of it becomes markup, a link or a mention.
func MarkdownLine(s string) string {
	s = Line(s, 4000)
	number := len(s) - len(strings.TrimLeft(s, "0123456789"))
	var b strings.Builder
	for i, r := range s {
		if strings.ContainsRune("\\`*_[]<>&#|~$", r) || i == number && strings.ContainsRune("-+.)=", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
		// A host finds addresses, mentions and issue numbers in the rendered
		// text, where a backslash is gone, so an invisible word joiner parts them.
		rest := s[i:]
		if r == '@' || strings.HasPrefix(rest, ":/") || r == '#' && len(rest) > 1 && '0' <= rest[1] && rest[1] <= '9' ||
			strings.EqualFold(rest[:min(4, len(rest))], "www.") {
			b.WriteRune('\u2060')
		}
	}
	return b.String()
}

// MarkdownBlock returns s as a code block that nothing in s can close, after a
// blank line, or "" for no text.
func MarkdownBlock(s, language, indent string) string {
	if s = strings.Trim(Clean(s), "\n"); strings.TrimSpace(s) == "" {
		return ""
	}
	longest, run := 2, 0
	for _, r := range s {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return "\n" + indent + strings.ReplaceAll(fence+language+"\n"+s+"\n"+fence, "\n", "\n"+indent) + "\n"
}
