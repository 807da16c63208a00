package workspace

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ralph/ralph/internal/disk"
)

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
