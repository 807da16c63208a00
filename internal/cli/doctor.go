package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/ralph/ralph/internal/prompt"
	"github.com/ralph/ralph/internal/runner"
	"github.com/ralph/ralph/internal/ui"
)

func (a *app) doctor() *cobra.Command {
	var (
		o               runner.Options
		asJSON, prompts bool
		template        string
	)
	cmd := &cobra.Command{
		Use:   "doctor [WORK]",
		Short: "Check the set-up, and say how to mend it",
		Long: "Check git, the config, the sandbox, the agents and who pays for them, the checks, signing and the disk.\n\n" +
			"It runs the checks on the base, inside the sandbox, and starts no session of an agent, so it spends nothing.\n" +
			"It exits with 3 if something would stop a run. WORK is as for `ralph run`.",
		Example: "  ralph doctor\n  ralph doctor --prompts PLAN.md\n" +
			"  mkdir -p .ralph/prompts && ralph doctor --template worker > .ralph/prompts/worker.md",
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("template") && (prompts || len(args) > 0) {
				return errors.New("--template prints a built-in template, so it takes no WORK and no --prompts")
			}
			return cobra.MaximumNArgs(1)(cmd, args)
		},
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if o.Stdin = a.stdin; len(args) == 1 {
			o.Work = &args[0]
		}
		switch {
		case cmd.Flags().Changed("template"):
			source, err := prompt.Template(template)
			if err != nil {
				return runner.Usage(err)
			}
			return a.show(asJSON, map[string]string{"template": source}, source)
		case prompts:
			return a.inProject(func(ctx context.Context, p *runner.Project, _ []string) error {
				return a.showPrompts(ctx, p, o, asJSON)
			})(cmd, args)
		}
		return a.examine(cmd.Context(), o, asJSON)
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.BoolVar(&prompts, "prompts", false, "show each prompt as it will be sent, and check nothing")
	f.StringVar(&template, "template", "", "print a built-in prompt's template, as a start for your own; the `name` is worker, reviewer, planner or qa")
	f.StringVar(&o.Request.Settings.Worker, "worker", "", "the `agent` that works, as for run")
	f.StringVar(&o.Request.Settings.Reviewer, "reviewer", "", "the `agent` that reviews, as for run")
	configFlag(cmd, &o.Request.Config)
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (a *app) examine(ctx context.Context, o runner.Options, asJSON bool) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	checkup := ui.Checkup{OK: true}
	err = runner.Doctor(ctx, dir, a.env, o, func(d runner.Diagnosis) {
		found := ui.Diagnosis{Subject: d.Subject, Status: string(d.Status), Detail: d.Detail, Output: d.Output, Log: d.Log}
		if d.Status == runner.Running {
			fmt.Fprint(a.stderr, new(ui.Checkup).Add(found, false))
			return
		}
		line := checkup.Add(found, d.Status == runner.Problem)
		if !asJSON {
			fmt.Fprint(a.stdout, line)
		}
	})
	if err == nil {
		err = a.show(asJSON, checkup, checkup.Outcome())
	}
	if err == nil && !checkup.OK {
		return errNoPass
	}
	return err
}

func (a *app) showPrompts(ctx context.Context, p *runner.Project, o runner.Options, asJSON bool) error {
	prompts, err := p.Prompts(ctx, o)
	if refusal, ok := errors.AsType[*runner.RefusalError](err); ok {
		fmt.Fprint(a.stderr, ui.Refusal(refusal.Stop))
		return errNoPass
	}
	if err != nil {
		return err
	}
	shown := ui.Prompts{}
	for _, sent := range prompts {
		shown.Prompts = append(shown.Prompts, ui.Prompt(sent))
	}
	return a.show(asJSON, shown, shown.Text())
}
