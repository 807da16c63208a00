package receipt

import (
	"context"
	"slices"

	"github.com/ralph/ralph/internal/git"
)

// Join adds to a run's receipts those in a copy of a remote's ref, which it may move.
func Join(ctx context.Context, repo *git.Repo, run string, theirs git.Ref) error {
	ours, err := repo.Resolve(Ref(run))
	if err != nil || ours.Commit == theirs.Commit {
		return err
	}
	// Mostly theirs only add to ours, which is much quicker to see than what they lack.
	if behind, err := repo.Contains(ctx, theirs.Commit, ours.Commit); ours.Commit != "" && err == nil && behind {
		next, err := repo.Resolve(string(theirs.Commit))
		if err != nil {
			return err
		}
		changes, err := repo.Changes(ctx, ours.Tree, next.Tree)
		if err == nil && !slices.ContainsFunc(changes, func(c git.Change) bool { return c.Old.Mode != "" }) {
			return repo.MoveRef(ctx, Ref(run), theirs.Commit, ours.Commit)
		}
	}
	return join(ctx, repo, Ref(run), theirs)
}
