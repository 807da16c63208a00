package rules

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/shell"
	"github.com/ralph/ralph/internal/text"
)

// role is what a file is to the checks. A file that they only examine has none.
type role int

const (
	selfTest role = iota + 1 // a program under test that holds assertions
	sourced                  // shell code under test
	expected                 // what a result is compared with
	harness                  // a script that decides a check's result
	test                     // given to a test runner
	setting                  // read by a tool that a check runs
)

// usage is what the checks use of the base tree, found by reading their
// commands and, in turn, the scripts that those run.
type usage struct {
	roles     map[string]role
	tools     map[string]bool            // the programs run, by name
	scripts   map[string]bool            // the names of package.json scripts
	makefiles map[string]map[string]bool // the goals asked of each
	shadows   map[string]string          // why a new file at a path would take over
	bound     map[string][]string        // the files of the tree that a bare command runs

	read func(string) ([]byte, error)
	seen map[string]bool
	err  error
}

// origin is where a command stands.
type origin struct {
	dir    string // the working folder
	script string // the file that holds it, if it is a script
}

func trace(checks []string, read func(string) ([]byte, error)) *usage {
	u := &usage{
		roles: map[string]role{}, tools: map[string]bool{}, scripts: map[string]bool{"test": true},
		makefiles: map[string]map[string]bool{}, shadows: map[string]string{}, bound: map[string][]string{},
		read: read, seen: map[string]bool{},
	}
	for _, check := range checks {
		u.commands(check, origin{dir: "."})
	}
	return u
}

// file returns a file of the base tree.
func (u *usage) file(name string) (string, bool) {
	if !fs.ValidPath(name) || name == "." || strings.ContainsAny(name, shell.Unknown+"\n") {
		return "", false
	}
	data, err := u.read(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && u.err == nil {
		u.err = fmt.Errorf("read %s: %w", name, err)
	}
	return decode(data), err == nil
}

// find returns the file that a word names. A word such as "$ROOT/x.sh" is
// tried from each folder that it could well mean.
func (u *usage) find(word string, at origin) (name, content string, ok bool) {
	if i := strings.LastIndex(word, shell.Unknown); i >= 0 {
		word = "." + word[i+1:]
	}
	for _, dir := range slices.Compact([]string{at.dir, path.Dir(at.script), "."}) {
		if content, ok := u.file(path.Join(dir, word)); ok && !path.IsAbs(word) {
			return path.Join(dir, word), content, true
		}
	}
	return path.Join(at.dir, word), "", false
}

// first reports whether this is the first visit to something.
func (u *usage) first(key ...string) bool {
	id := strings.Join(key, "\n")
	defer func() { u.seen[id] = true }()
	return !u.seen[id]
}

func (u *usage) assign(name string, r role) { u.roles[name] = max(u.roles[name], r) }

func (u *usage) commands(script string, at origin) {
	for _, call := range shell.Calls(script) {
		if args := call.Args; len(args) == 4 && args[0] == "hash" && args[1] == "-p" {
			u.bound[args[3]] = append(u.bound[args[3]], args[2])
			continue
		}
		u.boundPrograms(call, at)
		call.Args = relativeTo(at.dir, call.Args)
		if args := call.Args; args[0] == "cd" && len(args) == 2 {
			if dir := path.Join(at.dir, args[1]); fs.ValidPath(dir) && !strings.Contains(dir, shell.Unknown) {
				at.dir = dir
			}
			continue
		}
		u.call(call, at)
	}
}

const (
	testRunners   = "pytest py.test unittest nose2 tox nox jest vitest mocha ava tap jasmine playwright cypress bats rspec prove phpunit ctest"
	scriptRunners = "npm pnpm yarn run-s run-p npm-run-all turbo lerna"
	interpreter   = "python node nodejs ruby perl php tsx ts-node deno bun"
)

var (
	versioned    = text.Lazy(`^(python)[\d.]*$`)
	expectedName = text.Lazy(`(?i)expect|golden|want|baseline`)
	settingFlag  = text.Lazy(`^(-c|-r|--config|--config-file|--rcfile|--require|--import|--setupFiles\w*|--globalSetup|--env-file)$`)
)

func (u *usage) call(call shell.Call, at origin) {
	tool, args := versioned().ReplaceAllString(path.Base(call.Args[0]), "$1"), call.Args[1:]
	if i := slices.Index(args, "-m"); tool == "python" && i >= 0 && i+1 < len(args) {
		tool, args = args[i+1], args[i+2:]
		if oneOf(tool, testRunners+" coverage mypy ruff flake8 pylint black doctest compileall") {
			u.shadowModules(at.dir, tool)
		}
	}
	u.tools[tool] = true
	operands := slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		return strings.HasPrefix(arg, "-") || oneOf(arg, "run pipefail errexit")
	})
	switch {
	case oneOf(tool, "make gmake"):
		u.make(args, at)
	case tool == "composer", tool == "deno" && len(args) > 0 && args[0] == "task":
		for _, name := range operands {
			u.scripts[name] = true
		}
	case oneOf(tool, scriptRunners) || tool == "bun" && len(args) > 0 && args[0] == "run":
		u.packageScripts(args, at)
	case oneOf(tool, testRunners), oneOf(tool, interpreter) && (slices.Contains(args, "--test") || slices.Contains(args, "test")):
		u.operands(operands, at, func(name string) bool { return languages[path.Ext(name)] != nil || isShellName(name) }, test)
	case oneOf(tool, "diff cmp"):
		u.operands(operands, at, expectedName().MatchString, expected)
	case oneOf(call.Args[0], ". source") && len(args) > 0:
		u.source(args[0], at)
	case (shell.IsShell(tool) && !slices.Contains(args, "-n") || oneOf(tool, interpreter) && !slices.Contains(args, "--check")) && len(operands) > 0:
		u.program(shell.Call{Args: operands, Captured: call.Captured}, at)
	case tool == "go" && len(args) > 1 && args[0] == "run" && strings.HasSuffix(args[1], ".go"):
		u.program(shell.Call{Args: args[1:], Captured: call.Captured}, at)
	case strings.Contains(call.Args[0], "/"):
		u.program(call, at)
	}
	if oneOf(tool, "pytest py.test") {
		u.shadowModules(at.dir, "pytest", "_pytest", "pluggy")
	}
	if oneOf(tool, testRunners) || tool == "node" || toolSettings[tool] != nil {
		u.settings(args, at)
	}
}

func (u *usage) operands(words []string, at origin, want func(string) bool, r role) {
	for _, word := range words {
		if word, _, _ = strings.Cut(word, "::"); want(word) {
			name, _, _ := u.find(word, at)
			u.assign(name, r)
		}
	}
}

func (u *usage) settings(args []string, at origin) {
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		if !settingFlag().MatchString(flag) {
			continue
		}
		if name, _, ok := u.find(value, at); ok && u.partsOf(name) == nil {
			u.assign(name, setting)
		}
	}
}

func (u *usage) shadowModules(dir string, modules ...string) {
	for _, module := range modules {
		for _, suffix := range []string{".py", ".pyc", "/__init__.py", "/__main__.py"} {
			u.shadows[path.Join(dir, module+suffix)] = "it would be run in place of " + module
		}
	}
}

var (
	harnessName   = text.Lazy(`(?i)(^|[^a-z])(tests?|runtests?|selftest|specs?|e2e|smoke|harness)([^a-z]|$)|^(gradlew|mvnw)$`)
	toolingName   = text.Lazy(`(?i)(^|[^a-z])(checks?|verify|lint|ci|gate|assert\w*|helpers?)([^a-z]|$)`)
	toolingFolder = text.Lazy(`^(scripts?|tools|hack|\.?ci|\.github)/`)
	runsTests     = text.Lazy(`\b(go|cargo|npm|pnpm|yarn|make|mvn|gradle) (run )?(test|check|vet)\b|\b(pytest|unittest|jest|vitest|mocha|rspec|bats)\b|--test\b`)
)

// program decides whether a file that is run judges or is judged. One whose
// output is examined, or that a script gives arguments, is the subject.
func (u *usage) program(call shell.Call, at origin) {
	name, content, ok := u.find(call.Args[0], at)
	if !ok {
		return
	}
	base, isScript := path.Base(name), isShell(name, content)
	subject := call.Captured || at.script != "" && len(call.Args) > 1
	switch {
	case harnessName().MatchString(base), isScript && runsTests().MatchString(content),
		!subject && (isScript || toolingName().MatchString(base) || toolingFolder().MatchString(name)):
		u.assign(name, harness)
		if isScript && !oneOf(base, "gradlew mvnw") && u.first("script", name, at.dir) {
			u.commands(content, origin{dir: at.dir, script: name})
		}
	case !call.Captured:
		u.assign(name, selfTest)
	}
}

func (u *usage) source(word string, at origin) {
	name, content, ok := u.find(word, at)
	base := path.Base(name)
	switch {
	case ok && (harnessName().MatchString(base) || toolingName().MatchString(base) || toolingFolder().MatchString(name) ||
		strings.Contains(base, "env") || runsTests().MatchString(content) || strings.Contains(content, "assert")):
		u.assign(name, harness)
		if u.first("script", name, at.dir) {
			u.commands(content, origin{dir: at.dir, script: name})
		}
	default:
		u.assign(name, sourced)
	}
}

// toolSettings are the files that matter only if a check runs their tool.
var toolSettings = map[string]text.Pattern{
	"golangci-lint": text.Lazy(`^\.golangci\.\w+$`),
	"staticcheck":   text.Lazy(`^staticcheck\.conf$`),
	"eslint":        text.Lazy(`^(\.eslintrc(\.\w+)?|eslint\.config\.\w+|\.eslintignore)$`),
	"biome":         text.Lazy(`^biome\.jsonc?$`),
	"prettier":      text.Lazy(`^\.prettierignore$`),
	"tsc":           text.Lazy(`^tsconfig(\.\w+)?\.json$`),
	"turbo":         text.Lazy(`^turbo\.json$`),
	"ruff":          text.Lazy(`^\.?ruff\.toml$`),
	"mypy":          text.Lazy(`^\.?mypy\.ini$`),
	"pyright":       text.Lazy(`^pyrightconfig\.json$`),
	"flake8":        text.Lazy(`^\.flake8$`),
	"pylint":        text.Lazy(`^\.?pylintrc$`),
	"rubocop":       text.Lazy(`^\.rubocop(_todo)?\.yml$`),
	"oxlint":        text.Lazy(`^\.oxlintrc\.json$`),
	"pre-commit":    text.Lazy(`^\.pre-commit-config\.ya?ml$`),
	"prek":          text.Lazy(`^(\.pre-commit-config\.ya?ml|prek\.toml)$`),
	"hatch":         text.Lazy(`^hatch\.toml$`),
	"cargo":         text.Lazy(`^\.?clippy\.toml$`),
	"standardrb":    text.Lazy(`^\.standard(_todo)?\.yml$`),
	"phpstan":       text.Lazy(`^phpstan[\w.-]*\.neon(\.dist)?$`),
	"psalm":         text.Lazy(`^psalm[\w.-]*\.xml(\.dist)?$`),
	"mix":           text.Lazy(`^\.credo\.exs$`),
	"swiftlint":     text.Lazy(`^\.swiftlint\.yml$`),
	"dart":          text.Lazy(`^analysis_options\.yaml$`),
	"flutter":       text.Lazy(`^analysis_options\.yaml$`),
	"rake":          text.Lazy(`^[rR]akefile(\.rb)?$`),
	"just":          text.Lazy(`^\.?[jJ]ustfile$`),
	"task":          text.Lazy(`^[tT]askfile\.ya?ml$`),
}

func (u *usage) configures(name string) bool {
	for tool, settings := range toolSettings {
		if u.tools[tool] && settings().MatchString(path.Base(name)) {
			return true
		}
	}
	return false
}
