package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ralph/ralph/internal/disk"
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
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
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
	defer time.AfterFunc(stuckAfter, f.unblock).Stop()
	// Git passes over a folder that it may not enter, often with only a warning.
	var said string
	c.said = &said
	out, err := f.repo.do(ctx, c)
	if c.stdin == nil && strings.Contains(said, "Permission denied") {
		disk.OpenUp(f.dir)
		return f.repo.do(ctx, c)
	}
	return out, err
}

func (f *Folder) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := f.do(ctx, call{args: args})
	return records(out), err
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

// Ignored lists what git ignores in the folder. An ignored folder is one entry, which ends in a slash.
func (f *Folder) Ignored(ctx context.Context) ([]string, error) {
	return f.list(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
}
