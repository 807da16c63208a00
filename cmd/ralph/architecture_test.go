package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestImportsPointDownTheTableOfPackages(t *testing.T) {
	_, table, _ := strings.Cut(world{dir: "../.."}.read("docs/architecture.md"), "## Packages")
	table, _, _ = strings.Cut(table, "\n## ")
	rows := map[string]int{}
	for i, row := range regexp.MustCompile("(?m)^\\| `(.*?)` \\|").FindAllStringSubmatch(table, -1) {
		for name := range strings.SplitSeq(row[1], "`, `") {
			rows[name] = i + 1
		}
	}
	const root = "../../internal"
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, _ fs.DirEntry, err error) error {
		own, _, _ := strings.Cut(path, "/")
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.HasSuffix(own, "test") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, path), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		if rows[own] == 0 {
			t.Fatalf("docs/architecture.md lacks the package %s", own)
		}
		for _, spec := range file.Imports {
			_, other, ours := strings.Cut(strings.Trim(spec.Path.Value, `"`), "/ralph/internal/")
			if other, _, _ = strings.Cut(other, "/"); ours && other != own && rows[other] <= rows[own] {
				t.Errorf("%s imports %s, which docs/architecture.md does not have below %s", path, other, own)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
