package receipt

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ralph/ralph/internal/git"
)

// incoming holds a remote's refs while they are joined with the local ones.
const incoming = "refs/ralph/incoming"

// Fetch adds a remote's receipts to the local ones, and returns how many runs it has.
func Fetch(ctx context.Context, repo *git.Repo, remote string) (runs int, err error) {
	if err := repo.Fetch(ctx, remote, Refs, incoming); err != nil {
		return 0, fmt.Errorf("fetch receipts from %s: %w", remote, err)
	}
	defer func() { err = errors.Join(err, repo.DeleteRefs(ctx, incoming)) }()
	refs, err := repo.Refs(ctx, incoming)
	if err != nil {
		return 0, err
	}
	for _, theirs := range refs {
		if err := join(ctx, repo, Refs+strings.TrimPrefix(theirs.Name, incoming), theirs); err != nil {
			return 0, err
		}
	}
	return len(refs), nil
}

// join makes ref a descendant of theirs that has the receipts of both.
func join(ctx context.Context, repo *git.Repo, ref string, theirs git.Ref) error {
	ours, err := repo.Resolve(ref)
	if err != nil {
		return err
	}
	if ours.Commit != "" {
		base, err := repo.MergeBase(ctx, ours.Commit, theirs.Commit)
		if err != nil || base.Commit == theirs.Commit {
			return err
		}
		if base.Commit != ours.Commit {
			entries, err := repo.List(ctx, ours.Tree)
			if err != nil {
				return err
			}
			files := map[string][]byte{}
			for _, e := range entries {
				if files[e.Path], err = repo.ReadBlob(e.Hash); err != nil {
					return err
				}
			}
			if err := repo.AddFiles(ctx, theirs.Name, "Join the receipts of two clones", files); err != nil {
				return err
			}
		}
	}
	joined, err := repo.Resolve(theirs.Name)
	if err != nil {
		return err
	}
	return repo.MoveRef(ctx, ref, joined.Commit, ours.Commit)
}

// Push sends the local receipts to a remote, on top of those that it has, and
// returns how many runs there are.
func Push(ctx context.Context, repo *git.Repo, remote string) (runs int, err error) {
	if _, err := Fetch(ctx, repo, remote); err != nil {
		return 0, err
	}
	refs, err := repo.Refs(ctx, Refs)
	if err != nil || len(refs) == 0 {
		return 0, err
	}
	if err := repo.Push(ctx, remote, Refs); err != nil {
		return 0, fmt.Errorf("push receipts to %s: %w", remote, err)
	}
	return len(refs), nil
}
