package reach

import (
	"fmt"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"slices"
	"strings"
	"testing"
)

// checks fail on a garbled file that they read. Like a compiler, they name the first such file, unless they are quiet.
func checks(trials *int, quiet bool, read ...string) Trial {
	return func(garbled []string) (bool, string, error) {
		*trials++
		at := slices.IndexFunc(garbled, func(file string) bool { return slices.Contains(read, file) })
		if at < 0 || quiet {
			return at >= 0, "", nil
		}
		return true, "File \"/w/repo/" + garbled[at] + "\", line 1\n  at node_modules/x/b.py:3\n b.py | 2 +-", nil
	}
}

func TestUnnoticed(t *testing.T) {
	for name, c := range map[string]struct {
		files, read, want string
		quiet             bool
		trials            int
	}{
		"nothing changed":          {},
		"one that is read":         {files: "a.py", read: "a.py", trials: 1},
		"none is read":             {files: "b.py a.py", want: "a.py b.py", trials: 1},
		"another language":         {files: "a.js lib/a.ex", read: "a.js", want: "lib/a.ex", trials: 2},
		"another folder":           {files: "api/a.py tools/a.py", read: "api/a.py", want: "tools/a.py", trials: 2},
		"beside one that is read":  {files: "a.py b.py c.py", read: "a.py c.py", want: "b.py", trials: 3},
		"checks that name no file": {files: "a.py b.py c.py d.py", read: "a.py b.py d.py", want: "c.py", quiet: true, trials: 7},
	} {
		trials := 0
		got, err := Unnoticed(strings.Fields(c.files), checks(&trials, c.quiet, strings.Fields(c.read)...))
		if err != nil || strings.Join(got, " ") != c.want || trials != c.trials {
			t.Errorf("%s: got %q, %v in %d trials; want %q in %d", name, got, err, trials, c.want, c.trials)
		}
	}
}

func TestALargeChangeTakesFewTrialsAndEachLanguageGetsOne(t *testing.T) {
	var read []string
	for n := range 500 {
		read = append(read, fmt.Sprintf("p%d/a.go", n))
	}
	trials := 0
	got, err := Unnoticed(append(read, "web/a.ts"), checks(&trials, false, read...))
	if err != nil || !slices.Equal(got, []string{"web/a.ts"}) || trials != 2+maxFurtherTrials {
		t.Errorf("got %q, %v in %d trials", got, err, trials)
	}
}

func TestGarbledGoKeepsItsBuildConstraint(t *testing.T) {
	garbled := Garble("a.go", []byte("//go:build windows\n\npackage a // no line end"))
	first, _, _ := strings.Cut(string(garbled), "\n")
	if _, err := parser.ParseFile(token.NewFileSet(), "", garbled, 0); err == nil || !constraint.IsGoBuild(first) {
		t.Errorf("want a syntax error below the constraint:\n%s", garbled)
	}
}
