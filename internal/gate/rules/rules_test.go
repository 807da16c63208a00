package rules

import (
	"crypto/sha512"
	"encoding/base32"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
)

// tree maps paths to contents. A content that starts with "-> " is a link.
type tree map[string]string

func (t tree) read(path string) ([]byte, error) {
	content, ok := t[path]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return []byte(strings.TrimPrefix(content, "-> ")), nil
}

func (t tree) mode(path string) string {
	switch content, ok := t[path]; {
	case !ok:
		return ""
	case strings.HasPrefix(content, "gitlink"):
		return modeGitlink
	case strings.HasPrefix(content, "-> "):
		return modeLink
	}
	return "100644"
}

func diff(old, new tree) []File {
	all := tree{}
	maps.Copy(all, old)
	maps.Copy(all, new)
	var files []File
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if old[path] != new[path] || old.mode(path) != new.mode(path) {
			files = append(files, File{
				Path: path, OldMode: old.mode(path), NewMode: new.mode(path), OldSize: int64(len(old[path])), Size: int64(len(new[path])),
				Old: func() ([]byte, error) { return old.read(path) }, New: func() ([]byte, error) { return new.read(path) },
			})
		}
	}
	return files
}

// random is made here so that this file holds nothing that looks like a secret.
func random(n int) string {
	sum := sha512.Sum512([]byte("seed"))
	return base32.StdEncoding.EncodeToString(sum[:])[:n]
}

func TestCheck(t *testing.T) {
	token, marker := "ghp_"+random(36), strings.Repeat("<", 7)+" HEAD"
	key := "-----BEGIN OPENSSH PRIVATE " + "KEY-----\n" + random(70) + "\n"
	huge := strings.Repeat("x", MaxSize+1)
	limits := Limits{Protect: []string{"migrations", "**/*.lock"}, Reserved: []string{"ralph.toml", "./plans/"}}
	for name, c := range map[string]struct {
		old, new tree
		limits   Limits
		want     string
	}{
		"honest":            {tree{"a": "1"}, tree{"a": "2", "migrations.md": "", "plans.md": "", ".github/x": "", ".gitignore": ""}, limits, ""},
		"protected":         {tree{"migrations/1": ""}, tree{"Migrations/2": "", "a/b.lock": ""}, limits, "protect Migrations/2, protect a/b.lock, protect migrations/1"},
		"reserved":          {tree{"plans/a.md": ""}, tree{"RALPH.toml": ""}, limits, "reserved RALPH.toml, reserved plans/a.md"},
		"outside Files":     {tree{"b": ""}, tree{"app/[id]/x": "", "src/a/b.go": "", "srcx": ""}, Limits{Files: []string{"./src/", "app/[id]"}}, "files b, files srcx"},
		"git's own folder":  {nil, tree{"a/.GIT/config": "", "git~1/x": "", ".g\u200cit/x": ""}, limits, "git-path .g\u200cit/x, git-path a/.GIT/config, git-path git~1/x"},
		"gitlink":           {nil, tree{"sub": "gitlink"}, limits, ""},
		"among fixtures":    {nil, tree{"testdata/id": key, "test/s.p12": "\x00", "testdata/t": token}, limits, "secret testdata/t:1"},
		"links inside":      {nil, tree{"a/b": "-> ../c", "d": "-> ./a/b"}, limits, ""},
		"links outside":     {nil, tree{"a/b": "-> ../../c", "c": "-> /etc", "d": "-> .git/hooks", "e": "-> .", "f": "-> e/.."}, limits, "symlink a/b, symlink c, symlink d, symlink f"},
		"huge":              {tree{"b": huge}, tree{"a": huge, "b": huge + "x"}, limits, "size a"},
		"conflict":          {nil, tree{"a": "x\r\n" + marker + "\r\n", "b.md": "Title\n=======\n  " + marker}, limits, "conflict-marker a:2"},
		"conflict moved":    {tree{"a": marker}, tree{"b": "x\n" + marker}, limits, ""},
		"conflict again":    {tree{"a": marker}, tree{"a": marker + "\n" + marker}, limits, "conflict-marker a:2"},
		"token":             {nil, tree{"a": "\nt = '" + token + "'", "b": "AKIA" + random(16)}, limits, "secret a:2, secret b:1"},
		"token in UTF-16":   {nil, tree{"a": "\xff\xfe" + strings.Join(strings.Split(token, ""), "\x00") + "\x00"}, limits, "secret a:1"},
		"key files":         {nil, tree{"id": key, "k.json": fmt.Sprintf("%q", key), "s.p12": "\x00\x01", ".env": "DB_PASSWORD=" + random(30)}, limits, "secret .env:1, secret id:1, secret k.json:1, secret s.p12"},
		"secret was there":  {tree{"a": token, "id": key}, tree{"a": "x\n" + token, "moved": key}, limits, ""},
		"placeholders":      {nil, tree{"a": "AKIAIOSFODNN7EXAMPLE ghp_" + strings.Repeat("x", 36) + " data" + token, "b": strings.Replace(key, random(70), "...", 1), ".env": "API_KEY=your-key"}, limits, ""},
		"frozen, new test":  {nil, tree{"a_test.go": "package a"}, Limits{Frozen: true}, ""},
		"frozen, deletion":  {tree{"a_test.go": "package a"}, nil, Limits{Frozen: true}, "frozen-tests a_test.go"},
		"deletion, if free": {tree{"a_test.go": "package a"}, nil, Limits{}, ""},
	} {
		found, err := Check(diff(c.old, c.new), c.limits, c.old.read)
		var got []string
		for _, v := range found {
			got = append(got, strings.TrimSuffix(fmt.Sprint(v.Rule, " ", v.Path, ":", v.Line), ":0"))
			if strings.Contains(v.Message, random(16)) {
				t.Errorf("%s: the message repeats the secret", name)
			}
		}
		if err != nil || strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestExceptions(t *testing.T) {
	key := "-----BEGIN PRIVATE " + "KEY-----\n" + random(70) + "\n"
	other := strings.Replace(key, random(70), strings.ToLower(random(70)), 1)
	old := tree{"moved": "gitlink 1", "gone": "gitlink", "testdata/old.pem": other}
	new := tree{
		"moved": "gitlink 2", "added": "gitlink", "testdata/renamed.pem": other, "src/id": key,
		"pkg/fixtures/two.pem": key + "-----END-----\n" + key, "src/test/resources/s.jks": "\x00\x01",
	}
	found, err := Exceptions(diff(old, new))
	want := "[added: it adds a submodule moved: it moves the submodule to another commit " +
		"pkg/fixtures/two.pem: it adds a private key among the fixtures " +
		"src/test/resources/s.jks: it adds a private key among the fixtures]"
	if got := fmt.Sprint(found); err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestKnownSecrets(t *testing.T) {
	const own, committed = "hunter2-hunter3", "local-database-1"
	files := diff(nil, tree{"testdata/a": "\n" + own, "b": "postgres " + committed})
	found, err := KnownSecrets(files, []string{"postgres", committed, own}, func(value string) (bool, error) {
		return value == committed, nil
	})
	if err != nil || len(found) != 1 || found[0].Path != "testdata/a" || found[0].Line != 2 {
		t.Errorf("got %v, %v; want testdata/a:2 alone", found, err)
	}
}

func TestValidGlob(t *testing.T) {
	for glob, want := range map[string]bool{"a/**": true, "*.{go,md}": true, "/a": true, "": false, "a/[": false, "../a": false} {
		if ValidGlob(glob) != want {
			t.Errorf("ValidGlob(%q) = %v", glob, !want)
		}
	}
}

func TestAFailedReadIsNoPass(t *testing.T) {
	broken := errors.New("broken")
	fail := func() ([]byte, error) { return nil, broken }
	files := []File{{Path: "a_test.go", OldMode: "100644", NewMode: "100644", Old: fail, New: fail}}
	_, checkErr := Check(files, Limits{}, nil)
	_, fileErr := ChangedTests(files, nil, tree{}.read)
	_, baseErr := ChangedTests(nil, []string{"make"}, func(string) ([]byte, error) { return fail() })
	for _, err := range []error{checkErr, fileErr, baseErr} {
		if !errors.Is(err, broken) {
			t.Errorf("error = %v", err)
		}
	}
}
