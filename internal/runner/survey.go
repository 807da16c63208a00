package runner

import (
	"cmp"
	"context"
	"slices"

	"github.com/ralph/ralph/internal/git"
	"github.com/ralph/ralph/internal/oid"
	"github.com/ralph/ralph/internal/plan"
	"github.com/ralph/ralph/internal/step"
	"github.com/ralph/ralph/internal/text"
)

// survey finds where git has a run. The user may have merged, squashed,
// mended or deleted its branch, or cleaned its journal away, so what is
// finished is worked out afresh from the commits and the receipts.
func (r *Run) survey(ctx context.Context, head oid.Rev) error {
	repo, pos := r.project.Repo, &r.Start.Position
	landed, err := repo.Resolve(step.LandedRef(r.Start.Run))
	if err != nil {
		return err
	}
	if pos.Branch, err = r.chooseBranch(ctx, head, landed); err != nil {
		return err
	}
	branch, err := repo.Resolve(git.BranchRef(pos.Branch))
	if err != nil {
		return err
	}
	own := cmp.Or(branch, landed)
	merged, err := r.inBase(ctx, head, own)
	if err != nil {
		return err
	}
	pos.Base, pos.Tip = head, head
	switch {
	case pos.Branch == pos.BaseBranch:
		if err := r.keepBase(ctx); err != nil {
			return err
		}
	case merged:
	case branch.Commit == "":
		own = oid.Rev{} // the user threw the work away
	default:
		if pos.Base, err = repo.MergeBase(ctx, head.Commit, branch.Commit); err != nil {
			return err
		}
		if pos.Tip = branch; pos.Base.Commit == "" {
			return usagef("%s and %s have no commit in common; choose another branch with --branch", pos.Branch, pos.BaseBranch)
		}
	}
	if err := r.readReceipts(ctx, head, own); err != nil {
		return err
	}
	r.merged = merged && len(pos.Finished) > 0
	if contained, err := repo.Contains(ctx, pos.Tip.Commit, cmp.Or(branch, pos.Tip).Commit); err != nil || contained || !r.hasOpenTasks() {
		return err
	}
	// The old branch was squashed, so more work cannot follow on from it.
	pos.Branch, err = r.freeBranch(ctx, pos.Branch)
	return err
}

func (r *Run) hasOpenTasks() bool {
	return slices.ContainsFunc(r.Start.Plan.Tasks, func(t plan.Task) bool {
		_, finished := r.Start.Finished[t.ID]
		return !finished && !t.Status.Finished()
	})
}

// keepBase lets an unfinished run on the user's own branch remember where it began.
func (r *Run) keepBase(ctx context.Context) error {
	before := r.before
	if before.Plan == nil || before.Stop != nil && before.Stop.Reason.Success() {
		return nil
	}
	kept, err := r.project.Repo.Contains(ctx, r.Start.Tip.Commit, before.Base.Commit)
	if kept && before.Tip.Commit != before.Base.Commit {
		r.Start.Base = before.Base
	}
	return err
}

// maxSquashSearch is how many of the base's commits are tried as the squash of a run.
const maxSquashSearch = 200

// inBase reports whether the base has the run's work, merged or squashed.
func (r *Run) inBase(ctx context.Context, head, own oid.Rev) (bool, error) {
	repo := r.project.Repo
	if own.Commit == "" {
		return false, nil
	}
	fork, err := repo.MergeBase(ctx, head.Commit, own.Commit)
	if err != nil || fork.Commit == "" || fork == own {
		return fork == own, err
	}
	since, err := repo.Log(ctx, git.Range{Tip: head.Commit, Not: fork.Commit, FirstParent: true})
	if err != nil || len(since) == 0 {
		return false, err
	}
	changes, err := repo.Changes(ctx, fork.Tree, own.Tree)
	if err != nil || len(changes) == 0 {
		return false, err
	}
	// Later commits may have changed the same lines, so earlier ones are tried
	// too: each at which one of the run's files changed.
	var last string
	tried := 0
	for i, c := range since {
		var versions []string
		for _, change := range changes[:min(len(changes), 20)] {
			versions = append(versions, repo.BlobHash(c.Tree, change.New.Path))
		}
		key := text.Digest(versions)
		if i < len(since)-1 && (key == last || tried >= maxSquashSearch) {
			continue
		}
		last, tried = key, tried+1
		tree, conflicts, err := repo.Merge(ctx, fork, own.Tree, c.Tree)
		if err != nil || tree == c.Tree && len(conflicts) == 0 {
			return err == nil, err
		}
	}
	return false, nil
}
