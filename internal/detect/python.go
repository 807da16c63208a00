package detect

import (
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ralph/ralph/internal/text"
)

const (
	pythonTestFiles = "test_*.py *_test.py test.py tests.py"
	pythonConfigs   = "pyproject.toml setup.cfg setup.py tox.ini pytest.ini Pipfile *requirements*.txt"
)

func (f folder) pyproject() gjson.Result { return f.data("pyproject.toml") }

// hasPythonTestsAtTop tells a test suite from a stray script deep in another language's project.
func hasPythonTestsAtTop(f folder) bool {
	return f.has(pythonTestFiles) || f.sub("test").has(pythonTestFiles) || f.sub("tests").has(pythonTestFiles)
}

// uvWorkspace returns the workspace that lists a project.
func uvWorkspace(f folder) (folder, bool) {
	root, found := f.above("uv.lock")
	return root, found && root.lists(stringsOf(root.pyproject().Get("tool.uv.workspace.members")), f)
}

// inPythonWorkspace reports whether the tests of a folder, if it has any, are run from a project above.
func inPythonWorkspace(f folder) bool {
	if f.dir == "" {
		return false
	}
	// A list of requirements or of settings, inside a package or beside no tests, makes no project.
	if !f.has("pyproject.toml setup.py manage.py Pipfile") {
		_, inProject := f.above(pythonConfigs)
		return f.has("__init__.py") || (inProject && len(f.find(pythonTestFiles)) == 0)
	}
	// In a package, setup.py is a module like any other.
	if f.has("__init__.py") && !f.has("pyproject.toml manage.py") {
		return true
	}
	root, isMember := uvWorkspace(f)
	return isMember && hasPythonTestsAtTop(root) && !within(f.Dir, f.dir)
}

// pythonTestsOf lists a project's test files, without those of projects below it.
func pythonTestsOf(f folder) []string {
	return slices.DeleteFunc(f.find(pythonTestFiles), func(file string) bool {
		owner, found := f.sub(dirOf(file)).nearest("pyproject.toml setup.py manage.py")
		inOther := found && len(owner.dir) > len(f.dir) && !inPythonWorkspace(owner)
		top, _, _ := strings.Cut(dirOf(file), "/")
		return inOther || matches(foreignFolders, top) || hasFolder(copiedFolders, dirOf(file))
	})
}

// pythonTests returns the arguments with which Python runs a project's tests, or "".
func pythonTests(f folder) string {
	tests := pythonTestsOf(f)
	configured := f.has("pytest.ini") || f.pyproject().Get("tool.pytest").Exists()
	namedOtherwise := configured && len(f.sub("tests").find("*.py")) > 0
	if len(tests) == 0 && !namedOtherwise {
		return ""
	}
	sample := f.text(tests[:min(len(tests), 5)]...)
	named := configured || f.has("conftest.py") || f.mentions(pythonConfigs, "pytest") || f.declaresPytest()
	switch {
	case named || strings.Contains(sample, "pytest"):
	case f.has("manage.py"):
		return "manage.py test"
	case strings.Contains(sample, "TestCase"):
		return "-m unittest discover" + unittestOptions(f, tests[0])
	}
	// Tests of the projects below need those projects' dependencies.
	if !configured && len(tests) < len(f.find(pythonTestFiles)) {
		return "-m pytest " + text.Command(topNames(tests)...)
	}
	return "-m pytest"
}

func (f folder) declaresPytest() bool {
	c, _ := f.declared("pytest")
	return c.file != "" && matches("pytest hatch", c.args[0])
}

func unittestOptions(f folder, first string) string {
	options := ""
	dir := dirOf(first)
	if dir != "" && !f.isFile(dir+"/__init__.py") {
		options += " -s " + text.Command(asArgument(dir))
	}
	if !strings.HasPrefix(path.Base(first), "test") {
		options += " -p '*_test.py'"
	}
	return options
}

// topNames returns the first names of some sorted paths, as arguments.
func topNames(files []string) []string {
	var names []string
	for _, file := range files {
		name, _, _ := strings.Cut(file, "/")
		names = append(names, asArgument(name))
	}
	return slices.Compact(names)
}

func pythonRecipe(f folder) recipe {
	tests := pythonTests(f)
	linters := pythonLinters(f)
	env := pythonEnvironment(f, strings.HasPrefix(tests, "-m pytest"), linters)
	r := recipe{
		needs: env.needs, setup: env.setup,
		compiles: `python3 -m compileall -q -x '/(\.|node_modules)' .`,
	}
	for _, l := range linters {
		c := check{kind: tools[l.name].kind, name: l.program, run: env.tool(l)}
		if !env.brings(l) {
			c.needs = l.program
		}
		r.checks = append(r.checks, c)
	}
	if tests != "" {
		r.add(testKind, env.prefix+env.python+" "+tests)
	}
	return r
}

// dropRepeatedPythonLinters takes from a project without tests the linters that
// one above or below it runs, so that no environment is made only for them.
func dropRepeatedPythonLinters(projects []*project) {
	theirs := usesOf(slices.DeleteFunc(slices.Clone(projects), func(p *project) bool { return !p.tested() }))
	for _, p := range projects {
		if p.row.name != "python" || p.tested() || len(p.checks) == 0 {
			continue
		}
		p.checks = slices.DeleteFunc(p.checks, func(c check) bool {
			return slices.ContainsFunc(usesIn(p.follow(c.run)), func(u use) bool { return u.among(theirs) })
		})
		if len(p.checks) == 0 {
			p.setup = ""
		}
	}
}

// A pythonLinter is a checker that a project declares.
type pythonLinter struct {
	name, program, arguments string
	// requirement is what to install if the project does not, or "".
	requirement string
}

// pythonLinterTable lists the checkers. Those without configs count only if the CI or pre-commit runs them.
var pythonLinterTable = []struct {
	name, arguments, configs, section string
}{
	{"ruff format", "format --diff", "", "ruff.format"},
	{"black", "--check --diff", "", "black"},
	{"isort", "--check-only --diff", ".isort.cfg", "isort"},
	{"ruff", "check --no-fix", "ruff.toml .ruff.toml", "ruff"},
	{"flake8", "", ".flake8", "flake8"},
	{"pylint", "", "", ""},
	{"mypy", "", "mypy.ini .mypy.ini", "mypy"},
	{"pyright", "", "pyrightconfig.json", "pyright"},
	{"ty check", "check", "ty.toml", "ty"},
}

var releaseTag = text.Lazy(`^v?(\d+(\.\d+)+)$`)

func pythonLinters(f folder) []pythonLinter {
	tasks := usesIn(f.pythonTaskCalls())
	var linters []pythonLinter
	for _, row := range pythonLinterTable {
		c, called := f.declared(row.name)
		for _, u := range tasks {
			if u.name == row.name && !called {
				c, called = u.call, true
			}
		}
		configured := f.has(row.configs) || (row.section != "" && f.hasPythonSection(row.section))
		if !called && !configured {
			continue
		}
		l := pythonLinter{name: row.name}
		l.program, _, _ = strings.Cut(row.name, " ")
		if c.args[0] == "basedpyright" {
			l.program = c.args[0]
		}
		l.arguments = strings.TrimSpace(row.arguments + " " + pythonTargets(f, l.program, c))
		if called {
			l.requirement = l.program + f.hookVersion(row.name)
		}
		linters = append(linters, l)
	}
	return linters
}

func (f folder) hasPythonSection(name string) bool {
	return f.pyproject().Get("tool."+name).Exists() || f.data("setup.cfg").Get(name).Exists() ||
		f.data("tox.ini").Get(name).Exists()
}

// hookVersion returns the version of a tool that pre-commit uses, as "==1.2", or "".
func (f folder) hookVersion(name string) string {
	for _, h := range f.hooks() {
		tag := releaseTag().FindStringSubmatch(h.revision)
		if tag != nil && slices.ContainsFunc(usesIn(h.calls), func(u use) bool { return u.name == name }) {
			return "==" + tag[1]
		}
	}
	return ""
}

var mypyFiles = text.Lazy(`(?m)^(files|packages|modules) *=`)

// pythonTargets returns the paths that a checker is to read: those that the project gives it, or else its code.
func pythonTargets(f folder, program string, declared call) string {
	var targets, flags []string
	for i, arg := range declared.args[1:] {
		target := joinPath(declared.dir, arg)
		isOptionValue := matches("--config* --exclude --extend-exclude --rcfile --ignore -p -c", declared.args[i])
		isCode := len(f.at(target).find("*.py")) > 0 || (strings.HasSuffix(arg, ".py") && f.at("").isFile(target))
		if isCode && !isOptionValue && target != f.dir && within(target, f.dir) {
			targets = append(targets, asArgument(f.relative(target)))
		}
		if matches("--strict --ignore-missing-imports", arg) {
			flags = append(flags, arg)
		}
	}
	hasOwnList := program == "mypy" && mypyFiles().MatchString(f.text("pyproject.toml", "mypy.ini", ".mypy.ini", "setup.cfg"))
	switch {
	case len(targets) > 0 || hasOwnList || matches("*pyright ty", program):
	case matches("mypy pylint", program):
		targets = pythonRoots(f, testFolders+" test_*.py conftest.py setup.py noxfile.py")
	case program == "flake8": // it would read the virtual environment
		targets = pythonRoots(f, "")
	default:
		targets = []string{"."}
	}
	return text.Command(append(flags, targets...)...)
}

// pythonRoots returns the folders and files at a project's top that hold its code.
func pythonRoots(f folder, except string) []string {
	if except != "" && len(f.sub("src").find("*.py")) > 0 {
		return []string{"src"}
	}
	return slices.DeleteFunc(topNames(f.find("*.py")), func(name string) bool {
		return matches(foreignFolders, name) || matches(except, name)
	})
}
