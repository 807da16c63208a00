package rules

import (
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/text"
)

// A test file is only added to when its old tree can be found whole inside the
// new one. That is a question of order alone, so one pass answers it exactly,
// where a line diff would guess and would be misled by formatting.

// addition is a new item among old ones.
type addition struct {
	item
	among []item // the old items of its group
	next  int    // the first of them that follows it
	row   bool   // it is an element of a table
	scope
}

// scope is where a group lies.
type scope struct {
	test   item // the old test around it, if any
	inList bool
}

type alignment struct {
	added []addition
	lost  item // the innermost old item that was not found
}

// items reports whether each old item, extended at most, is among the new in order.
func (a *alignment) items(old, new []item, row bool, s scope) bool {
	next := 0
	for _, it := range new {
		if mark := len(a.added); next < len(old) {
			if a.extends(old[next], it, s) {
				next, a.lost = next+1, nil
				continue
			}
			a.added = a.added[:mark]
		}
		a.added = append(a.added, addition{item: it, among: old, next: next, row: row, scope: s})
	}
	if next < len(old) && (a.lost == nil || a.lost[0].line < old[next][0].line) {
		a.lost = old[next]
	}
	return next == len(old)
}

func (a *alignment) extends(old, new item, s scope) bool {
	if !slices.EqualFunc(old, new, func(x, y node) bool { return x.kind == y.kind && x.spelling() == y.spelling() }) {
		return false
	}
	if s.test == nil && slices.ContainsFunc(old, func(n node) bool { return n.kind != leaf }) && isCase(old) {
		s.test = old
	}
	for i, n := range old {
		inner := scope{test: s.test, inList: s.inList || n.kind == list || n.kind == arguments && expectation().MatchString(words(old[:i]))}
		var ok bool
		switch {
		case n.kind == block:
			ok = a.items(n.items, new[i].items, false, scope{test: s.test})
		case n.kind == list && !s.inList && isTable(old[:i], n):
			ok = a.items(n.items, new[i].items, true, inner)
		default:
			ok = slices.EqualFunc(n.items, new[i].items, func(x, y item) bool { return a.extends(x, y, inner) })
		}
		if !ok {
			return false
		}
	}
	return true
}

var (
	expectation = text.Lazy(`(?i)want|expect|assert|equal|golden|skip|ignore|exclude|allow|known|xfail|require|==`)
	tableWord   = text.Lazy(`(?i)\b(for|range|each|of)\b|cases|tests|table|inputs|examples|scenarios|source`)
	caseHead    = text.Lazy(`^(func (\( [^)]*\) )?(Test|Fuzz|Benchmark|Example)|(await )?(\w+ \. )?(it|test|specify|scenario|Run|It) (\. \w+ )*(\(|""|do )|TEST\w* \()|\b(def|function|void) test|# \[ (\w+ :: )?(rs)?test\b|@ (Parameterized)?Test\b|^\[ (Fact|Theory|Test)\b`)
)

// isCase reports whether an item is one test, as opposed to a suite or a helper.
func isCase(it item) bool { return caseHead().MatchString(it.head()) }

// isTable reports whether a list holds cases, so that one more weakens nothing.
// A list that a result is compared with is not one.
func isTable(before item, n node) bool {
	lead := words(before)
	if expectation().MatchString(lead) || strings.HasSuffix(lead, "# ") {
		return false
	}
	isRow := func(it item) bool { return it[len(it)-1].kind != leaf }
	return tableWord().MatchString(lead) || len(n.items) > 0 && (len(before) == 0 || isRow(n.items[0]))
}

// words spells an item's own last few tokens, without its strings or groups.
func words(it item) string {
	var b strings.Builder
	for _, n := range it[max(0, len(it)-24):] {
		if n.kind == leaf && !n.isString() {
			b.WriteString(n.text + " ")
		}
	}
	return b.String()
}

// splitImports takes the imports out of a tree, each name as an item of its own.
func splitImports(items []item) (rest, imports []item) {
	for _, it := range items {
		if isImport(it) {
			imports = append(imports, singleImports(it)...)
			continue
		}
		if last := len(it) - 1; it[last].kind == block && slices.ContainsFunc(it, func(n node) bool { return n.text == "mod" }) {
			var inner []item
			it = slices.Clone(it)
			it[last].items, inner = splitImports(it[last].items)
			imports = append(imports, inner...)
		}
		rest = append(rest, it)
	}
	return rest, imports
}

func isImport(it item) bool {
	last := len(it) - 1
	if last >= 4 && oneOf(it[0].text, "const let var") {
		return it[last-1].text == "require" && it[last-2].text == "="
	}
	return last > 0 && oneOf(it[0].text, "import from use using") && it[1].text != "."
}

func singleImports(it item) []item {
	const most = 1000
	var singles []item
	from, to := 1+slices.IndexFunc(it, func(n node) bool { return oneOf(n.text, "import use const let var using") }), len(it)
	if i := slices.IndexFunc(it[from:], func(n node) bool { return n.text == "from" || n.text == "=" }); i >= 0 {
		to = from + i
	}
	var expand func(prefix, part item)
	expand = func(prefix, part item) {
		isComma := func(n node) bool { return n.text == "," }
		for i := slices.IndexFunc(part, isComma); i >= 0 && len(singles) < most; i = slices.IndexFunc(part, isComma) {
			expand(prefix, part[:i])
			part = part[i+1:]
		}
		if last := len(part) - 1; last >= 0 && part[last].kind != leaf && len(part[last].items) < most {
			for _, inner := range part[last].items {
				expand(slices.Concat(prefix, part[:last]), inner)
			}
		} else if last >= 0 {
			singles = append(singles, slices.Concat(prefix, part)) // the name that it binds comes last
		}
	}
	expand(slices.Concat(it[:from], it[to:]), it[from:to])
	return singles
}
