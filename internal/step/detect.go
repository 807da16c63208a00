package step

import (
	"context"

	"github.com/ralph/ralph/internal/detect"
	"github.com/ralph/ralph/internal/git"
	"github.com/ralph/ralph/internal/oid"
	"github.com/ralph/ralph/internal/proc"
)

// Files returns a tree in the form that detection reads.
func Files(ctx context.Context, repo *git.Repo, tree oid.Tree) (detect.Tree, error) {
	entries, err := repo.List(ctx, tree)
	files := detect.Tree{Read: repo.Files(tree)}
	for _, e := range entries {
		files.Paths = append(files.Paths, e.Path)
	}
	return files, err
}

// Installed returns a test of whether a program is on an environment's PATH.
func Installed(env []string) func(program string) bool {
	return func(program string) bool {
		_, err := proc.LookPath(program, env)
		return err == nil
	}
}
