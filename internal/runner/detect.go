package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/ralph/ralph/internal/config"
	"github.com/ralph/ralph/internal/detect"
	"github.com/ralph/ralph/internal/oid"
	"github.com/ralph/ralph/internal/step"
	"github.com/ralph/ralph/internal/text"
)

// detect finds the checks of the base or, if it has no tests, those of the tip.
func (r *Run) detect(ctx context.Context, facts *config.Facts) (err error) {
	start := r.Start
	if facts.Detected, err = r.detectIn(ctx, start.Base.Tree); err != nil {
		return err
	}
	facts.Untested = !slices.ContainsFunc(facts.Detected.Checks, func(c detect.Check) bool { return c.Tests })
	if facts.Untested && start.Tip.Tree != start.Base.Tree {
		facts.Detected, err = r.detectIn(ctx, start.Tip.Tree)
	}
	return err
}

func (r *Run) detectIn(ctx context.Context, tree oid.Tree) (detect.Result, error) {
	options := detect.Options{Dir: r.Start.Request.Folder()}
	if r.away == nil { // on Temporal the tools are on the workers
		options.Installed = step.Installed(r.project.Env)
	}
	files, err := step.Files(ctx, r.project.Repo, tree)
	return detect.Find(files, options), err
}

// detectionNotes says what the detected checks leave unchecked.
func detectionNotes(found detect.Result) []string {
	var notes []string
	for _, check := range found.LeftOut {
		notes = append(notes, fmt.Sprintf("left out: %s (%s)", text.Line(check.Run, 200), text.Line(check.Why, 300)))
	}
	if len(found.OnlyInCI) > 0 {
		commands := text.Line(text.List(found.OnlyInCI, 5), 600)
		notes = append(notes, "your CI also runs "+commands+"; `ralph init --agent` has an agent propose checks for that")
	}
	return notes
}
