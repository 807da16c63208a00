package step

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/agent"
	"github.com/ralph/ralph/internal/config"
	"github.com/ralph/ralph/internal/disk"
	"github.com/ralph/ralph/internal/gate"
	"github.com/ralph/ralph/internal/loop"
	"github.com/ralph/ralph/internal/oid"
	"github.com/ralph/ralph/internal/text"
	"github.com/ralph/ralph/internal/workspace"
)

// setupAdvice names the empty value, since a set-up that is only left out is detected again.
const setupAdvice = "; mend it, or set `setup` in ralph.toml to another command, or to \"\" for none"

// prepare checks a tree out and sets it up, and returns the cell for running checks in it.
func (j *job) prepare(ctx context.Context, ws *workspace.Workspace, head oid.Commit, tree oid.Tree, setup string) (*cell, *loop.Failure, error) {
	c, err := j.cell(ws, agent.Footprint{})
	if err != nil {
		return nil, nil, err
	}
	var failure *loop.Failure
	err = ws.Prepare(ctx, head, tree, setup, func() (ok bool, err error) {
		_, failure, err = j.command(ctx, c, loop.SetupGate, loop.SetupGate, setup, config.CheckTimeout)
		if failure != nil {
			failure.Reason = "the set-up failed: " + failure.Reason
		}
		return failure == nil, err
	})
	return c, failure, err
}

// command runs one of the user's command lines, and returns its log's name.
func (j *job) command(ctx context.Context, c *cell, gateName, part, line string, limit text.Duration) (string, *loop.Failure, error) {
	var end ending
	logName, err := j.logged(part, func(l *log) (err error) {
		end, err = c.shell(ctx, line, limit, l)
		return err
	})
	if err != nil || end.reason == "" {
		return logName, nil, err
	}
	failure, err := j.failure(c, gateName, "`"+text.Line(line, 200)+"`", end, logName)
	return logName, failure, err
}

// failure describes a command that failed, unless the disk is to blame.
func (j *job) failure(c *cell, gateName, what string, end ending, logName string) (*loop.Failure, error) {
	if err := disk.NeedRoom(c.Dir, c.Temp); err != nil {
		return nil, err
	}
	output, _ := j.readLog(logName)
	f := &loop.Failure{Gate: gateName, Reason: what + " " + end.reason, Exit: end.exit, Output: excerpt(output), Log: logName}
	if hint := c.denial(f.Output); hint != "" {
		f.Reason += " (" + hint + ")"
	}
	return f, nil
}

// checked is how a check ended.
type checked struct {
	failure *loop.Failure
	flaky   bool
	log     string
}

// check runs a check on a clean checkout of a tree. So is each retry, since
// what a first try leaves behind is no part of the tree.
func (j *job) check(ctx context.Context, g gate.Gate, head oid.Commit, tree oid.Tree) (checked, error) {
	kind := workspace.Gate
	if g.Overlay != "" {
		kind = workspace.HeldOut
	}
	ws, err := j.Pool.Acquire(kind)
	if err != nil {
		return checked{}, err
	}
	defer ws.Release()
	var res checked
	for try := 0; try <= g.Retries; try++ {
		c, failure, err := j.prepare(ctx, ws, head, tree, g.Setup)
		if err == nil && failure == nil && g.Overlay != "" {
			err = ws.Lay(j.abs(g.Overlay), "")
		}
		if err == nil && failure == nil {
			part := g.String()
			if try > 0 {
				part = fmt.Sprintf("%s retry %d", g, try)
			}
			res.log, failure, err = j.command(ctx, c, g.String(), part, g.Run, g.Timeout)
		}
		if err != nil {
			return checked{}, err
		}
		if failure == nil {
			return checked{flaky: try > 0, log: res.log}, nil
		}
		res = checked{failure: failure, log: failure.Log}
	}
	if g.Overlay != "" {
		// Its output may quote the held-out files, so only the user gets it, in the log.
		res.failure = &loop.Failure{Gate: g.String(), Reason: "the held-out tests failed", Exit: 1, Log: res.log}
	}
	return res, nil
}

func (j *job) baseline(ctx context.Context, s loop.Baseline) (loop.Outcome, error) {
	res, err := j.check(ctx, s.Gate, s.Rev.Commit, s.Rev.Tree)
	if err != nil {
		return nil, err
	}
	e := &loop.Baselined{Gate: s.Gate, Rev: s.Rev, Flaky: res.flaky, Failure: res.failure}
	if res.failure != nil {
		e.Missing = missing(s.Gate, *res.failure)
	}
	return e, nil
}

// notFound matches the ways in which shells, make, env and Python say that a
// tool is not installed. A missing file of the repository's is not among them,
// since making it may be the task.
var notFound = text.Lazy(`(?m)^(?:\S*sh|\S+\.sh): (?:(?:line )?\d+: )?([\w.+-]+): (?:command )?not found$` +
	`|^(?:g?make(?:\[\d+\])?|\S*env): ['‘]?([\w.+-]+)['’]?: (?:No such file or directory|Command not found)$` +
	`|^\S*python[\d.]*: No module named (pytest|tox|nox|mypy|ruff)$`)

// missing says why a check that fails on the base could not run at all, if that is so.
func missing(g gate.Gate, f loop.Failure) string {
	if f.Gate == loop.SetupGate {
		return f.Reason + setupAdvice
	}
	if strings.Contains(f.Reason, "[sandbox]") {
		return fmt.Sprintf("%s fails on the base: %s. If the failure is the task's to mend, pass --allow-red", g, f.Reason)
	}
	m := notFound().FindStringSubmatch(f.Output)
	if m == nil || m[1] != "" && f.Exit != 127 && !strings.Contains(f.Output, "Error 127") && !strings.Contains(f.Output, "ELIFECYCLE") {
		return ""
	}
	return fmt.Sprintf("%s needs %s, which is not installed. Install it, have `setup` in ralph.toml install it, "+
		"or name another check with --check; if the task adds it, pass --allow-red", g, m[1]+m[2]+m[3])
}

// compare runs the checks on the change with its changed tests as they were.
func (j *job) compare(ctx context.Context, s loop.Compare) (loop.Outcome, error) {
	tree, err := j.Repo.Restore(ctx, s.Change.Rev.Tree, s.Change.Base.Tree, func(path string) bool { return slices.Contains(s.Paths, path) })
	if err != nil {
		return nil, err
	}
	rev, err := j.Repo.Commit(ctx, tree, s.Change.Parent.Commit, "The change, with its tests as they were")
	if err != nil {
		return nil, err
	}
	e := &loop.Compared{}
	for _, g := range s.Checks {
		if g.Overlay != "" {
			continue
		}
		res, err := j.check(ctx, g, rev.Commit, tree)
		if err != nil {
			return nil, err
		}
		if res.failure != nil {
			e.Failures = append(e.Failures, *res.failure)
		}
	}
	return e, nil
}
