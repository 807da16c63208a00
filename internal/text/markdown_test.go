package text

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
)

func TestMarkdownStaysText(t *testing.T) {
	rendered := func(source string) string {
		var b strings.Builder
		if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(source), &b); err != nil {
			t.Fatal(err)
		}
		return b.String()
	}
	tags := regexp.MustCompile(`<[^>]*>`)
	for _, s := range []string{
		"# Title", "- item", "+ item", "12. item", "1) item", "---", "===", "> quote", "```", "~~~", "````\n# out", "[ ] box", "a | b",
		"**bold** _slant_ ~~gone~~ `code` \\", "<script>x</script> &amp;", "[a](b) ![a](b)", "https://x.example WWW.x.example a@x.example",
	} {
		line := rendered(MarkdownLine(s))
		if got := html.UnescapeString(strings.ReplaceAll(line, "\u2060", "")); len(tags.FindAllString(line, -1)) != 2 || got != "<p>"+Line(s, 100)+"</p>\n" {
			t.Errorf("the line %q became %q", s, line)
		}
		if got := html.UnescapeString(rendered(MarkdownBlock(s, "", ""))); got != "<pre><code>"+s+"\n</code></pre>\n" {
			t.Errorf("the block %q became %q", s, got)
		}
	}
	if got := MarkdownLine("@team #12 GH-12"); strings.Contains(got, "@team") || strings.Contains(got, "GH-12") || strings.Contains(got, "#12") {
		t.Errorf("got %q, want no mention and no issue number", got)
	}
}
