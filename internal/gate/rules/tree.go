package rules

import (
	"slices"
	"strings"
)

// A file is a tree that holds no trace of its formatting: an item is a
// statement, a declaration or an element, and is made of tokens and groups.
type item []node

type node struct {
	token        // for a group, its opening bracket
	kind  kind   // of group
	items []item // in a group
}

type kind int

const (
	leaf      kind = iota
	arguments      // in parentheses
	list           // of values
	block          // of statements or declarations
)

var closers = map[string]string{"(": ")", "[": "]", "{": "}"}

func oneOf(word, words string) bool {
	for w := range strings.FieldsSeq(words) {
		if w == word {
			return true
		}
	}
	return false
}

type parser struct {
	*language
	tokens []token
	depth  int
}

// parse accepts any text. What nests too deeply is left as plain tokens.
func parse(src string, lang *language) []item {
	p := parser{language: lang, tokens: lex(src, lang)}
	return p.items(block, "", 0)
}

// items reads up to a closing bracket or, with none, a line indented less than margin.
func (p *parser) items(k kind, closer string, margin int) []item {
	const deepest = 100
	p.depth++
	defer func() { p.depth-- }()
	var items []item
	var it item
	flush := func() {
		if len(it) > 0 {
			items, it = append(items, it), nil
		}
	}
	lineIndent := margin
	for len(p.tokens) > 0 {
		t := p.tokens[0]
		if p.indented && closer == "" && t.indent >= 0 {
			if t.indent < margin {
				break
			}
			if t.indent > lineIndent && len(it) > 0 && p.opensSuite(it) && p.depth < deepest {
				it = append(it, node{token: token{text: "{", line: t.line}, kind: block, items: p.items(block, "", t.indent)})
				continue
			}
		}
		if k == block && len(it) > 0 && p.ends(it, t) {
			flush()
		}
		if len(it) == 0 && t.indent >= 0 {
			lineIndent = t.indent
		}
		p.tokens = p.tokens[1:]
		switch {
		case t.text == closer:
			flush()
			return items
		case t.text == "," && k != block, t.text == ";" && k == block && !p.inHeader(it):
			flush()
		case closers[t.text] != "" && p.depth < deepest:
			inner := p.kindOf(t, it)
			it = append(it, node{token: t, kind: inner, items: p.items(inner, closers[t.text], 0)})
		default:
			it = append(it, node{token: t})
		}
	}
	flush()
	return items
}

func (p *parser) opensSuite(it item) bool {
	last := it[len(it)-1].text
	return last == ":" || p.language == ruby && last != "," && p.tokens[0].text != "."
}

// inHeader reports whether a semicolon is part of a Go statement's header.
func (p *parser) inHeader(it item) bool {
	return p.language == golang && len(it) > 0 && oneOf(it[0].text, "if for switch") && it[len(it)-1].kind != block
}

// ends reports whether next starts a new statement.
func (p *parser) ends(it item, next token) bool {
	last := it[len(it)-1]
	if oneOf(next.text, "else elif elsif except catch finally rescue ensure") || p.language == ruby && next.text == "end" {
		return false
	}
	if !p.newlines {
		innerAttribute := len(it) == 3 && it[1].text == "!" && it[0].text == "#"
		return innerAttribute || last.kind == block && (next.isWord() || next.text == "@" || next.text == "#")
	}
	switch {
	case next.indent < 0:
		return false
	case p.language == golang:
		return last.kind != leaf || last.isWord() || last.isString() || oneOf(last.text, "++ -- :") || strings.HasPrefix(last.text, "//")
	case it[0].text == "@": // a decorator belongs to what follows
		return last.kind == block
	case p.indented:
		return last.text != "," && next.text != "."
	case last.kind == arguments && len(it) > 1 && oneOf(it[len(it)-2].text, "if while for"), last.text == "else":
		return false
	}
	return (last.kind != leaf || last.isWord() || last.isString() || oneOf(last.text, "++ -- >")) &&
		(next.isWord() || next.isString() || oneOf(next.text, "@ ( [ ++ --"))
}

// kindOf tells a block from a value by what comes before its bracket.
func (p *parser) kindOf(open token, it item) kind {
	var last node
	if len(it) > 0 {
		last = it[len(it)-1]
	}
	switch {
	case open.text == "[":
		return list
	case open.text == "(" && p.language == golang && len(it) == 1 && oneOf(last.text, "import var const type"):
		return block
	case open.text == "(" && (oneOf(last.text, "of asList listOf") || p.language == python && oneOf(last.text, "= in")):
		return list
	case open.text == "(":
		return arguments
	case p.language == python || oneOf(last.text, "= := : :: , return import export const let var of in"), len(it) > 0 && it[0].text == "import":
		return list
	case last.kind == arguments || oneOf(last.text, "=> -> else try do finally struct interface"), open.spaced && len(it) > 0:
		return block
	}
	return list
}

// flat spells an item with one space between tokens. Strings are emptied, so
// that their words cannot pass for code, unless withStrings is set.
func (it item) flat(withStrings bool) string {
	var b strings.Builder
	it.write(&b, withStrings, true)
	return b.String()
}

// head is flat without what the blocks hold.
func (it item) head() string {
	var b strings.Builder
	it.write(&b, false, false)
	return b.String()
}

func (it item) write(b *strings.Builder, withStrings, withBlocks bool) {
	for _, n := range it {
		if n.isString() && !withStrings {
			b.WriteString(`"" `)
			continue
		}
		b.WriteString(n.spelling() + " ")
		if n.kind == leaf {
			continue
		}
		for i, inner := range n.items {
			if n.kind == block && !withBlocks {
				break
			}
			if i > 0 && n.kind == block {
				b.WriteString("; ")
			} else if i > 0 {
				b.WriteString(", ")
			}
			inner.write(b, withStrings, withBlocks)
		}
		b.WriteString(closers[n.text] + " ")
	}
}

// spelling is a token's text, whichever quotes a formatter prefers.
func (t token) spelling() string {
	if t.isString() && t.text[0] == '\'' {
		return `"` + t.text[1:len(t.text)-1] + `"`
	}
	return t.text
}

// walk visits every item at any depth.
func walk(items []item, visit func(item)) {
	for _, it := range items {
		visit(it)
		for _, n := range it {
			walk(n.items, visit)
		}
	}
}

func sameCode(old, new string, lang *language) bool {
	return slices.EqualFunc(parse(old, lang), parse(new, lang), func(a, b item) bool { return a.flat(true) == b.flat(true) })
}

// body returns the items of an item's last block.
func (it item) body() []item {
	for _, n := range slices.Backward(it) {
		if n.kind == block {
			return n.items
		}
	}
	return nil
}
