package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/oid"
)

// Snapshot stores the folder's files as a tree: the tracked ones, and each new
// one that git does not ignore and that wanted accepts. A repository made
// inside the folder is stored as ordinary files, and named in nested.
func (f *Folder) Snapshot(ctx context.Context, wanted func(path string) bool) (tree oid.Tree, nested []string, err error) {
	changed, err := f.list(ctx, "diff-files", "-z", "--name-only", "--ignore-submodules=all")
	if err == nil && slices.Contains(changed, ".gitmodules") {
		var removed []string
		removed, err = f.removedSubmodules(ctx)
		changed = append(changed, removed...)
	}
	if err == nil {
		err = f.stage(ctx, changed)
	}
	for again := true; again && err == nil; {
		var added []string
		added, err = f.list(ctx, "ls-files", "-z", "--others", "--exclude-standard")
		again = false
		added = slices.DeleteFunc(added, func(p string) bool {
			dir, isRepo := strings.CutSuffix(p, "/")
			if isRepo && wanted(dir) {
				again, nested = true, append(nested, dir)
				err = errors.Join(err, os.RemoveAll(filepath.Join(f.dir, dir, ".git")))
			}
			return isRepo || !wanted(p)
		})
		if err == nil {
			err = f.stage(ctx, added)
		}
	}
	if err != nil {
		return "", nil, err
	}
	out, err := f.do(ctx, call{args: []string{"write-tree"}})
	return oid.Tree(out), nested, err
}

// Salvage readies for another Snapshot a folder of which one has failed. It
// makes the index anew from tree, as a power cut can damage it, and has files
// stored as they are, even if the folder's attributes misstate their encoding.
func (f *Folder) Salvage(ctx context.Context, tree oid.Tree) error {
	err := errors.Join(os.RemoveAll(filepath.Join(f.gitDir, "index")),
		writeGitDir(f.gitDir, map[string]string{"info/attributes": "* !working-tree-encoding\n"}))
	if err == nil {
		_, err = f.do(ctx, call{args: []string{"read-tree", string(tree)}})
	}
	return err
}

// removedSubmodules lists those whose folder is gone, or now holds ordinary files.
func (f *Folder) removedSubmodules(ctx context.Context) (paths []string, err error) {
	entries, err := f.list(ctx, "ls-files", "-z", "--stage")
	for _, entry := range entries {
		if meta, p, _ := strings.Cut(entry, "\t"); strings.HasPrefix(meta, Gitlink) {
			files, gone := os.ReadDir(filepath.Join(f.dir, p))
			if gone != nil || len(files) > 0 && !slices.ContainsFunc(files, func(e fs.DirEntry) bool { return e.Name() == ".git" }) {
				paths = append(paths, p)
			}
		}
	}
	return paths, err
}

// stage brings the index up to date for paths. It avoids `git add`, which
// would run the filters of a nested repository.
func (f *Folder) stage(ctx context.Context, paths []string) error {
	var present, gone []string
	for _, p := range paths {
		if f.storable(p) {
			present = append(present, p)
		} else {
			gone = append(gone, p)
		}
	}
	for i, paths := range [][]string{gone, present} {
		if len(paths) == 0 {
			continue
		}
		args := []string{"update-index", "-z", "--replace", []string{"--force-remove", "--add"}[i], "--stdin"}
		if _, err := f.do(ctx, call{args: args, stdin: joinRecords(paths)}); err != nil {
			return err
		}
	}
	return nil
}

// storable reports whether p is a file or link that is not reached through a
// link, and makes sure that it can be read.
func (f *Folder) storable(p string) bool {
	for dir := path.Dir(p); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(f.dir, dir)); err != nil || !info.IsDir() {
			return false
		}
	}
	full := filepath.Join(f.dir, p)
	info, err := os.Lstat(full)
	if err != nil {
		return false
	}
	if info.Mode().IsRegular() && info.Mode()&0o400 == 0 {
		_ = os.Chmod(full, info.Mode()|0o400) // if this fails, git names the file
	}
	return info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0
}

// Touched reports whether a tracked file, or the index of the folder's own
// .git, may have changed since Clone.
func (f *Folder) Touched(ctx context.Context) (bool, error) {
	changed, err := f.list(ctx, "diff-files", "-z", "--name-only", "--ignore-submodules=all")
	ours, oursErr := os.Stat(filepath.Join(f.gitDir, "index"))
	theirs, theirsErr := os.Lstat(filepath.Join(f.dir, ".git", "index"))
	return len(changed) > 0 || oursErr != nil || theirsErr != nil || !ours.ModTime().Equal(theirs.ModTime()) || ours.Size() != theirs.Size(), err
}
