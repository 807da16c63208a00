package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ralph/ralph/internal/config"
	"github.com/ralph/ralph/internal/journal"
	"github.com/ralph/ralph/internal/loop"
	"github.com/ralph/ralph/internal/proc"
	"github.com/ralph/ralph/internal/runner"
	"github.com/ralph/ralph/internal/ui"
)

// driving holds the flags that say how a run is confirmed and shown.
type driving struct {
	yes, json  bool
	watch      string
	gooseState bool
	detach     bool
	// asCopy is set in the process that --detach starts.
	asCopy *proc.Copy
	// curtain is set when the run fills the screen.
	curtain *curtain
}

func (d *driving) flags(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&d.yes, "yes", "y", false, "start without asking")
	cmd.Flags().StringVar(&d.watch, "watch", "", "show the run on the whole screen, or without a terminal add the agents' tool calls; =verbose adds their text")
	cmd.Flags().Lookup("watch").NoOptDefVal = string(ui.WatchTools)
	jsonFlag(cmd, &d.json)
}

func (a *app) run() *cobra.Command {
	var (
		o                runner.Options
		d                driving
		checks           []string
		jobs, iterations int
		pr               bool
	)
	cmd := &cobra.Command{
		Use:   "run [WORK]",
		Short: "Take a task or a plan to verified commits on a branch of its own",
		Long: "Take a task or a plan to verified commits on a branch of its own.\n\n" +
			"WORK is the task in words, a file with a task or a plan, - for standard input, or a Flow spec's id.\n" +
			"The same command again resumes. With no WORK it resumes the unfinished run, else runs the plan that it finds.",
		Example: "  ralph run \"Make the parser accept trailing commas\"\n" +
			"  ralph run PLAN.md --worker claude:opus --reviewer codex\n" +
			"  ralph run task.md --check \"make test\" --pr --yes",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 && slices.Contains(args, string(ui.WatchVerbose)) && d.watch != "" {
				return errors.New("write --watch=verbose, with the equals sign")
			}
			if len(args) > 1 {
				return fmt.Errorf("run takes one task, and got %d arguments; put the task in quotes", len(args))
			}
			return nil
		},
	}
	cmd.RunE = a.handOver(&o.Request, a.detachable(&d, a.inProject(func(ctx context.Context, p *runner.Project, args []string) error {
		if o.Stdin = a.stdin; len(args) == 1 {
			o.Work = &args[0]
		}
		settings := &o.Request.Settings
		for _, run := range checks {
			settings.Check = append(settings.Check, config.Check{Run: run})
		}
		if cmd.Flags().Changed("jobs") {
			settings.Jobs = &jobs
		}
		if cmd.Flags().Changed("max-iterations") {
			settings.Limits.Iterations = &iterations
		}
		if !slices.Contains([]string{"", runner.DirtyIgnore, runner.DirtyInclude}, o.Request.Dirty) {
			return runner.Usage(fmt.Errorf("--dirty is %q; it must be ignore or include", o.Request.Dirty))
		}
		if pr {
			o.Request.PR = &loop.Proposal{}
		}
		return a.drive(ctx, p, o, d)
	})))
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&o.Resume, "run", "", "go on with the run that has this `id`, in place of WORK")
	f.StringVar(&o.Request.Settings.Worker, "worker", "", "the `agent` that works, as agent[:model[:effort]]")
	f.StringVar(&o.Request.Settings.Reviewer, "reviewer", "", "the `agent` that reviews, or none")
	f.StringArrayVar(&checks, "check", nil, "a `command` that must pass, in place of those configured or detected (repeatable)")
	f.IntVar(&jobs, "jobs", 1, "how many tasks run at once")
	f.IntVar(&iterations, "max-iterations", 0, "the most worker sessions")
	f.StringVar(&o.Request.Branch, "branch", "", "the branch to land on: a `name`, or current")
	f.StringVar(&o.Request.From, "from", "", "the `ref` to build on, in place of the current branch")
	f.StringVar(&o.Request.Dirty, "dirty", "", "what to do with uncommitted changes: `ignore|include`")
	f.BoolVar(&o.Request.AllowRed, "allow-red", false, "go on although the checks fail on the base")
	f.BoolVar(&pr, "pr", false, "when all is done, push the branch and open a draft pull request on GitHub")
	f.StringVar(&o.Request.Remote, "remote", "", "the git remote to use, by `name` (default: origin)")
	f.StringVar(&o.Request.Temporal, "temporal", "", "run on the workers of the Temporal server at `HOST:PORT`")
	f.StringVar(&o.Request.TaskQueue, "task-queue", "", "the `name` of those workers' task queue (default: $TEMPORAL_TASK_QUEUE, else ralph)")
	f.BoolVar(&o.Once, "once", false, "stop after one worker session and its gates")
	f.BoolVar(&o.DryRun, "dry-run", false, "show what would run, and stop")
	f.StringVar(&o.Request.Config, "config", "", "the config `file`, in place of ralph.toml")
	f.BoolVar(&d.gooseState, "goose-state", false, "mirror the run into .goose/ralph, as Goose's Ralph loop keeps it")
	f.BoolVar(&d.detach, "detach", false, "once started, go on in the background, without the terminal")
	d.flags(cmd)
	return cmd
}

// drive prepares a run, asks, runs it and hands over.
func (a *app) drive(ctx context.Context, p *runner.Project, o runner.Options, d driving) error {
	if !slices.Contains([]ui.Watch{"", ui.WatchTools, ui.WatchVerbose}, ui.Watch(d.watch)) {
		return runner.Usage(fmt.Errorf("--watch is %q; write --watch or --watch=verbose", d.watch))
	}
	if d.asCopy == nil && a.fillsScreen(d) {
		d.curtain = &curtain{}
		a.stdout, a.stderr = behind{d.curtain, a.stdout}, behind{d.curtain, a.stderr}
	}
	people, view := a.views(d)
	r, err := p.Prepare(ctx, o)
	if err != nil {
		return a.refused(d, err)
	}
	defer r.Close()
	if d.gooseState && r.Away() {
		return runner.Usage(errors.New("--goose-state cannot go with --temporal"))
	}
	if r.Attached {
		fmt.Fprintf(people, "Run %s is under way on Temporal, and this follows it. Changes to the plan or the config count from its next start.\n\n", r.Journal.ID)
	}
	if d.gooseState {
		if view, err = r.WithGooseState(ctx, view, a.complain); err != nil {
			return err
		}
	}
	if started, err := a.brief(ctx, r, d, o); !started {
		return err
	}
	state, err := a.conduct(ctx, p, r, view, d)
	if err != nil {
		return err
	}
	fmt.Fprint(people, ui.Handover(state, r.Journal.Dir))
	if !state.Stop.Reason.Success() {
		return errNoPass
	}
	return nil
}

// conduct drives a run in the background, behind the screen, or in plain view.
func (a *app) conduct(ctx context.Context, p *runner.Project, r *runner.Run, view runner.View, d driving) (*loop.State, error) {
	defer context.AfterFunc(ctx, func() {
		if cause, _ := errors.AsType[signalError](context.Cause(ctx)); cause.signal == syscall.SIGINT && !r.Away() {
			fmt.Fprintln(a.stderr, "\nSaving the work. Ctrl-C again stops at once.")
		}
	})()
	switch lasts := r.Spends || r.Attached; {
	case lasts && d.asCopy != nil:
		return a.driveDetached(ctx, p, r, view, d)
	case lasts && d.curtain != nil:
		return a.driveOnScreen(ctx, p, r, view, d)
	}
	return a.driveNotifying(ctx, p, r, view)
}

// views returns where text for people goes, and the view of the events.
func (a *app) views(d driving) (io.Writer, runner.View) {
	if d.asCopy != nil || d.curtain != nil {
		d.watch = "" // the screen shows the agents' doings
	}
	if d.json {
		return a.stderr, &ui.JSON{Out: a.stdout, Plain: ui.Plain{Out: a.stderr, Watch: ui.Watch(d.watch)}}
	}
	return a.stdout, &ui.Plain{Out: a.stdout, Watch: ui.Watch(d.watch)}
}

// emit prints, under --json, an event that is in no journal.
func (a *app) emit(d driving, e loop.Event) {
	if line, err := (journal.Record{Time: time.Now(), Event: e}).Line(); d.json && err == nil {
		_, _ = a.stdout.Write(line)
	}
}

// confirm asks before anything is spent.
func (a *app) confirm(ctx context.Context, d driving, o runner.Options) error {
	if d.yes {
		return nil
	}
	keyboard := a.stdin
	if o.Work != nil && *o.Work == "-" && term.IsTerminal(int(os.Stderr.Fd())) {
		if tty, err := os.Open("/dev/tty"); err == nil {
			defer tty.Close()
			keyboard = tty
		}
	}
	if !term.IsTerminal(int(keyboard.Fd())) {
		return runner.Usage(errors.New("there is no terminal to ask in; pass --yes to start"))
	}
	fmt.Fprint(a.stderr, "Start? [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(keyboard).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case line := <-answer:
		if line == "y" || line == "yes" {
			return nil
		}
	}
	fmt.Fprintln(a.stderr, "STOPPED: nothing was started.")
	a.emit(d, &loop.Stopped{Reason: loop.StoppedByUser, Detail: "nothing was started"})
	return errNoPass
}
