package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/detect"
	"github.com/ralph/ralph/internal/git"
	"github.com/ralph/ralph/internal/oid"
	"github.com/ralph/ralph/internal/text"
)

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
	kept, err := w.untracked(ctx, tree)
	if err != nil {
		return err
	}
	w.memory = memory{Kept: kept, Made: slices.DeleteFunc(slices.Clone(kept), func(p string) bool { return isEmpty(filepath.Join(w.Dir, p)) })}
	if w.memory.SetupFor = "failed"; ok {
		w.memory.SetupFor = key
	}
	if err := w.remember(); err != nil {
		return err
	}
	return w.Checkout(ctx, head, tree) // undoes what the set-up did to tracked files
}

// untracked lists what the workspace holds beyond tree.
func (w *Workspace) untracked(ctx context.Context, tree oid.Tree) ([]string, error) {
	folder, err := w.folder()
	if err != nil {
		return nil, err
	}
	paths, err := folder.Untracked(ctx)
	if err != nil {
		return nil, err
	}
	err = w.submodules(ctx, tree, func(m git.Submodule) error {
		if m.Repo == nil && !isEmpty(filepath.Join(w.Dir, m.Path)) {
			paths = append(paths, m.Path)
		}
		return nil
	})
	return paths, err
}

func (w *Workspace) keptAll() bool {
	return !slices.ContainsFunc(w.memory.Made, func(p string) bool {
		_, err := os.Lstat(filepath.Join(w.Dir, p))
		return err != nil
	})
}

// setupKey identifies a set-up by its command, the lock files, the submodules, and any file that it names.
func (w *Workspace) setupKey(ctx context.Context, tree oid.Tree, setup string) (string, error) {
	if setup == "" {
		return "", nil
	}
	entries, err := w.pool.Repo.List(ctx, tree)
	words := strings.Fields(strings.NewReplacer(`"`, " ", "'", " ", ";", " ", "./", "").Replace(setup))
	entries = slices.DeleteFunc(entries, func(e git.Entry) bool {
		return e.Mode != git.Gitlink && !detect.DecidesSetup(e.Path) && !slices.Contains(words, e.Path)
	})
	return text.Digest(setup, entries, w.pool.Copy), err
}
