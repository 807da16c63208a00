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
	"github.com/ralph/ralph/internal/proc"
)

// Folder is a checkout that untrusted code works in. ralph drives it through
// a git dir of its own, so that nothing configured inside the folder, or in
// the user's settings, is ever run. Its objects are the repository's.
type Folder struct {
	repo   *Repo
	dir    string
	gitDir string
}

// Folder prepares dir, with its private git dir, for use.
func (r *Repo) Folder(dir, gitDir string) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// The caller has the folder to itself, so a lock here is from a crash.
	if err := os.RemoveAll(filepath.Join(gitDir, "index.lock")); err != nil {
		return nil, err
	}
	err := writeGitDir(gitDir, map[string]string{
		"HEAD": "ref: refs/heads/none\n", "config": r.folderConfig(true), "info/exclude": r.excludes(), "info/attributes": "",
	})
	return &Folder{repo: r, dir: dir, gitDir: gitDir}, err
}

// folderConfig returns the config of a git dir that shares this repository's objects.
func (r *Repo) folderConfig(sharedLFS bool) string {
	config := "[core]\n\trepositoryformatversion = 0\n"
	if r.objectFormat != "sha1" {
		config = "[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = " + r.objectFormat + "\n"
	}
	// LFS is the one filter that is trusted. With any other, files stay as they are stored.
	if _, err := proc.LookPath("git-lfs", r.env); err == nil {
		config += "[filter \"lfs\"]\n\tprocess = git-lfs filter-process\n\trequired = true\n"
		if sharedLFS {
			config += fmt.Sprintf("[lfs]\n\tstorage = %s\n\tskipdownloaderrors = true\n\turl = file:///dev/null\n", quote(filepath.Join(r.CommonDir, "lfs")))
		}
	}
	return config
}

func quote(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value) + `"`
}

func writeGitDir(dir string, files map[string]string) error {
	for _, sub := range []string{"refs", "info", "objects/info"} {
		if err := os.MkdirAll(filepath.Join(dir, sub), 0o700); err != nil {
			return err
		}
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if old, err := os.ReadFile(path); err == nil && string(old) == content {
			continue // to overwrite a file costs a trip to the disk
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (f *Folder) do(ctx context.Context, c call) (string, error) {
	c.dir = f.dir
	c.env = append(c.env,
		"GIT_DIR="+f.gitDir, "GIT_WORK_TREE="+f.dir, "GIT_OBJECT_DIRECTORY="+filepath.Join(f.repo.CommonDir, "objects"),
		"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=0", "GIT_CONFIG_PARAMETERS=")
	return f.repo.do(ctx, c)
}

func (f *Folder) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := f.do(ctx, call{args: args})
	return records(out), err
}

// Reset makes the folder's tracked files those of tree.
func (f *Folder) Reset(ctx context.Context, tree oid.Tree) error {
	// To look takes a quarter of the time, and one tree goes through several gates.
	if f.indexHolds(tree) {
		if changed, err := f.list(ctx, "diff-files", "-z", "--name-only", "--ignore-submodules=dirty"); err == nil && len(changed) == 0 {
			return nil
		}
	}
	if err := f.repo.fetchMissing(ctx, tree); err != nil {
		return err
	}
	if _, err := f.do(ctx, call{args: []string{"read-tree", "-u", "--reset", string(tree)}}); err != nil {
		return err
	}
	f.noteIndex(tree)
	return nil
}

// Clean removes the files that are not tracked, except those at or below keep
// and, if keepIgnored is set, those that git ignores.
func (f *Folder) Clean(ctx context.Context, keep []string, keepIgnored bool) error {
	args := []string{"clean", "-ffdq"}
	if !keepIgnored {
		args = append(args, "-x")
	}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `)
	for _, path := range keep {
		args = append(args, "--exclude=/"+literal.Replace(path))
	}
	_, err := f.do(ctx, call{args: args})
	return err
}

// Untracked lists what is in the folder and not in its tree, ignored or not.
// A folder with nothing tracked in it is one entry.
func (f *Folder) Untracked(ctx context.Context) ([]string, error) {
	paths, err := f.list(ctx, "ls-files", "-z", "--others", "--directory")
	for i := range paths {
		paths[i] = strings.TrimSuffix(paths[i], "/")
	}
	return paths, err
}

// Staged lists the paths in the index of the folder's own .git.
func (f *Folder) Staged(ctx context.Context) ([]string, error) {
	out, err := f.do(ctx, call{args: []string{"ls-files", "-z"}, env: []string{"GIT_INDEX_FILE=" + filepath.Join(f.dir, ".git", "index")}})
	return records(out), err
}

// Clone gives the folder a new .git for its occupant: a clone that borrows the
// repository's objects, has no remote, and stands at head, on branch if one is
// given, with the folder's tree staged. What an earlier occupant configured is gone.
func (f *Folder) Clone(branch string, head oid.Commit, refs []Ref, user Identity) error {
	dotGit := filepath.Join(f.dir, ".git")
	if err := os.RemoveAll(dotGit); err != nil {
		return err
	}
	var packed strings.Builder
	for _, ref := range refs {
		if ref.Name != BranchRef(branch) {
			fmt.Fprintf(&packed, "%s %s\n", ref.Commit, ref.Name)
		}
	}
	current := string(head)
	if branch != "" {
		current = "ref: " + BranchRef(branch)
		fmt.Fprintf(&packed, "%s %s\n", head, BranchRef(branch))
	}
	files := map[string]string{
		"HEAD": current + "\n", "packed-refs": packed.String(), "info/exclude": f.repo.excludes(),
		"objects/info/alternates": filepath.Join(f.repo.CommonDir, "objects") + "\n",
		"config": f.repo.folderConfig(false) + fmt.Sprintf(
			"[user]\n\tname = %s\n\temail = %s\n[commit]\n\tgpgsign = false\n[tag]\n\tgpgsign = false\n[gc]\n\tauto = 0\n",
			quote(user.Name), quote(user.Email)),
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
	info, err := os.Stat(filepath.Join(f.gitDir, "index"))
	if err != nil {
		return err
	}
	return os.Chtimes(filepath.Join(dotGit, "index"), info.ModTime(), info.ModTime())
}

// HookCommand returns the command that runs one hook of the folder hooks, as
// `git commit` would, and succeeds if there is no such hook.
func HookCommand(hooks, name string, args ...string) []string {
	return append([]string{"git", "-c", "core.hooksPath=" + hooks, "hook", "run", "--ignore-missing", name, "--"}, args...)
}
