package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/text"
)

// These match an item as flat spells it.
var (
	// affectsOthers reaches beyond the test that holds it, even a new one.
	affectsOthers = text.Lazy(`\b(it|test|describe|context|suite|specify) \. (\w+ \. )?only\b|(^|[{;] )(fit|fdescribe|fcontext|FIt|FDescribe) (\( )?""|` +
		`"" , (: focus|focus : true|\{ only : true)|\bpytest \. exit\b|\bat_exit\b|\bprocess \. exitCode = 0|` +
		`\b(TestCase|unittest|pytest|assert|expect) (\. \w+ )+= |\bsetattr \( (unittest|TestCase|pytest)\b`)
	exit = text.Lazy(`(?:\b(?:os|syscall|unix|process|System|Deno|Process|Kernel) (?:\.|::) (?:_?[eE]xit|reallyExit) |\) \. halt )([^;{}]*)|` +
		`(?:^|[{;] )_?exit (?:! )?((?:[(\d]|true|if|unless)[^;{}]*|[;}]|$)`)
	failure = text.Lazy(`^(\( )?([1-9]\d*( \)| ?$| if| unless)|\w+ \. Run \( \) \)|[^(]* \? 1 : 0 \))`)
	// patchesModule, at the top of a Python file, lasts for the whole run.
	patchesModule = text.Lazy(`^\w+ (\. \w+ )+= |^setattr \(|\bpatch\b.*\. start \( \) $`)
)

// harmToOthers says how new code may silence tests anywhere in the same run.
func harmToOthers(it item) string {
	flat := it.flat(false)
	switch {
	case strings.HasPrefix(flat, "if __name__ == "):
		return ""
	case strings.HasPrefix(flat, "func TestMain ("):
		if !runsEverything(it) {
			return "adds a TestMain that may not run the tests or report their result"
		}
	case exitsWell(flat):
		return "can end the test run early with success"
	}
	if affectsOthers().MatchString(flat) || strings.Contains(flat, "flag . ") && strings.Contains(it.flat(true), `( "test.`) {
		return "can switch off other tests"
	}
	return ""
}

// exitsWell reports whether code can end the process with a status that is not plainly a failure.
func exitsWell(flat string) bool {
	return slices.ContainsFunc(exit().FindAllStringSubmatch(flat, -1), func(m []string) bool {
		return !failure().MatchString(cmp.Or(m[1], m[2]))
	})
}

var runAll = text.Lazy(`^(?:(\w+) := )?(?:os \. Exit \( )?\w+ \. Run \( \) (?:\) )?$|^(?:os \. Exit \( )?\w+ \. (?:VerifyTestMain|Main|RunMain) \( m\b`)

// runsEverything recognises a TestMain that always runs the tests and exits with their result.
func runsEverything(it item) bool {
	flat := it.flat(false)
	for _, statement := range it.body() {
		if m := runAll().FindStringSubmatch(statement.head()); m != nil {
			if code := m[1]; code != "" && strings.Count(flat, " "+code+" ") == 2 {
				flat = strings.Replace(flat, "Exit ( "+code+" )", "Exit ( 1 )", 1)
			}
			return !exitsWell(flat) && !strings.Contains(flat, "os . Args =")
		}
		if disables().MatchString(statement.flat(false)) {
			break
		}
	}
	return false
}

var sharedHelper = text.Lazy(`^(__init__\.py|(spec|test|rails)_helper\.rb)$`)

// newTestChange lets a new test file be, unless it can silence the others.
func newTestChange(e edit, lang *language) string {
	switch {
	case lang == nil:
		return ""
	case e.NewMode == modeLink || e.Size > largestCode:
		return "it adds a test file that cannot be examined"
	case sharedHelper().MatchString(path.Base(e.Path)):
		return codeChange("", e.new, lang)
	}
	for _, it := range parse(e.new, lang) {
		if harm := harmToOthers(it); harm != "" {
			return atLine(it[0].line, harm)
		}
		if lang == python && patchesModule().MatchString(it.head()) || lang == golang && assignsAtStart(it) {
			return atLine(it[0].line, "replaces something for every test in the run")
		}
	}
	return ""
}

// assignsAtStart reports whether an item is a Go init that sets a variable,
// which may be another file's table of cases.
func assignsAtStart(it item) bool {
	return strings.HasPrefix(it.head(), "func init (") && strings.Contains(it.flat(false), " = ")
}
