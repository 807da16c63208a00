package step

import (
	"context"
	"strings"

	"github.com/ralph/ralph/internal/config"
	"github.com/ralph/ralph/internal/git"
	"github.com/ralph/ralph/internal/loop"
	"github.com/ralph/ralph/internal/oid"
	"github.com/ralph/ralph/internal/workspace"
)

// HasPrePush reports whether the user or a base has a pre-push hook.
func HasPrePush(repo *git.Repo, base oid.Rev) bool {
	m := &Machine{Repo: repo, Start: &loop.Started{Position: loop.Position{Base: base}}}
	h := hooks{job: &job{Machine: m}, dir: repo.HooksPath()}
	return h.has(git.PrePush) && !h.isStub(git.PrePush)
}

// PrePush runs the base's pre-push hook, confined, in a checkout of the branch
// that is pushed, or else of the base. It returns the hook's refusal.
func (m *Machine) PrePush(ctx context.Context, push git.Push) (*loop.Failure, error) {
	j := &job{Machine: new(*m), Began: &loop.Began{}, config: m.Start.Config}
	slot, lock, err := j.takeSlot()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	j.slot, j.Pool = slot, new(*m.Pool)
	rev := m.Start.Base
	for _, u := range push.Updates {
		branch, isBranch := strings.CutPrefix(u.Name, git.BranchRef(""))
		if !isBranch {
			continue
		}
		j.Pool.Branch = branch
		if rev, err = m.Repo.Resolve(string(u.Commit)); err != nil {
			return nil, err
		}
	}
	h := hooks{job: j, dir: m.Repo.HooksPath()}
	tree, err := m.Repo.Restore(ctx, rev.Tree, m.Start.Base.Tree, hookScripts(h.dir))
	if err != nil {
		return nil, err
	}
	ws, err := j.Pool.Acquire(workspace.Gate)
	if err != nil {
		return nil, err
	}
	defer ws.Release()
	if failure, err := h.open(ctx, ws, rev.Commit, tree, j.config.Setup); err != nil || failure != nil {
		return failure, err
	}
	// The hook can read the pushed commit, so it is no run of the base's alone.
	if err := ws.Distrust(); err != nil {
		return nil, err
	}
	input, err := h.cell.attach("refs", push.Input())
	if err != nil {
		return nil, err
	}
	var end ending
	logName, err := j.logged(git.PrePush, func(l *log) (err error) {
		// Git LFS's part of the hook needs the user's login, so ralph does that itself.
		end, err = h.cell.run(ctx, m.Repo.PrePushCommand(h.runFrom, push, input), config.CheckTimeout, l, "GIT_LFS_SKIP_PUSH=1")
		return err
	})
	if err != nil || end.reason == "" {
		return nil, err
	}
	return j.failure(h.cell, git.PrePush+" hook", "it", end, logName)
}
