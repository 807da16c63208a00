package step

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/ralph/ralph/internal/agent"
	"github.com/ralph/ralph/internal/gate"
	"github.com/ralph/ralph/internal/git"
	"github.com/ralph/ralph/internal/loop"
	"github.com/ralph/ralph/internal/oid"
	"github.com/ralph/ralph/internal/prompt"
	"github.com/ralph/ralph/internal/text"
	"github.com/ralph/ralph/internal/workspace"
)

// review asks a reviewer. Without a verdict, e.Reason says why there is none.
func (j *job) review(ctx context.Context, s loop.Judge, e *loop.Judged) error {
	ws, err := j.Pool.Acquire(workspace.Review)
	if err != nil {
		return err
	}
	defer ws.Release()
	c, call, err := j.agentCell(ws, s.Agent, agent.Reviewer)
	if err != nil {
		return err
	}
	call.Schema, call.Env = gate.ReviewerSchema, append(call.Env, "RALPH_GATE="+s.Question.Gate.Name)
	// The change must not brief its own reviewer.
	tree, err := j.Repo.Restore(ctx, s.Change.Rev.Tree, j.Start.Base.Tree, agent.Instructs)
	if err != nil {
		return err
	}
	data, err := j.briefReviewer(ctx, c, s, tree)
	if err != nil {
		return err
	}
	for _, part := range []string{"", " again"} {
		if call.Prompt, err = j.config.Prompts.Reviewer(data); err != nil {
			return err
		}
		answer, err := j.ask(ctx, c, s, call, tree, s.Question.Gate.String()+part, e)
		if answer == nil {
			return err
		}
		e.Judgement = s.Round.Weigh(*answer)
		for i, f := range e.Findings {
			e.Findings[i].NoSuchFile = f.File != "" && j.Repo.BlobHash(s.Question.Tree, f.File) == "" && j.Repo.BlobHash(s.Question.Base, f.File) == ""
		}
		if data.AskedAgain || e.Reason != gate.TestsUnanswered {
			break
		}
		e.Judgement, data.AskedAgain = gate.Judgement{}, true
	}
	return nil
}

// ask runs one session of a reviewer in a fresh checkout of tree.
func (j *job) ask(ctx context.Context, c *cell, s loop.Judge, call agent.Call, tree oid.Tree, part string, e *loop.Judged) (*gate.ReviewerAnswer, error) {
	if err := c.Checkout(ctx, s.Change.Rev.Commit, tree); err != nil {
		return nil, err
	}
	r, err := j.call(ctx, c, s.Session, call, part)
	if r.Log != "" {
		e.Calls, e.Log = append(e.Calls, r.Call), r.Log
	}
	if r.Call.Class != agent.Answered {
		e.Reason = "its session ended without an answer: " + text.Line(r.Call.Detail, 400)
		return nil, err
	}
	if r.Alarm != "" {
		return nil, halt(loop.NeedsHuman, nil, "%s", r.Alarm)
	}
	left, err := c.SnapshotTracked(context.WithoutCancel(ctx))
	if err != nil {
		return nil, err
	}
	if left != tree {
		e.Reason = "it changed the code, so what it judged is not the change"
		return nil, nil
	}
	answer, unreadable := gate.ReadReviewer(r.Message)
	if unreadable != nil {
		e.Reason = text.Line(unreadable.Error(), 400)
		return nil, nil
	}
	return &answer, nil
}

// briefReviewer gathers what a reviewer is told. The worker's story is no part of it.
func (j *job) briefReviewer(ctx context.Context, c *cell, s loop.Judge, checkedOut oid.Tree) (prompt.Reviewer, error) {
	q := s.Question
	data := prompt.Reviewer{
		Gate: q.Gate, Checklist: j.config.Prompts.Checklists[q.Gate.Checklist], Guidance: q.Guidance,
		AlreadyDone: q.AlreadyDone, ChangedTests: q.ChangedTests, ApprovesTests: s.Round.ApprovesTests,
		AsksForSamples: s.Round.AsksForSamples, Evidence: s.Evidence,
	}
	for _, r := range s.Checks {
		line := r.Gate + " passed"
		if at := slices.IndexFunc(s.Gates, func(g gate.Gate) bool { return g.String() == r.Gate }); at >= 0 && s.Gates[at].Overlay == "" {
			line = fmt.Sprintf("`%s` passed", text.Line(s.Gates[at].Run, 200))
		}
		if r.Flaky {
			line += ", on a retry"
		}
		if r.Effect != "" {
			line = fmt.Sprintf("%s: %s, and %s", r.Gate, line, r.Effect)
		}
		data.Checks = append(data.Checks, line)
	}
	for _, f := range s.OldTests {
		data.OldTests = append(data.OldTests, prompt.Failure{Reason: f.Reason, Output: f.Output})
	}
	for _, f := range s.Round.Ledger.Findings {
		if f.Tier == q.Gate.Name && f.State == gate.Open {
			data.Prior = append(data.Prior, f)
		} else {
			data.Others = append(data.Others, f)
		}
	}
	changes, listErr := j.Repo.Changes(ctx, q.Base, q.Tree)
	restored, restoredErr := j.Repo.Changes(ctx, checkedOut, q.Tree)
	data.Files, data.Restored = paths(changes, 200), paths(restored, 20)
	var err error
	data.Requirement, err = c.requirement(s.Requirement)
	return data, errors.Join(err, listErr, restoredErr, j.diff(ctx, c, q, changes, &data))
}

// diff puts the change into the prompt, or if it is too large into a file.
func (j *job) diff(ctx context.Context, c *cell, q gate.Question, changes []git.Change, data *prompt.Reviewer) error {
	if len(changes) == 0 {
		return nil
	}
	path := filepath.Join(c.Scratch, "change.diff")
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := j.Repo.Patch(ctx, q.Base, q.Tree, file); err != nil {
		return err
	}
	if info, err := file.Stat(); err != nil || info.Size() > 2*maxInline {
		data.DiffFile = path
		return err
	}
	patch, err := os.ReadFile(path)
	data.Diff = string(bytes.ToValidUTF8(patch, []byte("\uFFFD")))
	return err
}
