package git

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ralph/ralph/internal/oid"
)

// Snapshot stores the folder's files as a tree: the tracked ones, and each new
// one that git does not ignore and that wanted accepts. A repository made
// inside the folder is stored as ordinary files, and named in nested.
func (f *Folder) Snapshot(ctx context.Context, wanted func(path string) bool) (tree oid.Tree, nested []string, err error) {
	var changed, added []string
	others := func() (err error) {
		added, err = f.list(ctx, "ls-files", "-z", "--others", "--exclude-standard")
		return err
	}
	var scans errgroup.Group
	scans.Go(others)
	changed, err = f.list(ctx, "diff-files", "-z", "--name-only", "--ignore-submodules=all")
	if err = cmp.Or(err, scans.Wait()); err == nil && slices.Contains(changed, ".gitmodules") {
		var removed []string
		removed, err = f.removedSubmodules(ctx)
		changed = append(changed, removed...)
	}
	gone := slices.DeleteFunc(slices.Clone(changed), f.storable)
	// What has left the index may have hidden new files.
	if err == nil && len(gone) > 0 {
		err = cmp.Or(f.stage(ctx, "--force-remove", gone), others())
	}
	for err == nil {
		before := len(nested)
		for _, p := range added {
			if dir, isRepo := strings.CutSuffix(p, "/"); isRepo && wanted(dir) {
				nested, err = append(nested, dir), errors.Join(err, os.RemoveAll(filepath.Join(f.dir, dir, ".git")))
			}
		}
		if err != nil || len(nested) == before {
			break
		}
		err = others()
	}
	if err != nil {
		return "", nil, err
	}
	added = slices.DeleteFunc(added, func(p string) bool { return strings.HasSuffix(p, "/") || !wanted(p) })
	old, err := f.respelled(ctx, added)
	if err != nil {
		return "", nil, err
	}
	present := slices.DeleteFunc(append(changed, added...), func(p string) bool { return !f.storable(p) || slices.Contains(old, p) })
	if err := cmp.Or(f.stage(ctx, "--force-remove", old), f.stage(ctx, "--add", present)); err != nil {
		return "", nil, err
	}
	tree, err = f.writeTree(ctx, present)
	return tree, nested, err
}

// respelled lists the tracked paths that were renamed to an added one in case
// alone. Where the disk ignores case, as a Mac's does, they seem to be there still.
func (f *Folder) respelled(ctx context.Context, added []string) ([]string, error) {
	if _, err := os.Lstat(filepath.Join(f.gitDir, "head")); err != nil || len(added) == 0 {
		return nil, nil // HEAD is not to be had by that name, so case counts here
	}
	folded := map[string]bool{}
	for _, p := range added {
		folded[strings.ToLower(p)] = true
	}
	tracked, err := f.list(ctx, "ls-files", "-z")
	return slices.DeleteFunc(tracked, func(p string) bool { return !folded[strings.ToLower(p)] }), err
}

// Peek is a Snapshot after which Reset still knows which files were edited. It
// could not tell by their contents, where git stores an edit as no change.
func (f *Folder) Peek(ctx context.Context, wanted func(path string) bool) (oid.Tree, error) {
	before := f.index() + ".before"
	// Git replaces an index and never edits it, so a link keeps it, with its time.
	if os.RemoveAll(before) == nil && os.Link(f.index(), before) == nil {
		defer func() { _ = os.Rename(before, f.index()) }() // the new one is sound too
	}
	tree, _, err := f.Snapshot(ctx, wanted)
	return tree, err
}

// syncing returns how git is to put the objects for paths on the disk. To do
// it for all at once takes a folder of its own, which a few do not repay.
func syncing(paths []string) []string {
	if len(paths) < 8 {
		return []string{"-c", "core.fsyncMethod=fsync"}
	}
	return nil
}

// Salvage readies for another Snapshot a folder of which one has failed. It
// makes the index anew from tree, as a power cut can damage it, and has files
// stored as they are, even if the folder's attributes misstate their encoding.
func (f *Folder) Salvage(ctx context.Context, tree oid.Tree) error {
	err := errors.Join(os.RemoveAll(f.index()),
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

// stage adds paths to the index or removes them, as how says. It avoids `git
// add`, which would run the filters of a nested repository.
func (f *Folder) stage(ctx context.Context, how string, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := f.do(ctx, call{args: append(syncing(paths), "update-index", "-z", "--replace", how, "--stdin"), stdin: joinRecords(paths)})
	return err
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
