package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ralph/ralph/internal/disk"
	"github.com/ralph/ralph/internal/git"
	"github.com/ralph/ralph/internal/oid"
	"github.com/ralph/ralph/internal/text"
)

// Workspace is one clone, with the folders that its occupant may write.
type Workspace struct {
	Dir     string
	Scratch string // for files that go with a prompt; empty at first
	Temp    string // empty at first; its path is short enough to hold a socket
	Cache   string // lasts, and is shared by the workspaces of one kind
	// Lock is held by every process in the workspace, so that it is not handed
	// out again while one lives.
	Lock *os.File

	pool   *Pool
	kind   Kind
	slot   string
	memory memory
}

func (p *Pool) open(kind Kind, slot string, lock *os.File) (*Workspace, error) {
	w := &Workspace{
		Dir: filepath.Join(slot, "repo"), Scratch: filepath.Join(slot, "scratch"),
		Temp:  filepath.Join(p.Temp, "ralph-"+text.Digest(slot)[:10]),
		Cache: filepath.Join(p.Dir, "caches", string(kind)), Lock: lock,
		pool: p, kind: kind, slot: slot, memory: recall(slot),
	}
	// Mkdir fails on a folder that another user has put under the name.
	err := errors.Join(disk.RemoveAll(w.Scratch), disk.RemoveAll(w.Temp),
		os.MkdirAll(w.Dir, 0o700), os.Mkdir(w.Scratch, 0o700), os.Mkdir(w.Temp, 0o700), os.MkdirAll(w.Cache, 0o700))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("prepare a workspace: %w", err), lock.Close())
	}
	return w, nil
}

// Release hands the workspace back.
func (w *Workspace) Release() {
	_ = disk.RemoveAll(w.Temp) // the next use tries again
	_ = w.Lock.Close()
}

// Claim keeps the workspace from being handed out, even after a crash, until
// it is claimed for nil.
func (w *Workspace) Claim(c *Claim) error {
	w.memory.Claim = c
	return w.remember()
}

// Claimed returns the claim on the workspace.
func (w *Workspace) Claimed() *Claim { return w.memory.Claim }

func (w *Workspace) gitDir(path string) string {
	if path == "" {
		return filepath.Join(w.slot, "git", "top")
	}
	return filepath.Join(w.slot, "git", text.Digest(path)[:16])
}

// intact reports whether the folder and ralph's index of it are still there.
func (w *Workspace) intact() bool {
	_, err := os.Stat(filepath.Join(w.gitDir(""), "index"))
	entries, _ := os.ReadDir(w.Dir)
	return err == nil && len(entries) > 0
}

// Checkout makes the workspace hold tree, in a fresh clone that stands at
// head. What the set-up made stays; in a worker's, so do ignored files, which
// keep its builds warm.
func (w *Workspace) Checkout(ctx context.Context, head oid.Commit, tree oid.Tree) error {
	err := w.checkout(ctx, head, tree)
	if err != nil && ctx.Err() == nil {
		// The last occupant may have left what git cannot remove.
		if err = w.wipe(); err == nil {
			err = w.checkout(ctx, head, tree)
		}
	}
	if err != nil {
		return fmt.Errorf("check out a workspace: %w", err)
	}
	return nil
}

func (w *Workspace) wipe() error {
	w.memory = memory{}
	return errors.Join(w.remember(), disk.RemoveAll(w.Dir), disk.RemoveAll(filepath.Join(w.slot, "git")))
}

func (w *Workspace) checkout(ctx context.Context, head oid.Commit, tree oid.Tree) error {
	p := w.pool
	folder, err := p.Repo.Folder(w.Dir, w.gitDir(""))
	if err != nil {
		return err
	}
	if err := w.renew(ctx, folder, tree, w.memory.Kept, func() error { return folder.Clone(p.Branch, head, p.Refs, p.User) }); err != nil {
		return err
	}
	err = w.submodules(ctx, p.Repo, tree, "", func(_ string, sub *git.Folder, at oid.Rev) error {
		return w.renew(ctx, sub, at.Tree, nil, func() error { return sub.Clone("", at.Commit, nil, p.User) })
	})
	if err != nil || w.kind == Review {
		return err
	}
	for _, path := range p.Copy {
		if err := w.Lay(filepath.Join(p.Repo.Root, path), path); err != nil {
			return err
		}
	}
	return nil
}

// renew makes a folder hold tree and what it is to keep, and has clone give it a new .git meanwhile.
func (w *Workspace) renew(ctx context.Context, folder *git.Folder, tree oid.Tree, keep []string, clone func() error) error {
	if err := folder.Reset(ctx, tree); err != nil {
		return err
	}
	var cloning errgroup.Group
	cloning.Go(clone)
	cloning.Go(func() error { return folder.RemovePlanted(ctx, tree) })
	return cmp.Or(folder.Clean(ctx, keep, w.kind == Work), cloning.Wait())
}

// submodules visits each submodule of tree that the user has initialised, at any depth.
func (w *Workspace) submodules(ctx context.Context, repo *git.Repo, tree oid.Tree, prefix string, visit func(string, *git.Folder, oid.Rev) error) error {
	return repo.Submodules(ctx, tree, func(link git.Entry, sub *git.Repo, at oid.Rev) error {
		path := prefix + link.Path
		if sub == nil || !w.isFolder(path) {
			return nil
		}
		folder, err := sub.Folder(filepath.Join(w.Dir, path), w.gitDir(path))
		if err == nil {
			err = visit(path, folder, at)
		}
		if err != nil {
			return err
		}
		return w.submodules(ctx, sub, at.Tree, path+"/", visit)
	})
}

// isFolder reports whether path is a folder that is not reached through a link.
func (w *Workspace) isFolder(path string) bool {
	for ; path != "."; path = filepath.Dir(path) {
		if info, err := os.Lstat(filepath.Join(w.Dir, path)); err != nil || !info.IsDir() {
			return false
		}
	}
	return true
}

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
func (w *Workspace) Snapshot(ctx context.Context) (Snapshot, error) {
	left := slices.Concat(w.pool.Copy, w.memory.Made)
	s, err := w.snapshot(ctx, func(path string) bool {
		return !slices.ContainsFunc(left, func(dir string) bool { return Within(path, dir) })
	})
	if err != nil {
		return s, err
	}
	return s, w.submodules(ctx, w.pool.Repo, s.Tree, "", func(path string, sub *git.Folder, at oid.Rev) error {
		tree, _, err := sub.Snapshot(ctx, func(string) bool { return false })
		if tree != at.Tree {
			s.Submodules = append(s.Submodules, path)
		}
		return err
	})
}

// Holds reports whether the tracked files are still the tree that was checked out.
func (w *Workspace) Holds(ctx context.Context, tree oid.Tree) (bool, error) {
	folder, err := w.pool.Repo.Folder(w.Dir, w.gitDir(""))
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
	folder, err := w.pool.Repo.Folder(w.Dir, w.gitDir(""))
	if err != nil {
		return "", err
	}
	var staged map[string]bool
	s, err := w.snapshot(ctx, func(path string) bool {
		if staged == nil {
			staged = map[string]bool{}
			paths, _ := folder.Staged(ctx) // an index that cannot be read adds no file
			for _, p := range paths {
				staged[p] = true
			}
		}
		return staged[path] && !slices.ContainsFunc(w.pool.Copy, func(dir string) bool { return Within(path, dir) })
	})
	return s.Tree, err
}

func (w *Workspace) snapshot(ctx context.Context, wanted func(string) bool) (s Snapshot, err error) {
	if _, err := os.Stat(filepath.Join(w.gitDir(""), "index")); err != nil || !w.exists() {
		return s, fmt.Errorf("the workspace %s was removed while it was in use; run the same command again", w.Dir)
	}
	folder, err := w.pool.Repo.Folder(w.Dir, w.gitDir(""))
	if err == nil {
		s.Tree, s.Nested, err = folder.Snapshot(ctx, wanted)
	}
	// A worker's files are in no other place, and no later try would fare better.
	if _, refused := errors.AsType[*git.Error](err); refused && w.memory.Claim != nil && disk.NeedRoom(w.Dir, w.pool.Repo.CommonDir) == nil {
		if err = folder.Salvage(ctx, w.memory.Claim.Parent.Tree); err == nil {
			s.Tree, s.Nested, err = folder.Snapshot(ctx, wanted)
		}
	}
	if err != nil {
		return s, fmt.Errorf("take a snapshot of %s: %w", w.Dir, err)
	}
	return s, nil
}

func (w *Workspace) exists() bool {
	info, err := os.Lstat(w.Dir)
	return err == nil && info.IsDir()
}

// Within reports whether a slash-separated path is dir or lies below it.
func Within(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }
