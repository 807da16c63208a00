package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/text"
)

// TestChange is a file whose change alters existing tests or how they are run.
type TestChange struct {
	Path   string `json:"path"`
	Reason string `json:"reason"` // a clause, such as "it deletes a test file"
}

// ChangedTests lists the files that do more to the tests than add to them.
// When it cannot tell, it lists the file. read returns a file of the base tree,
// and fs.ErrNotExist for any other path, a folder's included.
func ChangedTests(files []File, checks []string, read func(path string) ([]byte, error)) ([]TestChange, error) {
	u := trace(checks, read)
	var changes []TestChange
	for _, f := range files {
		judge := u.judgeOf(f)
		if judge == nil {
			continue
		}
		reason, err := compare(f, judge)
		if err != nil {
			return nil, err
		}
		if reason != "" {
			changes = append(changes, TestChange{Path: f.Path, Reason: reason})
		}
	}
	return changes, u.err
}

// A judge returns why an edit counts as a change to the tests, or "".
type judge func(e edit) string

// edit is a File with its text, which is empty where the file is absent.
type edit struct {
	File
	old, new string
}

func (e edit) added() bool   { return e.OldMode == "" }
func (e edit) deleted() bool { return e.NewMode == "" }

func compare(f File, j judge) (string, error) {
	e := edit{File: f}
	var err error
	if e.old, err = f.before(); err != nil {
		return "", err
	}
	// Where a link leads is not known here, so it is judged as if it had no content.
	if isRegular(f.NewMode) && f.Size <= MaxSize || f.NewMode == f.OldMode {
		if e.new, err = f.after(); err != nil {
			return "", err
		}
	}
	return j(e), nil
}

// judgeOf returns nil for a file that has no bearing on the tests.
func (u *usage) judgeOf(f File) judge {
	role, name := u.roles[f.Path], f.Path
	switch {
	case f.OldMode == "" && u.shadows[name] != "":
		return func(edit) string { return u.shadows[name] }
	case isFixture(name) || role == expected:
		return existing("a fixture", fixtureChange)
	case path.Base(name) == ".npmrc" && role != setting && !u.mayRunNpm(path.Dir(name)):
		return nil
	case isRunnerSetting(name) || u.configures(name) || role == setting:
		return settingChange
	case u.makefiles[name] != nil:
		return existing("a makefile that a check uses", u.makefileChange)
	case u.partsOf(name) != nil:
		return u.manifestChange
	case isTest(name) || role == test:
		return testChange
	case role == harness:
		return existing("a script that a check uses", scriptChange)
	case role == sourced:
		return sourcedChange
	case role == selfTest:
		return assertionsChange
	case path.Ext(name) == ".rs":
		return inlineRustChange
	case path.Ext(name) == ".go":
		return goInitChange
	case slices.Contains([]*language{python, javascript, ruby}, languages[path.Ext(name)]):
		return moduleChange
	}
	return nil
}

// existing leaves a new file free, and asks j only about an edit in place.
func existing(what string, j judge) judge {
	return func(e edit) string {
		switch {
		case e.added():
			return ""
		case e.deleted():
			return "it deletes or moves " + what
		case e.OldMode != e.NewMode && (e.NewMode != modeProgram || !isRegular(e.OldMode)):
			return "it changes the type or mode of " + what
		case e.old == e.new:
			return ""
		}
		return j(e)
	}
}

var (
	testFolder    = text.Lazy(`(?i)(^|/)(tests?|__tests__|e2e|cypress|integration[-_]?tests?|[^/]+\.(unit|integration)?tests)/`)
	specFolder    = text.Lazy(`(^|/)specs?/`)
	testName      = text.Lazy(`^tests?([-_.]|$)|[-_.](tests?|spec|cy)(-d)?\.\w+$|[a-z0-9.](Tests?|IT|Spec)\.\w+$|^Test[A-Z]|\.(bats|feature|t)$`)
	fixtureFolder = text.Lazy(`(?i)(^|/)(test[-_]?data|__fixtures__|__snapshots__|goldens?|(tests?|specs?)/(.*/)?(fixtures?|snapshots?))/|^fixtures/|\.(snap|golden|ambr)$|\.(approved|expected)(\.\w+)?$`)
	runnerSetting = text.Lazy(`(^|/)(` + strings.Join([]string{
		`conftest\.py`, `\.?pytest\.(ini|toml)`, `tox\.(ini|toml)`, `noxfile\.py`, `(site|user)customize(\.py|/__init__\.py)`, `\.coveragerc`,
		`(jest|vitest|karma|playwright|cypress|ava|wdio)[.-]([\w-]+\.)?(config|conf|setup|workspace|projects)(\.[\w-]+)*\.\w+`,
		`setupTests\.\w+`, `\.(mocharc|nycrc|c8rc|taprc)(\.\w+)?`, `mocha\.opts`, `jasmine\.json`, `__mocks__/.*`, `node_modules/\.bin/.*`,
		`\.npmrc`, `\.yarnrc(\.yml)?`, `\.pnpmfile\.[cm]js`, `bunfig\.toml`, `go\.work`, `\.cargo/config(\.toml)?`, `nextest\.toml`,
		`\.rspec`, `\.mvn/(\w+\.config|extensions\.xml)`, `junit-platform\.properties`, `testng\.xml`, `phpunit(\.dist)?\.xml(\.dist)?`,
		`dart_test\.yaml`, `xunit\.runner\.json`, `[^/]*\.runsettings`, `CTestCustom\.cmake`,
	}, "|") + `)$`)
)

func isFixture(name string) bool       { return fixtureFolder().MatchString(name) }
func isRunnerSetting(name string) bool { return runnerSetting().MatchString(name) }

// mayRunNpm reports whether a check could read npm's settings in dir.
func (u *usage) mayRunNpm(dir string) bool {
	_, isPackage := u.file(path.Join(dir, "package.json"))
	tools := strings.Fields(scriptRunners + " " + testRunners + " node bun corepack") // npx may start a test runner
	return isPackage || slices.ContainsFunc(tools, func(tool string) bool { return u.tools[tool] })
}

// otherCode is code that is not taken apart, so that any edit to a test in it counts.
const otherCode = ".feature .t .lua .zig .ex .exs .erl .hs .ml .elm .clj .cljs .cljc .cr .nim .jl .r .pl .ps1 .fs .vb .m .mm .cxx .hpp .sol .gleam .coffee"

func isTest(name string) bool {
	base, ext := path.Base(name), path.Ext(name)
	isCode := languages[ext] != nil || isShellName(name) || oneOf(strings.ToLower(ext), otherCode)
	switch {
	case ext == ".go":
		return strings.HasSuffix(name, "_test.go") || testFolder().MatchString(name)
	case ext == ".md" || base == ".gitignore" || base == ".gitkeep":
		return false
	}
	return testFolder().MatchString(name) || isCode && (testName().MatchString(base) || specFolder().MatchString(name))
}

func testChange(e edit) string {
	lang := languages[path.Ext(e.Path)]
	if e.added() {
		return newTestChange(e, lang)
	}
	return existing("a test file", func(e edit) string {
		switch {
		case lang != nil:
			return codeChange(e.old, e.new, lang)
		case isShell(e.Path, e.old):
			return shellTestChange(e)
		}
		return fixtureChange(e)
	})(e)
}

func fixtureChange(e edit) string {
	if path.Ext(e.Path) == ".snap" && addsSnapshots(e.old, e.new) {
		return ""
	}
	return "it changes what existing tests read or expect"
}

// addsSnapshots reports whether a Jest snapshot file has only gained entries.
func addsSnapshots(old, new string) bool {
	entries := func(file string) map[string]string {
		byName := map[string]string{}
		for entry := range strings.SplitSeq(file, "\nexports[") {
			name, value, _ := strings.Cut(entry, "] = ")
			byName[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
		return byName
	}
	now := entries(new)
	for name, was := range entries(old) {
		if is, ok := now[name]; !ok || is != was {
			return false
		}
	}
	return true
}

func settingChange(e edit) string {
	lang := languages[path.Ext(e.Path)]
	switch {
	case e.added() && (e.NewMode == modeLink || e.Size > 0):
		return "it adds a file that changes how tests or checks are run"
	case e.deleted() || isRegular(e.OldMode) != isRegular(e.NewMode) && !e.added():
		return "it removes a file that says how tests or checks are run"
	case e.old == e.new || lang != nil && sameCode(e.old, e.new, lang):
		return ""
	}
	return "it changes how tests or checks are run"
}

func atLine(line int, what string) string { return fmt.Sprintf("line %d %s", line, what) }
