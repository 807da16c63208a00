package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ralph/ralph/internal/git"
	"github.com/ralph/ralph/internal/loop"
	"github.com/ralph/ralph/internal/oid"
	"github.com/ralph/ralph/internal/plan"
	"github.com/ralph/ralph/internal/receipt"
)

// readReceipts fills in which tasks have landed, and how far the branch is verified.
func (r *Run) readReceipts(ctx context.Context, head, own oid.Rev) error {
	repo, pos := r.project.Repo, &r.Start.Position
	signers, err := r.project.signers(head)
	if err != nil {
		return err
	}
	book, err := receipt.OpenBook(ctx, repo, receipt.Ref(r.Start.Run), signers)
	if err != nil {
		return err
	}
	if err := r.findFinished(ctx, book, head, own); err != nil {
		return err
	}
	if pos.Verified = pos.Tip; pos.Branch == pos.BaseBranch || pos.Tip == pos.Base {
		return nil
	}
	commits, err := repo.Log(ctx, git.Range{Tip: pos.Tip.Commit, Not: pos.Base.Commit, FirstParent: true})
	if err != nil {
		return err
	}
	if slices.ContainsFunc(commits, func(c git.Logged) bool { return c.Run != r.Start.Run }) {
		// Another run, or `ralph review`, may have judged what is not this run's.
		if book, err = receipt.OpenBook(ctx, repo, receipt.Refs, signers); err != nil {
			return err
		}
	}
	verdicts, err := book.Verify(pos.Base.Tree, commits)
	pos.Verified = pos.Base
	for _, v := range verdicts {
		if v.Problem != nil {
			break
		}
		pos.Verified = v.Rev
	}
	return err
}

// findFinished takes a task as landed when it has passing receipts and the
// history has its tree or, after a rebase, its trailers.
func (r *Run) findFinished(ctx context.Context, book *receipt.Book, head, own oid.Rev) error {
	var spans []receipt.Span
	for _, tree := range book.Trees() {
		page, err := book.Page(tree)
		if err != nil {
			return err
		}
		spans = append(spans, page.Spans...)
	}
	slices.SortStableFunc(spans, func(a, b receipt.Span) int { return a.Time.Compare(b.Time) })
	byTree, byTask := map[oid.Tree]oid.Commit{head.Tree: head.Commit}, map[string]oid.Commit{}
	for _, tip := range []oid.Commit{head.Commit, own.Commit} {
		if tip == "" || len(spans) == 0 {
			continue
		}
		commits, err := r.project.Repo.Log(ctx, git.Range{Tip: tip, Since: spans[0].Time.Add(-48 * time.Hour)})
		if err != nil {
			return err
		}
		for _, c := range commits {
			if byTree[c.Tree] = cmp.Or(byTree[c.Tree], c.Commit); c.Run == r.Start.Run {
				byTask[c.Task] = c.Commit
			}
		}
	}
	var refs []plan.Ref
	landed := map[string]oid.Commit{}
	add := func(ref plan.Ref, commit oid.Commit) {
		for _, known := landed[ref.ID]; known; _, known = landed[ref.ID] {
			ref.ID += "'" // the plan was renumbered, and the id has been used before
		}
		refs, landed[ref.ID] = append(refs, ref), commit
	}
	seen := map[plan.Ref]bool{}
	for _, span := range spans {
		commit := byTree[span.Tree]
		if span.Base == span.Tree {
			// It needed no change, which holds while its base is in the history.
			commit = ""
			if held, _ := r.project.Repo.Contains(ctx, cmp.Or(own, head).Commit, span.BaseCommit); !held {
				continue
			}
		} else if commit = cmp.Or(commit, byTask[span.Task.ID]); commit == "" {
			continue
		}
		if span.Task.ID != "" && !loop.ReservedID(span.Task.ID) && !seen[span.Task] {
			seen[span.Task] = true
			add(span.Task, commit)
		}
	}
	r.Start.Finished = map[string]oid.Commit{}
	for old, id := range plan.Match(refs, r.Start.Plan) {
		r.Start.Finished[id] = landed[old]
	}
	return r.finishedByJournal(ctx, head, own)
}

// finishedByJournal adds the tasks that the journal saw land and whose commits
// are still there. It knows them through more edits of the plan than receipts do.
func (r *Run) finishedByJournal(ctx context.Context, head, own oid.Rev) error {
	for old, id := range plan.Match(r.before.Refs(), r.Start.Plan) {
		t := r.before.Task(old)
		if _, known := r.Start.Finished[id]; known || t.Status != plan.Done || t.Commit == "" {
			continue
		}
		if commit, err := r.project.Repo.Resolve(string(t.Commit)); err != nil || commit.Commit == "" {
			continue
		}
		held, err := r.project.Repo.Contains(ctx, cmp.Or(own, head).Commit, t.Commit)
		if err != nil {
			return err
		}
		if held {
			r.Start.Finished[id] = t.Commit
		}
	}
	return nil
}
