package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ralph/ralph/internal/config"
	"github.com/ralph/ralph/internal/gate"
	"github.com/ralph/ralph/internal/loop"
	"github.com/ralph/ralph/internal/runner"
	"github.com/ralph/ralph/internal/text"
	"github.com/ralph/ralph/internal/ui"
)

// reviewing holds the flags of `ralph review`.
type reviewing struct {
	runner.ReviewOptions
	driving
	checks     []string
	iterations int
	format     string
}

func (a *app) review() *cobra.Command {
	var o reviewing
	cmd := &cobra.Command{
		Use:   "review [BASE]",
		Short: "Run the gates on the current branch's change since BASE",
		Long: "Run the gates on the current branch's change since BASE, which defaults to the repository's main branch.\n\n" +
			"The requirement is --requirement, else --issue or the issue in a branch name like issue-123, else the commit messages.\n" +
			"It exits 0 for a pass and 3 for none. Run again on the same tree, it costs nothing.",
		Example: "  ralph review\n  ralph review origin/main --reviewer trio --eager\n  ralph review --issue 123 --fix\n" +
			"  ralph review --yes --format sarif > ../review.sarif",
		Args: func(cmd *cobra.Command, args []string) error { return o.validate(cmd.Flags(), args) },
	}
	cmd.RunE = a.inProject(func(ctx context.Context, p *runner.Project, args []string) error {
		o.Base, o.Command = optional(args), commandAgain(cmd.Flags(), args)
		for _, run := range o.checks {
			o.Request.Settings.Check = append(o.Request.Settings.Check, config.Check{Run: run})
		}
		if cmd.Flags().Changed("max-iterations") {
			o.Request.Settings.Limits.Iterations = &o.iterations
		}
		return a.driveReview(ctx, p, o)
	})
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&o.Requirement, "requirement", "", "the `file` that says what the change is to do")
	f.IntVar(&o.Issue, "issue", 0, "the `number` of the GitHub issue that says so, read through gh")
	f.StringVar(&o.Request.Settings.Reviewer, "reviewer", "", "the `agent` that reviews, or trio, or none")
	f.StringArrayVar(&o.checks, "check", nil, "a `command` that must pass, in place of those configured or detected (repeatable)")
	f.BoolVar(&o.Eager, "eager", false, "run the review tiers at once")
	f.BoolVar(&o.Fix, "fix", false, "have a worker mend what fails, on a branch of its own")
	f.StringVar(&o.Request.Settings.Worker, "worker", "", "the `agent` that mends, as agent[:model[:effort]]")
	f.IntVar(&o.iterations, "max-iterations", 0, "the most worker sessions of --fix")
	f.StringVar(&o.Request.Branch, "branch", "", "the branch that --fix lands on: a `name`, or current")
	f.StringVar(&o.Request.Dirty, "dirty", "", "what to do with uncommitted changes: `ignore|include`")
	f.BoolVar(&o.DryRun, "dry-run", false, "show what would run, and stop")
	f.StringVar(&o.Request.Config, "config", "", "the config `file`, in place of ralph.toml")
	f.StringVar(&o.format, "format", "text", "the report's format: `text|json|markdown|sarif`")
	o.flags(cmd)
	return cmd
}

func (o *reviewing) validate(f *pflag.FlagSet, args []string) error {
	switch {
	case slices.Contains(args, string(ui.WatchVerbose)) && o.watch != "",
		!slices.Contains([]ui.Watch{"", ui.WatchTools, ui.WatchVerbose}, ui.Watch(o.watch)):
		return errors.New("write --watch, or --watch=verbose with the equals sign")
	case len(args) > 1:
		return fmt.Errorf("review takes one base, and got %d arguments", len(args))
	case !slices.Contains([]string{"text", "json", "markdown", "sarif"}, o.format):
		return fmt.Errorf("--format is %q; it must be text, json, markdown or sarif", o.format)
	case o.json && f.Changed("format") && o.format != "json":
		return fmt.Errorf("--json and --format %s ask for different things; keep one", o.format)
	case !slices.Contains([]string{"", runner.DirtyIgnore, runner.DirtyInclude}, o.Request.Dirty):
		return fmt.Errorf("--dirty is %q; it must be ignore or include", o.Request.Dirty)
	case f.Changed("requirement") && f.Changed("issue"):
		return errors.New("--requirement and --issue both give the requirement; keep one")
	case f.Changed("requirement") && o.Requirement == "":
		return errors.New("--requirement is empty; name a file")
	case f.Changed("issue") && o.Issue < 1:
		return fmt.Errorf("--issue is %d; it must be an issue's number", o.Issue)
	case o.Request.Branch != "" && !o.Fix:
		return errors.New("--branch says where a fix lands, so it needs --fix; to review another branch, switch to it")
	}
	if o.json {
		o.format = "json"
	}
	return nil
}

// commandAgain returns the command line without the flags that only say how
// this call is confirmed and shown, and without --fix.
func commandAgain(f *pflag.FlagSet, args []string) string {
	words := append([]string{"ralph", "review"}, args...)
	f.Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		switch flag.Name {
		case "fix", "yes", "dry-run", "watch", "json", "format":
		case "eager":
			if values[0] == "true" {
				words = append(words, "--eager")
			}
		default:
			for _, value := range values {
				words = append(words, "--"+flag.Name, value)
			}
		}
	})
	return text.Command(words...)
}

// driveReview prepares a review, asks if it may spend, runs it and reports.
func (a *app) driveReview(ctx context.Context, p *runner.Project, o reviewing) error {
	people := a.stdout
	if o.format != "text" {
		people = a.stderr
	}
	r, err := p.PrepareReview(ctx, o.ReviewOptions)
	if refusal, ok := errors.AsType[*runner.RefusalError](err); ok {
		fmt.Fprint(people, ui.Refusal(refusal.Stop))
		return cmp.Or(a.unstarted(o.format, refusal.Stop), errNoPass)
	}
	if err != nil {
		return err
	}
	defer r.Close()
	if r.Spends || o.DryRun {
		fmt.Fprint(people, ui.Summary(r.Preview, r.Gaps))
	}
	fmt.Fprint(people, ui.Notes(r.Notes))
	unstarted := loop.Stopped{Reason: loop.StoppedByUser, Detail: "nothing was started"}
	if o.DryRun {
		if !r.Spends {
			fmt.Fprintln(people, "This review costs nothing: it needs no agent's session.")
		}
		fmt.Fprintln(people, "This was a dry run: nothing was started.")
		return a.unstarted(o.format, unstarted)
	}
	if r.Spends {
		if err := a.confirm(ctx, driving{yes: o.yes}, runner.Options{}); errors.Is(err, errNoPass) {
			return cmp.Or(a.unstarted(o.format, unstarted), err)
		} else if err != nil {
			return err
		}
		fmt.Fprintln(people)
	}
	state, err := a.driveNotifying(ctx, p, r.Run, &ui.Plain{Out: people, Watch: ui.Watch(o.watch)})
	if err != nil {
		return err
	}
	report := ui.NewReview(state, r.Journal.Dir)
	report.LeftOut = r.LeftOut
	if o.format != "text" {
		fmt.Fprint(people, report.Outcome())
	}
	if err := a.report(o.format, report); err != nil || report.Verdict == gate.Pass {
		return err
	}
	return errNoPass
}

// unstarted gives a program that reads stdout a report, with no verdict in it.
func (a *app) unstarted(format string, stop loop.Stopped) error {
	if format == "text" {
		return nil
	}
	return a.report(format, ui.RefusedReview(stop))
}

func (a *app) report(format string, r ui.Review) error {
	switch format {
	case "sarif":
		return a.show(true, r.SARIF(), "")
	case "markdown":
		_, err := io.WriteString(a.stdout, r.Markdown())
		return err
	}
	return a.show(format == "json", r, r.Text())
}
