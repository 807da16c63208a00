package workspace

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/disk"
	"github.com/ralph/ralph/internal/git"
	"github.com/ralph/ralph/internal/oid"
	"github.com/ralph/ralph/internal/text"
)

// lockFile matches the names of the files that decide what a set-up installs.
var lockFile = regexp.MustCompile(`^(.*\.lockb?|.*[-.]lock\.(json|ya?ml)|.*\.lockfile|npm-shrinkwrap\.json|package\.json|pnpm-workspace\.yaml|` +
	`\.npmrc|\.yarnrc(\.yml)?|go\.(mod|sum|work)|requirements.*\.txt|pyproject\.toml|setup\.(py|cfg)|Cargo\.toml|Gemfile|pom\.xml)$`)

// Prepare is Checkout followed, where the workspace has not had it for this
// tree's lock files, by the set-up, which run carries out. One that failed is
// tried again the next time.
func (w *Workspace) Prepare(ctx context.Context, head oid.Commit, tree oid.Tree, setup string, run func() (ok bool, err error)) error {
	key, err := w.setupKey(ctx, tree, setup)
	if err != nil {
		return err
	}
	if key != w.memory.SetupFor {
		w.memory = memory{}
		if err := w.remember(); err != nil {
			return err
		}
	}
	if err := w.Checkout(ctx, head, tree); err != nil {
		return err
	}
	if key == w.memory.SetupFor && w.keptAll() {
		return nil
	}
	ok, err := run()
	if err != nil {
		return err
	}
	folder, err := w.pool.Repo.Folder(w.Dir, w.gitDir(""))
	if err != nil {
		return err
	}
	kept, err := folder.Untracked(ctx)
	if err != nil {
		return err
	}
	w.memory = memory{Kept: kept, Made: slices.DeleteFunc(slices.Clone(kept), func(p string) bool {
		entries, err := os.ReadDir(filepath.Join(w.Dir, p))
		return err == nil && len(entries) == 0
	})}
	if w.memory.SetupFor = "failed"; ok {
		w.memory.SetupFor = key
	}
	if err := w.remember(); err != nil {
		return err
	}
	return w.Checkout(ctx, head, tree) // undoes what the set-up did to tracked files
}

func (w *Workspace) keptAll() bool {
	return !slices.ContainsFunc(w.memory.Made, func(p string) bool {
		_, err := os.Lstat(filepath.Join(w.Dir, p))
		return err != nil
	})
}

// setupKey identifies a set-up by its command, the lock files, and any file that it names.
func (w *Workspace) setupKey(ctx context.Context, tree oid.Tree, setup string) (string, error) {
	if setup == "" {
		return "", nil
	}
	entries, err := w.pool.Repo.List(ctx, tree)
	words := strings.Fields(strings.NewReplacer(`"`, " ", "'", " ", ";", " ", "./", "").Replace(setup))
	entries = slices.DeleteFunc(entries, func(e git.Entry) bool {
		return !lockFile.MatchString(path.Base(e.Path)) && !slices.Contains(words, e.Path)
	})
	return text.Digest(setup, entries, w.pool.Copy), err
}

// Lay copies a file, or the contents of a folder, to a path in the workspace.
// It replaces what is in the way, and never writes through a link.
func (w *Workspace) Lay(from, to string) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	return filepath.WalkDir(from, func(source string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir(), entry.Name() == ".git":
			return nil
		}
		rel := filepath.Join(to, strings.TrimPrefix(source, from))
		target, err := w.clear(rel)
		if err != nil {
			return err
		}
		// A link within the workspace stays one, as those in node_modules have to.
		if link, err := os.Readlink(source); err == nil && !filepath.IsAbs(link) && filepath.IsLocal(filepath.Join(".", filepath.Dir(rel), link)) {
			return os.Symlink(link, target)
		}
		return copyFile(source, target)
	})
}

// copyFile copies a regular file, and passes over anything else, such as a socket or a link to nowhere.
func copyFile(source, target string) error {
	info, err := os.Stat(source)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// clear makes room for a file at a path in the workspace, and returns its full name.
func (w *Workspace) clear(rel string) (string, error) {
	full := w.Dir
	parts := strings.Split(strings.TrimPrefix(filepath.ToSlash(rel), "/"), "/")
	for _, dir := range parts[:len(parts)-1] {
		full = filepath.Join(full, dir)
		if info, err := os.Lstat(full); err == nil && info.IsDir() {
			continue
		}
		if err := os.RemoveAll(full); err != nil {
			return "", err
		}
		if err := os.Mkdir(full, 0o700); err != nil {
			return "", err
		}
	}
	full = filepath.Join(full, parts[len(parts)-1])
	return full, disk.RemoveAll(full)
}
