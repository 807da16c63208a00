package rules

import (
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/text"
)

// largestCode bounds the files that are taken apart. A larger one counts as changed.
const largestCode = 2 << 20

// These match an item as flat spells it.
var (
	// disables stops or hides the old code around it.
	disables = text.Lazy(`(^|[{;:)] |=> |&& |\|\| )(return|continue|break|goto|next|yield)( [^=:.]| ?$)|\. (Skip(f|Now)?|skip|skipTest|skipIf|todo|fixme|xfail|importorskip|Goexit) [(;]|` +
		`(^|[{;] )(skip|pending|omit) (\(|""|if|unless|[;}]|$)|\b(SkipTest|Skipped|Assume|Assumptions|assume[A-Z]\w*|TestAbortedException|markTestSkipped|GTEST_SKIP)\b|\brecover \( \)|^//|^# (!|if|define)|` +
		`^(if|unless|while|until) [^{]*$|\bsys \. exit \( (0 )?\)|\braise SystemExit`)
	replaces = text.Lazy(`\b(jest|vi|mock|sinon|td) \. (mock|doMock|spyOn|stub|module|method|replace)\b|\b(patch|monkeypatch|setattr|delattr|globals|locals|exec|eval|defineProperty|` +
		`remove_method|undef_method|define_method|receive|stub_const)\b|\bsys \. modules\b|\brequire \. cache\b|\bexpect \. extend\b|^del |^undef `)
	hook = text.Lazy(`^(\w+ \. )?(before|after|around|setup|teardown)(Each|All)? (\(|do |\{)|\bdef (setUp|tearDown|setup|teardown|load_tests|pytest_|run |__)|` +
		`\bautouse = True|@ (Before|After)|^(pytestmark|__test__|collect_ignore\w*|pytest_plugins|__unittest_skip__) |\bRSpec \. configure|^(private|protected) $`)

	definition = text.Lazy(`^(?:[^={]*? )??(?:def|func|function|fn|class|macro_rules !|void) (\w+) `)
	assignment = text.Lazy(`^(?:(?:const|let|var|mut|\*) )*((?:\w+ (?:\. \w+ |\[ [^\]]*\] )*, )*[\w$]+ (?:\. \w+ |\[ [^\]]*\] )*)(?:: [^=]+)?(:?=|[-+*/|&]=|\+\+|--) `)
)

// codeChange judges an edit to the source of existing tests.
func codeChange(old, new string, lang *language) string {
	if len(old) > largestCode || len(new) > largestCode {
		return "it changes a test file that is too large to compare"
	}
	return treeChange(parse(old, lang), parse(new, lang))
}

func treeChange(old, new []item) string {
	old, oldImports := splitImports(old)
	new, newImports := splitImports(new)
	var a alignment
	if !a.items(old, new, false, scope{}) {
		return atLine(a.lost[0].line, "of the existing tests is changed or gone")
	}
	names := indexNames(old)
	if reason := importsChange(oldImports, newImports, names); reason != "" {
		return reason
	}
	for _, add := range a.added {
		if harm := add.harm(names); harm != "" {
			return atLine(add.item[0].line, harm)
		}
	}
	return ""
}

func importsChange(old, new []item, names *names) string {
	spelled := func(items []item) map[string]bool {
		set := map[string]bool{}
		for _, it := range items {
			set[it.flat(true)] = true
		}
		return set
	}
	was, is := spelled(old), spelled(new)
	for _, it := range old {
		if !is[it.flat(true)] {
			return atLine(it[len(it)-1].line, "of the existing tests' imports is changed or gone")
		}
	}
	for _, it := range new {
		if harm := harmToOthers(it); harm != "" && !was[it.flat(true)] {
			return atLine(it[0].line, harm)
		}
		// Python's "import a.b" binds a, and binds it to the same thing every time.
		last := it[len(it)-1]
		dotted := len(it) == 4 && it[0].text == "import" && it[2].text == "."
		if !was[it.flat(true)] && !dotted && names.free[last.text] != nil {
			return atLine(last.line, "gives "+last.text+" a new meaning for existing tests")
		}
	}
	return ""
}

// harm says how an addition may weaken the tests that were there.
func (a addition) harm(names *names) string {
	flat, head := a.flat(false), a.head()
	defined := ""
	if m := definition().FindStringSubmatch(head); m != nil && !a.row {
		defined = m[1]
	}
	if harm := harmToOthers(a.item); harm != "" {
		return harm
	}
	newTest := isCase(a.item) || suite().MatchString(head)
	switch {
	case a.row:
		return ""
	case hook().MatchString(head):
		return "adds a hook or a setting that applies to existing tests"
	case defined != "" && defined != "init" && (names.definedIn(a.among)[defined] || !newTest && names.free[defined] != nil):
		return "defines " + defined + " again"
	case newTest || defined != "" && defined != "init":
		return ""
	case !isFunctionValue(head) && disables().MatchString(flat):
		return "can skip or cut short existing tests"
	}
	// What ends a test comes too late to change what went before.
	first, last := 0, names.lines
	if a.test != nil {
		if first, last = a.test[0].line, a.test.lastLine(); a.next == len(a.among) && (a.next == 0 || a.among[a.next-1].lastLine() == last) {
			return ""
		}
	}
	if replaces().MatchString(flat) && !isFunctionValue(head) {
		return "replaces something that existing tests use"
	}
	if name := a.reassigns(names, first, last); name != "" {
		return "gives " + name + " a new value for existing tests"
	}
	return ""
}

var (
	suite         = text.Lazy(`^(\w+ \. )?(describe|context|suite) (\. \w+ )*[("\w]|^# \[ cfg \( test \) \] mod `)
	functionValue = text.Lazy(`^(export )?(const |let |var )?\w+ :?= (async )?(func|function|lambda|\||\( .*\) (: [^=]+)?=>|\w+ =>)|^func \(|^(public|private|protected|static|impl) `)
)

// isFunctionValue reports whether an item names a function and does not call it.
func isFunctionValue(head string) bool {
	return functionValue().MatchString(head) && !strings.HasSuffix(head, "} ( ) ")
}

// reassigns returns a name that the addition sets and that old code between
// two lines uses.
func (a addition) reassigns(names *names, first, last int) string {
	if a.test != nil && a.next < len(a.among) {
		first = a.among[a.next][0].line
	}
	statements := []item{a.item}
	if !isFunctionValue(a.head()) {
		walk([]item{a.item}, func(it item) { statements = append(statements, it.body()...) })
	}
	for i, it := range statements {
		head := it.head()
		m := assignment().FindStringSubmatch(head)
		if d := definition().FindStringSubmatch(head); d != nil && names.definedIn(a.among)[d[1]] {
			return d[1]
		}
		if m == nil || i > 0 && (m[2] == ":=" || oneOf(it[0].text, "const let var")) {
			continue // not an assignment, or a variable of its own block
		}
		for target := range strings.SplitSeq(m[1], ", ") {
			name, _, _ := strings.Cut(strings.TrimPrefix(target, "self . "), " ")
			lines := names.all[name]
			if a.test == nil && !strings.Contains(target, ".") {
				lines = names.free[name]
			}
			if at, _ := slices.BinarySearch(lines, first); name != "_" && at < len(lines) && lines[at] <= last || names.definedIn(a.among)[name] {
				return name
			}
		}
	}
	return ""
}

func (it item) lastLine() int {
	for _, n := range slices.Backward(it) {
		if len(n.items) > 0 {
			return n.items[len(n.items)-1].lastLine()
		}
		if n.kind != leaf || n.text != "end" {
			return n.line
		}
	}
	return it[0].line
}
