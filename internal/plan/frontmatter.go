package plan

import (
	"strings"

	"github.com/ralph/ralph/internal/text"
)

// frontBlock matches front matter: a line of dashes, a key before anything but
// comments, and the closing line.
var frontBlock = text.Lazy(`\A[\s\x{a0}]*---[ \t\x{a0}]*\r?\n(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*["']?[\w-]+["']?[ \t\x{a0}]*:(?s:.*?)\n[ \t]*(?:---|\.\.\.)[ \t\x{a0}]*(?:\r?\n|\z)`)

// CutFrontMatter splits a Markdown text after its front matter, if it has any.
func CutFrontMatter(s string) (front, body string) {
	front = frontBlock().FindString(s[:min(len(s), 16<<10)])
	return front, s[len(front):]
}

// SavedLike returns a text, whose lines end in LF, with the encoding and the line ends of a file.
func SavedLike(file []byte, s string) []byte {
	old, encoding, err := text.Decode(file)
	if err != nil {
		return []byte(s)
	}
	if strings.Contains(old, "\r\n") {
		s = strings.ReplaceAll(s, "\n", "\r\n")
	}
	if data := encoding.Encode(s); decodes(data, s) {
		return data
	}
	return []byte(s) // a legacy encoding lacks one of its characters
}

func decodes(data []byte, want string) bool {
	got, _, err := text.Decode(data)
	return err == nil && got == want
}
