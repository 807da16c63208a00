package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/ralph/ralph/internal/oid"
)

// RemovePlanted removes each .git in a folder of tree, which Clean does not see.
func (f *Folder) RemovePlanted(ctx context.Context, tree oid.Tree) error {
	entries, err := f.list(ctx, "ls-tree", "-r", "-d", "-z", string(tree))
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(f.dir) // so that no link leads out of the folder
	if err != nil {
		return err
	}
	defer root.Close()
	for _, entry := range entries {
		meta, dir, _ := strings.Cut(entry, "\t")
		planted := filepath.Join(dir, ".git")
		if _, absent := os.Lstat(filepath.Join(f.dir, planted)); absent == nil && !strings.HasPrefix(meta, Gitlink) {
			err = errors.Join(err, root.RemoveAll(planted))
		}
	}
	return err
}
