package forge

import (
	"context"
	"errors"

	"github.com/ralph/ralph/internal/git"
	"github.com/ralph/ralph/internal/oid"
	"github.com/ralph/ralph/internal/receipt"
	"github.com/ralph/ralph/internal/text"
)

// Push sends a commit to a branch of the remote, together with all receipts:
// both arrive, or neither. It never forces, and fails as Moved or PushRefused.
func (c *Client) Push(ctx context.Context, branch string, commit oid.Commit) error {
	// Joining the remote's receipts first makes ours a fast-forward.
	if _, err := receipt.Fetch(ctx, c.repo, c.Remote); err != nil {
		return c.pushFailure(err, branch)
	}
	return c.pushFailure(c.repo.PushBranch(ctx, git.Pushing{Remote: c.Remote, Branch: branch, Commit: commit, With: receipt.Refs}), branch)
}

// CheckPush fails as Push would, as far as the remote says without being sent anything.
func (c *Client) CheckPush(ctx context.Context, branch string, commit oid.Commit) error {
	return c.pushFailure(c.repo.PushBranch(ctx, git.Pushing{Remote: c.Remote, Branch: branch, Commit: commit, DryRun: true}), branch)
}

// Fetch returns the commit that a branch of the remote is at, or "" if there is no such branch.
// The commit is in the repository afterwards.
func (c *Client) Fetch(ctx context.Context, branch string) (oid.Commit, error) {
	commit, err := c.repo.FetchBranch(ctx, c.Remote, branch)
	if failed, ok := errors.AsType[*git.Error](err); ok {
		err = errorf(Unreachable, "git cannot fetch from %s: %s; check the network and git's login (`gh auth setup-git` lends it gh's)", c.Remote, said(failed))
	}
	return commit, err
}

func (c *Client) pushFailure(err error, branch string) error {
	if errors.Is(err, git.ErrBehind) {
		return errorf(Moved, "%s on %s has commits that yours lacks, and ralph never forces a push; take them in with `%s && %s`",
			branch, c.Remote, text.Command("git", "switch", branch), text.Command("git", "pull", "--no-rebase", c.Remote, branch))
	}
	if failed, ok := errors.AsType[*git.Error](err); ok {
		return errorf(PushRefused, "the push to %s failed: %s; check your access, the repository's rules and git's login (`gh auth setup-git` lends it gh's)", c.Remote, said(failed))
	}
	return err
}

func said(e *git.Error) string { return text.Line(e.Stderr, 600) }
