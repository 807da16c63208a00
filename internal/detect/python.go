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
		r.add(testKind, rebuild(f, env)+env.prefix+env.python+" "+tests)
	}
	return r
}

var nativeBuild = text.Lazy(`build-backend.*(maturin|scikit_build|mesonpy)|ext[_-]modules|rust_extensions|tool\.poetry\.build`)

// rebuild returns the command, with its &&, that compiles a project's extension modules. Without it,
// tests would load those that the set-up made from an older tree.
func rebuild(f folder, env pythonEnv) string {
	switch {
	case env.setup == "" || !nativeBuild().MatchString(f.text("pyproject.toml", "setup.py")):
		return ""
	case env.needs == "uv":
		return env.setup + " " + text.Command("--reinstall-package="+f.pyproject().Get("project.name").Str) + " && "
	}
	return pipInstall + "--no-deps -e . && "
}
