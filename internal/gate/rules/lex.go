package rules

import (
	"strings"

	"github.com/ralph/ralph/internal/text"
)

// language is the little that has to be known to find a file's statements.
type language struct {
	comment  string // starts a line comment; with "//", /* */ is one too
	indented bool   // blocks are shown by indentation
	newlines bool   // a line's end can end a statement
	literals text.Pattern
}

const (
	doubleQuoted = `"(?:[^"\\\n]|\\(?s:.))*"`
	singleQuoted = `'(?:[^'\\\n]|\\(?s:.))*'`
	tripleQuoted = `"""(?s:\\.|.)*?"""`
)

func literals(shapes ...string) text.Pattern {
	return text.Lazy(`^(?:` + strings.Join(shapes, "|") + `)`)
}

var (
	golang     = &language{comment: "//", newlines: true, literals: literals(doubleQuoted, singleQuoted, "`[^`]*`")}
	javascript = &language{comment: "//", newlines: true, literals: literals(doubleQuoted, singleQuoted, "`(?s:\\\\.|[^`\\\\])*`")}
	python     = &language{comment: "#", newlines: true, indented: true, literals: literals(tripleQuoted, `'''(?s:\\.|.)*?'''`, doubleQuoted, singleQuoted)}
	ruby       = &language{comment: "#", newlines: true, indented: true, literals: literals(doubleQuoted, singleQuoted)}
	rust       = &language{comment: "//", literals: literals(`r##"(?s:.)*?"##`, `r#"(?s:.)*?"#`, `r"[^"]*"`, `"(?s:\\.|[^"\\])*"`, `'(?:[^'\\]|\\.[^']{0,8})'`)}
	java       = &language{comment: "//", literals: literals(tripleQuoted, doubleQuoted, singleQuoted)}
	kotlin     = &language{comment: "//", newlines: true, literals: java.literals}

	languages = map[string]*language{
		".go": golang, ".py": python, ".rb": ruby, ".rs": rust,
		".js": javascript, ".mjs": javascript, ".cjs": javascript, ".jsx": javascript,
		".ts": javascript, ".mts": javascript, ".cts": javascript, ".tsx": javascript,
		".java": java, ".cs": java, ".php": java, ".dart": java, ".c": java, ".h": java, ".cc": java, ".cpp": java,
		".kt": kotlin, ".scala": kotlin, ".groovy": kotlin, ".swift": kotlin,
	}
)

type token struct {
	text   string
	line   int
	indent int  // its column if it starts a line, else -1
	spaced bool // white space comes before it
}

func (t token) isWord() bool { return t.text != "" && isWordByte(t.text[0]) && !t.isString() }
func (t token) isString() bool {
	return len(t.text) > 1 && strings.ContainsAny(t.text[len(t.text)-1:], "\"'`#/")
}

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

var (
	operator      = text.Lazy(`^(?:[=!]==?|[-+*/%&|^<>:]=|=>|->|::|&&|\|\||\+\+|--|\.\.\.)`)
	regexLiteral  = text.Lazy(`^/(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\])+/`)
	buildTag      = text.Lazy(`^//(go:build|go:debug|go:embed|go:linkname| ?\+build) `)
	exampleOutput = text.Lazy(`(?i)^//\s*(unordered )?output:`)
)

// lexer drops white space and the comments that mean nothing to a compiler.
type lexer struct {
	*language
	tokens    []token
	inExample bool // Go compares an example's output with the comments that end it
	budget    int  // bytes that failed searches for a literal's end may still cost
}

func lex(src string, lang *language) []token {
	lx := lexer{language: lang, budget: 16 * len(src)}
	line, column, spaced := 1, 0, true
	for src != "" {
		n, keep := lx.next(src, column == 0)
		text := src[:n]
		switch {
		case keep:
			lx.tokens = append(lx.tokens, token{text: text, line: line, indent: column, spaced: spaced})
			lx.inExample = lx.inExample && text != "}"
			column = -1
		case text == "\n":
			column = 0
		case column >= 0:
			column += n
		}
		line, spaced, src = line+strings.Count(text, "\n"), !keep, src[n:]
	}
	return lx.tokens
}

// next returns the length of what starts src, and whether that is a token.
func (lx *lexer) next(src string, atMargin bool) (n int, keep bool) {
	through := func(end string) int {
		if i := strings.Index(src[2:], end); i >= 0 {
			return 2 + i + len(end)
		}
		return len(src)
	}
	switch c := src[0]; {
	case c <= ' ':
		return 1, false
	case strings.HasPrefix(src, "\\\n"):
		return 2, false
	case strings.HasPrefix(src, lx.comment):
		comment, _, _ := strings.Cut(src, "\n")
		lx.inExample = lx.inExample || lx.language == golang && exampleOutput().MatchString(comment)
		return len(comment), lx.inExample || lx.language == golang && buildTag().MatchString(comment)
	case lx.comment == "//" && strings.HasPrefix(src, "/*"):
		return through("*/"), false
	case lx.language == ruby && atMargin && strings.HasPrefix(src, "=begin"):
		return through("\n=end"), false
	case lx.language == ruby && atMargin && strings.HasPrefix(src, "__END__"):
		return len(src), false
	}
	if n := lx.literal(src); n > 0 {
		return n, true
	}
	for n < len(src) && isWordByte(src[n]) {
		n++
	}
	if n == 0 && strings.IndexByte("()[]{},;", src[0]) < 0 {
		n = len(operator().FindString(src[:min(3, len(src))]))
	}
	return max(n, 1), true
}

func (lx *lexer) literal(src string) int {
	shape := lx.literals
	switch c := src[0]; {
	case c == '/' && (lx.language == javascript || lx.language == ruby) && lx.expectsValue():
		shape = regexLiteral
	case c != '"' && c != '\'' && c != '`' && (c != 'r' || lx.language != rust):
		return 0
	}
	if lx.budget < 0 {
		return 0
	}
	n := len(shape().FindString(src))
	if n == 0 && lx.language != rust {
		line, _, _ := strings.Cut(src, "\n")
		lx.budget -= len(line)
	}
	return n
}

func (lx *lexer) expectsValue() bool {
	if len(lx.tokens) == 0 {
		return true
	}
	last := lx.tokens[len(lx.tokens)-1]
	return last.text == "return" || !last.isWord() && !last.isString() && !oneOf(last.text, ") ] } <")
}
