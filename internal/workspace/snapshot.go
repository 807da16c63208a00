package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/ralph/ralph/internal/disk"
	"github.com/ralph/ralph/internal/git"
	"github.com/ralph/ralph/internal/oid"
)

// Snapshot is a workspace's files as a tree, with what could not be taken as it was.
type Snapshot struct {
	Tree oid.Tree
	// Nested lists new repositories, whose files were taken as ordinary ones.
	Nested []string
	// Submodules lists those with changes, which the tree cannot hold.
	Submodules []string
}

// Snapshot stores all of the workspace's files that git does not ignore,
// except those that were copied in or that the set-up made.
func (w *Workspace) Snapshot(ctx context.Context) (s Snapshot, err error) {
	folder, err := w.usedFolder()
	if err != nil {
		return s, err
	}
	left := slices.Concat(w.pool.Copy, w.memory.Made)
	wanted := func(path string) bool { return !withinAny(path, left) }
	s.Tree, s.Nested, err = folder.Snapshot(ctx, wanted)
	// A worker's files are in no other place, and no later try would fare better.
	if _, refused := errors.AsType[*git.Error](err); refused && w.memory.Claim != nil && disk.NeedRoom(w.Dir, w.pool.Repo.CommonDir) == nil {
		if err = folder.Salvage(ctx, w.memory.Claim.Parent.Tree); err == nil {
			s.Tree, s.Nested, err = folder.Snapshot(ctx, wanted)
		}
	}
	if err != nil {
		return s, fmt.Errorf("take a snapshot of %s: %w", w.Dir, err)
	}
	err = w.submodules(ctx, w.pool.Repo, s.Tree, "", func(path string, sub *git.Folder, at oid.Rev) error {
		if sub == nil {
			return nil
		}
		tree, _, err := sub.Snapshot(ctx, func(string) bool { return false })
		if tree != at.Tree {
			s.Submodules = append(s.Submodules, path)
		}
		return err
	})
	return s, err
}

// Holds reports whether the tracked files are still the tree that was checked out.
func (w *Workspace) Holds(ctx context.Context, tree oid.Tree) (bool, error) {
	folder, err := w.folder()
	if err != nil {
		return false, err
	}
	if touched, err := folder.Touched(ctx); err != nil || !touched {
		return !touched, err
	}
	left, err := w.SnapshotTracked(ctx)
	return left == tree, err
}

// SnapshotTracked stores the files that the workspace's own git tracks, as they are now.
func (w *Workspace) SnapshotTracked(ctx context.Context) (oid.Tree, error) {
	folder, err := w.usedFolder()
	if err != nil {
		return "", err
	}
	var staged map[string]bool
	tree, err := folder.Peek(ctx, func(path string) bool {
		if staged == nil {
			staged = map[string]bool{}
			paths, _ := folder.Staged(ctx) // an index that cannot be read adds no file
			for _, p := range paths {
				staged[p] = true
			}
		}
		return staged[path] && !withinAny(path, w.pool.Copy)
	})
	if err != nil {
		return "", fmt.Errorf("take a snapshot of %s: %w", w.Dir, err)
	}
	return tree, nil
}

// usedFolder returns the folder of a workspace that has had an occupant.
func (w *Workspace) usedFolder() (*git.Folder, error) {
	_, noIndex := os.Stat(filepath.Join(w.gitDir(""), "index"))
	if info, err := os.Lstat(w.Dir); noIndex != nil || err != nil || !info.IsDir() {
		return nil, fmt.Errorf("the workspace %s was removed while it was in use; run the same command again", w.Dir)
	}
	return w.folder()
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
}
