// Package detect works out how a project is set up and checked, from its files.
// It runs nothing.
package detect

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/text"
)

// Tree is the files that detection looks at.
type Tree struct {
	Paths []string
	Read  func(path string) ([]byte, error)
}

func (t Tree) has(name string) bool { return slices.Contains(t.Paths, name) }

func (t Tree) text(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		if t.has(name) {
			data, _ := t.Read(name) // what cannot be read shows nothing
			s, _ := text.DecodeLines(data)
			all.WriteString(s + "\n")
		}
	}
	return all.String()
}

// Options is what detection knows besides the files.
type Options struct {
	// Dir is the folder in which the user started ralph, from the top. It is "" at the top.
	Dir string
	// Installed reports whether a program is on PATH. Nil means that every program is.
	Installed func(program string) bool
}

// Result is how a repository is set up and checked.
type Result struct {
	Setup string
	// Checks is in the order in which they run, the cheapest first.
	Checks []Check
	// LeftOut lists the checks that the project has and that cannot be run.
	LeftOut []LeftOut
	// OnlyInCI lists the checks of the project's CI that Checks has nothing like.
	OnlyInCI []string
}

// Check is a command that sh runs at the top of the repository.
type Check struct {
	Name, Run string
	// Dir is the folder of its project. It is "" at the top.
	Dir string
	// Tests says that it runs tests, as opposed to a linter, a formatter or a type checker.
	Tests bool
	// Optional says that a failure on the base does not stop the run.
	Optional bool
}

// LeftOut is a check that is not run, with the reason.
type LeftOut struct {
	Run string `json:"run"`
	Why string `json:"why"`
}

// Find finds one check for each ecosystem at the top of a tree. A Makefile
// counts only where there is no other, since its test target usually wraps them.
func Find(t Tree, _ Options) Result {
	var d Result
	var setups []string
	for _, ecosystem := range []struct {
		name   string
		detect func(Tree) (setup, check string)
	}{{"go", detectGo}, {"node", detectNode}, {"python", detectPython}, {"rust", detectRust}, {"make", detectMake}} {
		setup, check := ecosystem.detect(t)
		if setup != "" {
			setups = append(setups, setup)
		}
		switch {
		case check == "":
		case len(d.Checks) == 0:
			d.Checks = []Check{{Name: "test", Run: check, Tests: true}}
		case ecosystem.name != "make":
			d.Checks = append(d.Checks, Check{Name: "test-" + ecosystem.name, Run: check, Tests: true})
		}
	}
	d.Setup = strings.Join(setups, " && ")
	return d
}

func detectGo(t Tree) (setup, check string) {
	switch {
	case !slices.ContainsFunc(t.Paths, func(p string) bool { return strings.HasSuffix(p, ".go") }):
	case t.has("go.work"):
		check = "go test $(go list -m -f '{{.Path}}/...')"
	case t.has("go.mod"):
		check = "go test ./..."
	}
	return "", check
}

type packageJSON struct {
	Scripts                       map[string]string
	PackageManager                string
	Workspaces                    any
	Dependencies, DevDependencies map[string]any
}

func (t Tree) packageJSON(name string) (p packageJSON) {
	_ = json.Unmarshal([]byte(t.text(name)), &p) // a broken one shows nothing
	return p
}

// tests is false for the placeholder that `npm init` writes.
func (p packageJSON) tests() bool {
	return p.Scripts["test"] != "" && !strings.Contains(p.Scripts["test"], "no test specified")
}

func detectNode(t Tree) (setup, check string) {
	if !t.has("package.json") {
		return "", ""
	}
	root := t.packageJSON("package.json")
	manager, _, _ := strings.Cut(root.PackageManager, "@")
	var locked, unlocked, everywhere string
	switch {
	case manager == "pnpm", manager == "" && (t.has("pnpm-lock.yaml") || t.has("pnpm-workspace.yaml")):
		manager, locked, unlocked = "pnpm", "pnpm install --frozen-lockfile", "pnpm install --no-lockfile"
		everywhere = "pnpm --recursive test"
	case manager == "yarn" && !strings.HasPrefix(root.PackageManager, "yarn@1"), manager == "" && t.has(".yarnrc.yml"):
		manager, locked, unlocked = "yarn", "yarn install --immutable", "yarn install --no-immutable"
		everywhere = "yarn workspaces foreach --all run test"
	case manager == "yarn", manager == "" && t.has("yarn.lock"):
		manager, locked, unlocked = "yarn", "yarn install --frozen-lockfile", "yarn install --no-lockfile"
		everywhere = "yarn workspaces run test"
	case manager == "bun", manager == "" && (t.has("bun.lock") || t.has("bun.lockb")):
		manager, locked, unlocked = "bun run", "bun install --frozen-lockfile", "bun install --no-save"
		everywhere = "bun run --filter '*' test"
	default:
		manager, locked, unlocked = "npm", "npm ci", "npm install --no-package-lock"
		everywhere = "npm test --workspaces --if-present"
	}
	workspaces := root.Workspaces != nil || t.has("pnpm-workspace.yaml")
	locks := map[string][]string{
		"pnpm": {"pnpm-lock.yaml"}, "yarn": {"yarn.lock"}, "bun run": {"bun.lock", "bun.lockb"}, "npm": {"package-lock.json", "npm-shrinkwrap.json"},
	}
	if slices.ContainsFunc(locks[manager], t.has) {
		setup = locked
	} else if workspaces || len(root.Dependencies)+len(root.DevDependencies) > 0 {
		setup = unlocked
	}
	if root.tests() {
		check = manager + " test"
	} else if workspaces && slices.ContainsFunc(t.Paths, func(p string) bool { return path.Base(p) == "package.json" && t.packageJSON(p).tests() }) {
		check = everywhere
	}
	return setup, check
}

var pythonTest = text.Lazy(`(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$`)

func detectPython(t Tree) (setup, check string) {
	tests := slices.DeleteFunc(slices.Clone(t.Paths), func(p string) bool { return !pythonTest().MatchString(p) })
	manifests := []string{"pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "pytest.ini", "requirements.txt", "requirements-dev.txt"}
	// A stray script deep in another language's project is not a test suite.
	atTop := func(p string) bool { return slices.Contains([]string{".", "test", "tests"}, path.Dir(p)) }
	if len(tests) == 0 || !slices.ContainsFunc(manifests, t.has) && !slices.ContainsFunc(tests, atTop) {
		return "", ""
	}
	check = "-m pytest"
	named := t.has("pytest.ini") || t.has("conftest.py") || strings.Contains(t.text(manifests...), "pytest")
	switch sample := t.text(tests[:min(len(tests), 5)]...); {
	case named, strings.Contains(sample, "pytest"):
	case t.has("manage.py"):
		check = "manage.py test"
	case strings.Contains(sample, "TestCase"):
		check = "-m unittest discover"
		if dir := path.Dir(tests[0]); dir != "." && !t.has(dir+"/__init__.py") {
			check += " -s " + text.Command(dir)
		}
		if !strings.HasPrefix(path.Base(tests[0]), "test") {
			check += " -p '*_test.py'"
		}
	}
	switch {
	case t.has("uv.lock"):
		return "uv sync --frozen", "uv run --frozen python " + check
	case t.has("poetry.lock"):
		return "poetry install", "poetry run python " + check
	case slices.ContainsFunc(t.Paths, func(p string) bool { return strings.HasPrefix(p, "src/") && strings.HasSuffix(p, ".py") }):
		// Without this, an editable install would have the user's checkout tested in place of the change.
		return "", "PYTHONPATH=src python3 " + check
	}
	return "", "python3 " + check
}

func detectRust(t Tree) (setup, check string) {
	switch {
	case strings.Contains(t.text("Cargo.toml"), "[workspace]"):
		check = "cargo test --workspace"
	case t.has("Cargo.toml"):
		check = "cargo test"
	}
	return "", check
}

func detectMake(t Tree) (setup, check string) {
	makefile := t.text("GNUmakefile", "makefile", "Makefile")
	for _, target := range []string{"test", "check"} {
		if regexp.MustCompile(`(?m)^([\w-]+ +)*` + target + `( +[\w-]+)* *::?([^=:]|$)`).MatchString(makefile) {
			return "", "make " + target
		}
	}
	return "", ""
}
