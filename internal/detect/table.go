package detect

import (
	"path"
	"strings"
)

// An ecosystem is a row of the table.
type ecosystem struct {
	name string
	// manifests are the patterns of the file names that mark a project.
	manifests string
	// locks are the patterns of the other file names that decide what its set-up installs.
	locks string
}

var table = []ecosystem{
	{name: "go", manifests: "go.mod go.work", locks: "go.sum"},
	{name: "node", manifests: "package.json", locks: "npm-shrinkwrap.json pnpm-workspace.yaml .npmrc .yarnrc .yarnrc.yml bunfig.toml"},
	{name: "deno", manifests: "deno.json deno.jsonc"},
	{name: "python", manifests: "pyproject.toml setup.py setup.cfg tox.ini pytest.ini Pipfile manage.py *requirements*.txt", locks: "hatch.toml"},
	{name: "rust", manifests: "Cargo.toml"},
	{name: "maven", manifests: "pom.xml"},
	{name: "ruby", manifests: "Gemfile *.gemspec"},
	{name: "php", manifests: "composer.json"},
	{name: "elixir", manifests: "mix.exs"},
	{name: "dart", manifests: "pubspec.yaml"},
}

// anyLock matches lock files by the endings that all package managers use.
const anyLock = "*.lock *.lockb *.lockfile *[-.]lock.json *[-.]lock.yaml *[-.]lock.yml"

// DecidesSetup reports whether a change to a file can change what a set-up installs.
func DecidesSetup(file string) bool {
	name := path.Base(file)
	for _, row := range table {
		if matches(row.manifests, name) || matches(row.locks, name) {
			return true
		}
	}
	return matches(anyLock, name) || path.Base(path.Dir(file)) == "requirements"
}

// matches reports whether a name fits one of some patterns, which spaces separate.
func matches(patterns, name string) bool {
	for pattern := range strings.FieldsSeq(patterns) {
		if ok, _ := path.Match(pattern, name); ok {
			return true
		}
	}
	return false
}
