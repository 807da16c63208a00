package workspace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ralph/ralph/internal/git"
)

func TestCopiesLeadToTheWorkspaceAndNotTheCheckout(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	at := func(text string) string { return strings.ReplaceAll(text, "@", dir) }
	for name, content := range map[string]string{
		"@/shop/src/a": "", "@/work space/src/a": "", "@/shop/data/db": "", "@/system/python": "", "@/secret": "token",
		"@/shop/env/script":   "#!@/shop/env/python\n",
		"@/shop/env/settings": "source=@/shop/src data=@/shop/data/db other=@/shopping",
		"@/shop/env/binary":   "\x00@/shop/src",
	} {
		check(os.MkdirAll(filepath.Dir(at(name)), 0o755))
		check(os.WriteFile(at(name), []byte(at(content)), 0o644))
	}
	check(os.Chmod(at("@/system/python"), 0o755))
	for name, target := range map[string]string{
		"python": "@/system/python", "library": "@/system", "self": "../../shop", "source": "@/shop/src/a", "key": "@/secret",
	} {
		check(os.Symlink(at(target), at("@/shop/env/"+name)))
	}
	w := &Workspace{Dir: at("@/work space"), pool: &Pool{Repo: &git.Repo{Root: at("@/shop")}, Copy: []string{"env"}}}
	check(w.Lay(at("@/shop/env"), "env"))

	for name, want := range map[string]string{
		"python": "-> @/system/python", "library": "-> @/system", "self": "-> @/work space", "source": "-> @/work space/src/a",
		"key":      "token",
		"script":   "#!/usr/bin/env -S \"@/work space\"/env/python\n",
		"settings": "source=@/work space/src data=@/shop/data/db other=@/shopping",
		"binary":   "\x00@/shop/src",
	} {
		path := filepath.Join(w.Dir, "env", name)
		data, _ := os.ReadFile(path)
		got := string(data)
		if target, err := os.Readlink(path); err == nil {
			got = "-> " + target
		}
		if got != at(want) {
			t.Errorf("%s: got %q, want %q", name, got, at(want))
		}
	}
}
