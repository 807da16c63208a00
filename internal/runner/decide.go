package runner

import (
	"context"
	"time"

	"github.com/ralph/ralph/internal/journal"
	"github.com/ralph/ralph/internal/loop"
)

// Decide records a person's decision about a task. A live run gets it through
// its inbox, and then the state is nil. Otherwise an accepted task lands now.
func (p *Project) Decide(ctx context.Context, run journal.Run, d *loop.Decided, view View) (*loop.State, error) {
	if err := refuseNesting(p.Env); err != nil {
		return nil, err
	}
	user, err := p.Repo.Identity(ctx)
	if err != nil {
		return nil, Usage(err)
	}
	d.By = user.String()
	if run.Alive() {
		replay, err := run.Read(nil)
		if err != nil {
			return nil, err
		}
		if err := replay.State.Allows(d, true); err != nil {
			return nil, Usage(err)
		}
		return nil, run.Send(time.Now(), d)
	}

	r := &Run{project: p, Journal: run}
	if r.unlock, err = run.Lock(ctx); err != nil {
		return nil, Usage(err)
	}
	defer r.Close()
	state, err := record(run, d, view)
	if err != nil || d.Decision != loop.Accept {
		return state, err
	}
	// The plan and the config stay as the journal has them, since no agent starts.
	start := state.Started
	start.DecisionsOnly, r.Start = true, &start
	if r.current, err = p.Repo.CurrentBranch(ctx); err != nil {
		return nil, err
	}
	if start.Branch != r.current {
		start.Request.Branch = start.Branch
	}
	if err := r.locate(ctx, false); err != nil {
		return nil, err
	}
	if start.Request = state.Request; start.Tip == start.Base && state.Base == start.Base {
		start.Tip, start.Verified = state.Tip, state.Verified // with --dirty include, the tip is on no branch yet
	}
	if err := r.buildMachine(ctx); err != nil {
		return nil, err
	}
	return r.Drive(ctx, view)
}

func record(run journal.Run, d *loop.Decided, view View) (*loop.State, error) {
	w, err := run.Open()
	if err != nil {
		return nil, Usage(err)
	}
	defer w.Close()
	if err := w.State.Allows(d, false); err != nil {
		return nil, Usage(err)
	}
	written, err := w.Append(time.Now(), d)
	if err != nil {
		return nil, err
	}
	view.Event(written, w.State)
	return w.State, nil
}
