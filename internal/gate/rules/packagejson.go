package rules

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/shell"
	"github.com/ralph/ralph/internal/text"
)

// installScripts run in the set-up, where they can replace the test runner.
const installScripts = "preinstall install postinstall preprepare prepare postprepare"

var redirected = text.Lazy(`^(file|link|npm|portal):|^\.{0,2}/`)

func (u *usage) packageParts(src string) parts {
	doc, p := decoded(src, json.Unmarshal)
	p.take(doc, "jest", "mocha", "ava", "tap", "nyc", "c8", "config", "wireit")
	p.takeEach(doc, "workspaces")
	if u.tools["eslint"] {
		p.take(doc, "eslintConfig", "eslintIgnore")
	}
	scripts, _ := doc["scripts"].(table)
	used := u.usedScripts(scripts)
	for name, command := range scripts {
		if used[name] { // a check that runs a missing script fails, so adding it weakens nothing
			p["+scripts."+name] = fmt.Sprint(command)
		} else if used[strings.TrimPrefix(name, "pre")] || used[strings.TrimPrefix(name, "post")] || oneOf(name, installScripts) {
			p["scripts."+name] = fmt.Sprint(command)
		}
	}
	for _, section := range []string{"dependencies", "devDependencies", "overrides", "resolutions"} {
		versions, _ := doc[section].(table)
		for name, version := range versions {
			if (u.tools[name] || oneOf(name, testRunners+" chai expect")) && redirected().MatchString(fmt.Sprint(version)) {
				p[section+"."+name] = fmt.Sprint(version)
			}
		}
	}
	return p
}

// usedScripts adds to the scripts that checks name those that they call in
// turn, which differ between the packages of a workspace.
func (u *usage) usedScripts(scripts table) map[string]bool {
	used := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if used[name] {
			return
		}
		used[name] = true
		command, _ := scripts[name].(string)
		for _, call := range shell.Calls(command) {
			for _, arg := range call.Args[1:] {
				if oneOf(call.Args[0], scriptRunners) {
					visit(arg)
				}
			}
		}
	}
	for name, named := range u.scripts {
		if named {
			visit(name)
		}
	}
	return used
}

// packageScripts follows a package manager into the scripts that its arguments name.
func (u *usage) packageScripts(args []string, at origin) {
	for i, arg := range args {
		if dir, ok := strings.CutPrefix(arg, "--prefix="); ok {
			at.dir = path.Join(at.dir, dir)
		} else if oneOf(arg, "--prefix -C --dir --cwd") && i+1 < len(args) {
			at.dir = path.Join(at.dir, args[i+1])
		}
	}
	src, ok := u.file(path.Join(at.dir, "package.json"))
	for start := at.dir; !ok && at.dir != "." && !under(at.dir, ".."); {
		at.dir = path.Dir(at.dir)
		if src, ok = u.file(path.Join(at.dir, "package.json")); ok {
			u.shadows[path.Join(start, "package.json")] = "it would be used in place of the package.json above it"
		}
	}
	doc, _ := decoded(src, json.Unmarshal)
	scripts, _ := doc["scripts"].(table)
	for i, arg := range args {
		if arg == "t" {
			arg = "test"
		}
		if scripts[arg] == nil && (oneOf(arg, testRunners) || toolSettings[arg] != nil) {
			u.call(shell.Call{Args: args[i:]}, at) // as in "yarn jest"
		}
		u.scripts[arg] = true
		for _, name := range slices.Sorted(maps.Keys(scripts)) {
			matched, _ := path.Match(arg, name)
			if u.scripts[name] = u.scripts[name] || matched; (matched || name == "pre"+arg || name == "post"+arg) && u.first("npm", at.dir, name) {
				u.commands(fmt.Sprint(scripts[name]), origin{dir: at.dir})
			}
		}
	}
}
