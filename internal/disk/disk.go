// Package disk owns the file operations that have to survive a crash or an
// untidy occupant.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// ErrLocked reports a lock that another process holds.
var ErrLocked = errors.New("locked")

// minFree is the least room in which a snapshot and its journal entry are sure to fit.
const minFree = 16 << 20

// NeedRoom returns an error if the disk of any of the folders, or of its
// nearest parent that exists, is as good as full.
func NeedRoom(dirs ...string) error {
	for _, dir := range dirs {
		room, err := free(dir)
		for ; errors.Is(err, fs.ErrNotExist); room, err = free(dir) {
			dir = filepath.Dir(dir)
		}
		if err == nil && room < minFree {
			return &fs.PathError{Op: "write to", Path: dir, Err: syscall.ENOSPC}
		}
	}
	return nil
}

// Full reports whether an error, ours or one that git printed, is that of a full disk.
func Full(err error) bool {
	message := strings.ToLower(err.Error())
	return strings.Contains(message, "no space left on device") || strings.Contains(message, "quota exceeded") ||
		strings.Contains(message, "out of diskspace")
}

// WriteFile replaces a private file at once and durably, making its folder if need be.
func WriteFile(path string, data []byte) error {
	return write(path, data, os.Rename)
}

// CreateFile is WriteFile for a file that must not be replaced: it returns
// fs.ErrExist if another process was first.
func CreateFile(path string, data []byte) error {
	return write(path, data, os.Link)
}

func write(path string, data []byte, place func(temp, path string) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".writing-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return place(f.Name(), path)
}

// RemoveAll removes a tree, even one with read-only folders such as Go's module cache has.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // what stays in the way is named below
		}
		return nil
	})
	return os.RemoveAll(dir)
}
