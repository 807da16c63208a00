package sandbox

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// seed places each wanted file of the user's folder from below to.
func (c caches) seed(from, to string, place func(from, to string) error, want func(rel string) bool) error {
	c.prune(to)
	return fs.WalkDir(os.DirFS(from), ".", func(rel string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !want(rel) {
			return nil // what cannot be read is downloaded instead
		}
		return place(filepath.Join(from, rel), filepath.Join(to, rel))
	})
}

// share places what a pattern matches in the user's folder from below to, and
// removes the links to what the user has since deleted.
func (c caches) share(from, to, pattern string, place func(from, to string) error) error {
	ours, _ := fs.Glob(c.root.FS(), to+"/"+pattern)
	for _, name := range ours {
		if !exists(filepath.Join(c.root.Name(), name)) {
			_ = c.root.Remove(name) // another call may be quicker
		}
	}
	theirs, _ := fs.Glob(os.DirFS(from), pattern)
	var errs []error
	for _, rel := range theirs {
		errs = append(errs, place(filepath.Join(from, rel), filepath.Join(to, rel)))
	}
	return errors.Join(errs...)
}

// prune removes the links to files that the user has since deleted, which
// would stand in the way of downloading them again.
func (c caches) prune(dir string) {
	_ = fs.WalkDir(c.root.FS(), dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type()&fs.ModeSymlink != 0 && !exists(filepath.Join(c.root.Name(), name)) {
			_ = c.root.Remove(name) // another call may be quicker
		}
		return nil
	})
}

// link makes to a link to the user's file, unless something is there.
func (c caches) link(from, to string) error {
	if _, err := c.root.Lstat(to); err == nil {
		return nil
	}
	err := c.root.MkdirAll(filepath.Dir(to), 0o755)
	if err == nil {
		err = c.root.Symlink(from, to)
	}
	if errors.Is(err, fs.ErrExist) { // another call was quicker
		return nil
	}
	return err
}

// copy copies the user's file if it can be read and is the newer one.
func (c caches) copy(from, to string) error {
	theirs, err := os.Stat(from)
	if ours, missing := c.root.Lstat(to); err != nil || missing == nil && !theirs.ModTime().After(ours.ModTime()) {
		return nil
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return nil
	}
	return c.write(to, data)
}

// write replaces a file in one step, since confined processes may be reading it.
func (c caches) write(name string, data []byte) error { return c.writeMode(name, data, 0o644) }

func (c caches) writeMode(name string, data []byte, mode fs.FileMode) error {
	if err := c.root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	draft := name + "." + rand.Text()
	if err := c.root.WriteFile(draft, data, mode); err != nil {
		return err
	}
	return c.root.Rename(draft, name)
}

// whenChanged calls update if the user's folder has gained or lost entries since the
// call that left the stamp.
func (c caches) whenChanged(dir, stamp string, update func() error) error {
	theirs, err := os.Stat(dir)
	if ours, missing := c.root.Lstat(stamp); err != nil || missing == nil && ours.ModTime().After(theirs.ModTime()) {
		return nil
	}
	if err := update(); err != nil {
		return err
	}
	return c.write(stamp, nil)
}
