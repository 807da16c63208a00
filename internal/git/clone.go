package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ralph/ralph/internal/oid"
)

// Clone is the .git that a Folder's occupant gets. It borrows the repository's
// objects, has no remote, and has the folder's tree staged.
type Clone struct {
	Head   oid.Commit
	Branch string // "" detaches HEAD
	Refs   []Ref
	User   Identity
}

// clone replaces the folder's .git, and with it all that an earlier occupant configured.
func (f *Folder) clone(c Clone) error {
	dotGit := filepath.Join(f.dir, ".git")
	if err := os.RemoveAll(dotGit); err != nil {
		return err
	}
	var packed strings.Builder
	for _, ref := range c.Refs {
		if ref.Name != BranchRef(c.Branch) {
			fmt.Fprintf(&packed, "%s %s\n", ref.Commit, ref.Name)
		}
	}
	current := string(c.Head)
	if c.Branch != "" {
		current = "ref: " + BranchRef(c.Branch)
		fmt.Fprintf(&packed, "%s %s\n", c.Head, BranchRef(c.Branch))
	}
	files := map[string]string{
		"HEAD": current + "\n", "packed-refs": packed.String(), "info/exclude": f.repo.excludes(),
		"objects/info/alternates": filepath.Join(f.repo.CommonDir, "objects") + "\n",
		"config": f.repo.folderConfig(false) + fmt.Sprintf(
			"[user]\n\tname = %s\n\temail = %s\n[commit]\n\tgpgsign = false\n[tag]\n\tgpgsign = false\n[gc]\n\tauto = 0\n",
			quote(c.User.Name), quote(c.User.Email)),
	}
	for name, from := range map[string]string{"index": f.gitDir, "shallow": f.repo.CommonDir} {
		data, err := os.ReadFile(filepath.Join(from, name))
		if err == nil {
			files[name] = string(data)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := writeGitDir(dotGit, files); err != nil {
		return err
	}
	// Git trusts the times in an index only up to the index's own time.
	info, err := os.Stat(f.index())
	if err != nil {
		return err
	}
	return os.Chtimes(filepath.Join(dotGit, "index"), info.ModTime(), info.ModTime())
}

// Staged lists the paths in the index of the folder's own .git.
func (f *Folder) Staged(ctx context.Context) ([]string, error) {
	out, err := f.do(ctx, call{args: []string{"ls-files", "-z"}, env: []string{"GIT_INDEX_FILE=" + filepath.Join(f.dir, ".git", "index")}})
	return records(out), err
}

// Touched reports whether a tracked file, or the index of the folder's own
// .git, may have changed since Reset.
func (f *Folder) Touched(ctx context.Context) (bool, error) {
	changed, err := f.list(ctx, "diff-files", "-z", "--name-only", "--ignore-submodules=all")
	ours, oursErr := os.Stat(f.index())
	theirs, theirsErr := os.Lstat(filepath.Join(f.dir, ".git", "index"))
	return len(changed) > 0 || oursErr != nil || theirsErr != nil || !ours.ModTime().Equal(theirs.ModTime()) || ours.Size() != theirs.Size(), err
}
