package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/ralph/ralph/internal/runner"
	"github.com/ralph/ralph/internal/ui"
)

// refused returns the error of a run that could not be prepared. A clean stop is shown here.
func (a *app) refused(d driving, err error) error {
	refusal, ok := errors.AsType[*runner.RefusalError](err)
	if !ok {
		return err
	}
	people, _ := a.views(d)
	fmt.Fprint(people, ui.Refusal(refusal.Stop))
	a.emit(d, &refusal.Stop)
	return errNoPass
}

// brief shows what a run is about to do, and reports whether it may start.
func (a *app) brief(ctx context.Context, r *runner.Run, d driving, o runner.Options) (bool, error) {
	people, _ := a.views(d)
	if r.Spends || o.DryRun {
		fmt.Fprint(people, ui.Summary(r.Preview, r.Gaps))
	}
	fmt.Fprint(people, ui.Notes(r.Notes))
	if o.DryRun {
		a.emit(d, r.Start)
		fmt.Fprintln(people, "This was a dry run: nothing was started.")
		return false, nil
	}
	if r.Spends {
		if err := a.confirm(ctx, d, o); err != nil {
			return false, err
		}
		fmt.Fprintln(people)
	}
	return true, nil
}
