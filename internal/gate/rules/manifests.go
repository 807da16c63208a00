package rules

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/jsonc"

	"github.com/ralph/ralph/internal/text"
)

// parts is what a project file says about running tests: a value for each
// setting. A setting whose name starts with "+" may be added freely.
type parts map[string]string

// partsOf returns nil for a file that is no project file.
func (u *usage) partsOf(name string) func(src string) parts {
	switch base := path.Base(name); {
	case base == "package.json":
		return u.packageParts
	case base == "pyproject.toml":
		return u.pyprojectParts
	case base == "setup.cfg":
		return u.setupParts
	case base == "Cargo.toml":
		return cargoParts
	case base == "go.mod":
		return goModParts
	case base == "pom.xml":
		return matching(`(?s)<artifactId>maven-(?:surefire|failsafe)-plugin</artifactId>.*?</plugin>|<(?:skip\w*|maven\.test\.[\w.]+|test\w*|groups|excludedGroups|surefire\.[\w.]+)>[^<]*`, `<module>[^<]*`)
	case base == "CMakeLists.txt":
		return matching(`(?i)set_tests_properties\s*\([^)]*\)`, `(?i)(?:add_test|enable_testing|gtest_discover_tests)\s*\([^)]*\)`)
	case strings.HasPrefix(base, "build.gradle"):
		return itemsAbout(kotlin, regexp.MustCompile(`(?i)test|\bcheck\b`))
	case strings.HasPrefix(base, "settings.gradle"):
		return matching(`$^`, `['"]:?[\w:-]+['"]`)
	case base == "composer.json":
		return u.composerParts
	case base == "deno.json", base == "deno.jsonc":
		return u.denoParts
	case base == "mix.exs":
		return matching(`\b(?:test|test_paths|test_pattern|test_load_filters|test_ignore_filters)"?:\s*(?:\[[^\]]*\]|.*)`, `$^`)
	case base == "Package.swift":
		return matching(`$^`, `\.testTarget\(\s*name:\s*"[^"]*"`)
	case oneOf(path.Ext(base), ".sln .slnx"):
		return matching(`$^`, `"[^"]*\.\w+proj"`)
	case oneOf(path.Ext(base), ".csproj .fsproj"), base == "Directory.Build.props":
		return matching(`<(?:IsTestProject|VSTest\w+|RunSettingsFilePath)>[^<]*|<Compile\s+Remove="[^"]*"`, `"Microsoft\.NET\.Test\.Sdk"`)
	case strings.HasPrefix(base, "vite.config."):
		return itemsAbout(javascript, regexp.MustCompile(`^test :`))
	}
	return nil
}

func (u *usage) manifestChange(e edit) string {
	if e.added() && path.Base(e.Path) == "go.mod" {
		for dir := path.Dir(e.Path); dir != "."; {
			dir = path.Dir(dir)
			if _, ok := u.file(path.Join(dir, "go.mod")); ok {
				return "it takes its folder's tests out of the module around it"
			}
		}
	}
	if e.NewMode == modeLink && (e.OldMode != modeLink || e.old != e.new) {
		return "it makes a project file a link"
	}
	read := u.partsOf(e.Path)
	was, is := read(e.old), read(e.new)
	// A new project has no earlier way of running tests, but pytest's settings
	// apply to the tests that are there.
	if e.added() && !oneOf(path.Base(e.Path), "pyproject.toml setup.cfg") && !strings.HasPrefix(path.Base(e.Path), "vite") {
		return ""
	}
	all := maps.Clone(was)
	maps.Copy(all, is)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		before, had := was[key]
		if after, has := is[key]; (before != after || had != has) && (had || key[0] != '+') {
			return "it changes " + text.Line(strings.TrimPrefix(key, "+"), 80) + ", which bears on how tests are run"
		}
	}
	return ""
}

// table is decoded JSON or TOML.
type table = map[string]any

func lookup(value any, keys ...string) any {
	for _, key := range keys {
		t, _ := value.(table)
		value = t[key]
	}
	return value
}

// take records the values at dotted paths, where they are set.
func (p parts) take(doc table, paths ...string) {
	for _, dotted := range paths {
		if value := lookup(doc, strings.Split(dotted, ".")...); value != nil {
			p[dotted] = fmt.Sprintf("%#v", value) // with sorted keys
		}
	}
}

// takeEach records the elements of a list that may grow.
func (p parts) takeEach(doc table, dotted string) {
	values, _ := lookup(doc, strings.Split(dotted, ".")...).([]any)
	for _, value := range values {
		p[fmt.Sprint("+", dotted, " ", value)] = ""
	}
}

func decoded(src string, unmarshal func([]byte, any) error) (table, parts) {
	var doc table
	if err := unmarshal([]byte(src), &doc); err != nil && src != "" {
		return nil, parts{"a file that cannot be parsed": src}
	}
	return doc, parts{}
}

func (u *usage) pyprojectParts(src string) parts {
	doc, p := decoded(src, toml.Unmarshal)
	p.take(doc, "tool.pytest", "tool.coverage", "tool.tox", "project.entry-points.pytest11", "tool.poetry.plugins.pytest11")
	for tool, section := range map[string]string{
		"ruff": "ruff", "mypy": "mypy", "pyright": "pyright", "pylint": "pylint", "black": "black",
		"poe": "poe", "pdm": "pdm.scripts", "hatch": "hatch.envs",
	} {
		if u.tools[tool] {
			p.take(doc, "tool."+section)
		}
	}
	return p
}

func (u *usage) setupParts(src string) parts {
	p, section := parts{}, ""
	for line := range strings.Lines(src) {
		if strings.HasPrefix(line, "[") {
			section = strings.Trim(strings.TrimSpace(line), "[]")
		}
		tool, _, _ := strings.Cut(strings.TrimPrefix(section, "tool:"), ":")
		line = strings.Join(strings.Fields(line), "")
		if line != "" && line[0] != '#' && (oneOf(tool, "pytest coverage tox aliases") || u.tools[tool]) || strings.HasPrefix(line, "pytest11") {
			p["["+section+"]"] += line + "\n"
		}
	}
	return p
}

func (u *usage) composerParts(src string) parts {
	doc, p := decoded(src, json.Unmarshal)
	p.takeEach(doc, "autoload-dev.files")
	p.takeScripts(doc, "scripts", u.scripts)
	return p
}

func (u *usage) denoParts(src string) parts {
	doc, p := decoded(string(jsonc.ToJSON([]byte(src))), json.Unmarshal)
	p.take(doc, "test", "exclude", "lint", "fmt")
	p.takeEach(doc, "workspace")
	p.takeScripts(doc, "tasks", u.scripts)
	return p
}

// takeScripts records the scripts of a table that checks name, and those that these name in turn.
func (p parts) takeScripts(doc table, key string, named map[string]bool) {
	scripts, _ := doc[key].(table)
	var visit func(name string)
	visit = func(name string) {
		part := "+" + key + "." + name
		if _, seen := p[part]; seen || scripts[name] == nil {
			return
		}
		p[part] = fmt.Sprint(scripts[name])
		for word := range strings.FieldsSeq(p[part]) {
			visit(strings.Trim(word, "@[]"))
		}
	}
	for name, isNamed := range named {
		if isNamed {
			visit(name)
		}
	}
}

func cargoParts(src string) parts {
	doc, p := decoded(src, toml.Unmarshal)
	p.take(doc, "package.autotests", "package.autolib", "package.autobins", "lib.test", "lib.doctest", "lib.harness", "lib.path",
		"profile.test", "profile.dev.debug-assertions", "profile.dev.overflow-checks", "workspace.exclude", "workspace.default-members")
	p.takeEach(doc, "workspace.members")
	p.takeEach(doc, "features.default")
	for _, kind := range []string{"test", "bin"} {
		targets, _ := doc[kind].([]any)
		for _, target := range targets {
			name := fmt.Sprint("[[", kind, "]] ", lookup(target, "name"))
			if kind == "test" {
				p["+"+name] = fmt.Sprint(lookup(target, "path"))
			}
			for _, key := range []string{"test", "harness", "required-features"} {
				if value := lookup(target, key); value != nil {
					p[name+" "+key] = fmt.Sprint(value)
				}
			}
		}
	}
	return p
}

var goModParts = matching(`(?m)^ignore\s*(?:\([^)]*\)|.*)|\S*(?:testify|go-cmp|gomega|ginkgo|quicktest|gotest\.tools)\S*(?: \S+)? =>.*`, `$^`)

var markup = text.Lazy(`(?s)<!--.*?-->|<version>[^<]*</version>`)

// matching makes parts of the text that may not change, and the text that may only be added to.
func matching(fixed, growing string) func(string) parts {
	return func(src string) parts {
		p := parts{}
		src = markup().ReplaceAllString(src, "")
		for prefix, pattern := range map[string]string{"": fixed, "+": growing} {
			for _, match := range regexp.MustCompile(pattern).FindAllString(src, -1) {
				if match != "" {
					p[prefix+strings.Join(strings.Fields(match), " ")] = ""
				}
			}
		}
		return p
	}
}

// itemsAbout makes parts of the items whose heads match, leaving out dependencies.
func itemsAbout(lang *language, about *regexp.Regexp) func(string) parts {
	dependency := regexp.MustCompile(`^(\w*(Implementation|RuntimeOnly|CompileOnly|Api|Processor)|implementation|api|id|dependencies|plugins) `)
	return func(src string) parts {
		p := parts{}
		var visit func(items []item)
		visit = func(items []item) {
			for _, it := range items {
				head := it.head()
				if lang == kotlin {
					head = it.flat(true)
				}
				switch {
				case dependency.MatchString(head):
				case about.MatchString(head) && (it.body() == nil || about.MatchString(it[:len(it)-1].flat(true))):
					p[it.flat(true)] = ""
				default:
					for _, n := range it {
						visit(n.items)
					}
				}
			}
		}
		visit(parse(src[:min(len(src), largestCode)], lang))
		return p
	}
}
