package git

import (
	"io"
	"os"
	"path/filepath"

	"github.com/ralph/ralph/internal/oid"
)

// staged says that a folder's index held a tree. An index ends in a checksum
// of itself, so the note cannot go stale unnoticed, whoever has used the folder since.
type staged struct {
	end  [32]byte
	tree oid.Tree
}

func (f *Folder) staged(tree oid.Tree) (s staged, ok bool) {
	index, err := os.Open(filepath.Join(f.gitDir, "index"))
	if err != nil {
		return s, false
	}
	defer index.Close()
	s.tree = tree
	if _, err = index.Seek(-int64(len(s.end)), io.SeekEnd); err == nil {
		_, err = io.ReadFull(index, s.end[:])
	}
	return s, err == nil
}

// noteIndex records that the folder's index now holds tree.
func (f *Folder) noteIndex(tree oid.Tree) {
	if s, ok := f.staged(tree); ok {
		f.repo.indexes.Store(f.gitDir, s)
	}
}

// indexHolds reports whether the folder's index is known to hold tree.
func (f *Folder) indexHolds(tree oid.Tree) bool {
	noted, _ := f.repo.indexes.Load(f.gitDir)
	now, ok := f.staged(tree)
	return ok && noted == now
}
