package detect

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestDetect(t *testing.T) {
	type files = map[string]string
	const (
		tested   = `{"scripts": {"test": "jest"}, "devDependencies": {"jest": "*"}}`
		unittest = "import unittest\nclass T(unittest.TestCase): pass\n"
	)
	for name, c := range map[string]struct {
		files         files
		setup, checks string
	}{
		"nothing":                {files{"README.md": ""}, "", ""},
		"Go":                     {files{"go.mod": "", "a.go": ""}, "", "go test ./..."},
		"Go with no code yet":    {files{"go.mod": ""}, "", ""},
		"Go workspace":           {files{"go.work": "", "a/go.mod": "", "a/a.go": ""}, "", "go test $(go list -m -f '{{.Path}}/...')"},
		"npm":                    {files{"package.json": tested, "package-lock.json": ""}, "npm ci", "npm test"},
		"npm with no lock":       {files{"package.json": tested}, "npm install --no-package-lock", "npm test"},
		"npm saved on Windows":   {files{"package.json": "\uFEFF" + tested + "\r\n"}, "npm install --no-package-lock", "npm test"},
		"npm with no dependency": {files{"package.json": `{"scripts": {"test": "node --test"}}`}, "", "npm test"},
		"npm's placeholder":      {files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, "", ""},
		"a broken package.json":  {files{"package.json": "{"}, "", ""},
		"npm workspaces": {
			files{"package.json": `{"workspaces": ["a"]}`, "a/package.json": tested, "package-lock.json": ""}, "npm ci", "npm test --workspaces --if-present",
		},
		"pnpm": {files{"package.json": tested, "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "pnpm test"},
		"pnpm workspace": {
			files{"package.json": "{}", "pnpm-workspace.yaml": "", "a/package.json": tested}, "pnpm install --no-lockfile", "pnpm --recursive test",
		},
		"packageManager beats a stale lock": {
			files{"package.json": `{"packageManager": "pnpm@9.0.0", "scripts": {"test": "x"}}`, "yarn.lock": "", "pnpm-lock.yaml": ""},
			"pnpm install --frozen-lockfile", "pnpm test",
		},
		"yarn 1": {files{"package.json": tested, "yarn.lock": ""}, "yarn install --frozen-lockfile", "yarn test"},
		"yarn 4": {files{"package.json": tested, "yarn.lock": "", ".yarnrc.yml": ""}, "yarn install --immutable", "yarn test"},
		"bun":    {files{"package.json": tested, "bun.lock": ""}, "bun install --frozen-lockfile", "bun run test"},

		"pytest":                   {files{"pyproject.toml": "", "tests/test_a.py": "def test_a(): pass"}, "", "python3 -m pytest"},
		"pytest runs unittest too": {files{"pytest.ini": "", "tests/test_a.py": unittest}, "", "python3 -m pytest"},
		"a src layout":             {files{"setup.py": "", "src/a/b.py": "", "tests/test_a.py": ""}, "", "PYTHONPATH=src python3 -m pytest"},
		"unittest":                 {files{"test_a.py": unittest}, "", "python3 -m unittest discover"},
		"unittest in a folder":     {files{"tests/test_a.py": unittest}, "", "python3 -m unittest discover -s tests"},
		"unittest by its ending":   {files{"a_test.py": unittest}, "", "python3 -m unittest discover -p '*_test.py'"},
		"Django":                   {files{"manage.py": "", "requirements.txt": "", "app/tests.py": unittest}, "", "python3 manage.py test"},
		"uv":                       {files{"pyproject.toml": "", "uv.lock": "", "test_a.py": ""}, "uv sync --frozen", "uv run --frozen python -m pytest"},
		"Poetry":                   {files{"pyproject.toml": "", "poetry.lock": "", "test_a.py": ""}, "poetry install", "poetry run python -m pytest"},
		"a stray Python script":    {files{"go.mod": "", "a.go": "", "tools/x/test_a.py": ""}, "", "go test ./..."},

		"Rust":           {files{"Cargo.toml": "[package]"}, "", "cargo test"},
		"Rust workspace": {files{"Cargo.toml": "[workspace]"}, "", "cargo test --workspace"},

		"make test":         {files{"Makefile": "check:\r\n\ttrue\r\nlint test: all\r\n\ttrue\r\n"}, "", "make test"},
		"make check":        {files{"GNUmakefile": "check:\n"}, "", "make check"},
		"no such target":    {files{"Makefile": ".PHONY: test\ntest := 1\ntest ::= 1\nunit-test:\n"}, "", ""},
		"Make only as last": {files{"Makefile": "test:\n", "Cargo.toml": ""}, "", "cargo test"},
		"two ecosystems":    {files{"go.mod": "", "a.go": "", "package.json": tested, "package-lock.json": ""}, "npm ci", "go test ./...; npm test"},
	} {
		t.Run(name, func(t *testing.T) {
			got := Find(Tree{Paths: slices.Sorted(maps.Keys(c.files)), Read: func(path string) ([]byte, error) { return []byte(c.files[path]), nil }}, Options{})
			var runs []string
			for _, check := range got.Checks {
				runs = append(runs, check.Run)
			}
			if checks := strings.Join(runs, "; "); got.Setup != c.setup || checks != c.checks {
				t.Errorf("got %q and %q, want %q and %q", got.Setup, checks, c.setup, c.checks)
			}
		})
	}
}
