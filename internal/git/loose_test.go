package git

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestObjectsAreAsGitWouldWriteThem(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		t.Run(format, func(t *testing.T) {
			setup := scratchRepo(t)
			dir := t.TempDir()
			if _, err := setup.run(t.Context(), "init", "--object-format="+format, "--shared=0660", dir); err != nil {
				t.Fatal(err)
			}
			r, err := Open(t.Context(), dir, setup.env)
			if err != nil {
				t.Fatal(err)
			}
			defer r.Close()
			modes := func(hash string) (folder, file fs.FileMode) {
				path := filepath.Join(r.CommonDir, "objects", hash[:2], hash[2:])
				outer, _ := os.Stat(filepath.Dir(path))
				inner, err := os.Stat(path)
				if err != nil {
					t.Fatal(err)
				}
				return outer.Mode(), inner.Mode()
			}
			theirs, _ := r.do(t.Context(), call{args: []string{"hash-object", "-w", "--stdin"}, stdin: strings.NewReader("by git")})
			wantFolder, wantFile := modes(theirs)
			for _, content := range []string{"", "by ralph\x00\r\n", strings.Repeat("large ", 1<<18)} {
				hash, err := r.WriteBlob(t.Context(), []byte(content))
				want, _ := r.do(t.Context(), call{args: []string{"hash-object", "--stdin"}, stdin: strings.NewReader(content)})
				if stored, _ := r.ReadBlob(want); err != nil || hash != want || string(stored) != content {
					t.Fatalf("stored %.20q as %s, %v; git reads %.20q at %s", content, hash, err, stored, want)
				}
				if folder, file := modes(hash); folder != wantFolder || file != wantFile {
					t.Errorf("the modes are %v and %v, and git's are %v and %v", folder, file, wantFolder, wantFile)
				}
			}
		})
	}
}
