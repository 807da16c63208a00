package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ralph/ralph/internal/demo"
	"github.com/ralph/ralph/internal/runner"
	"github.com/ralph/ralph/internal/text"
)

func (a *app) demo() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo [DIR]",
		Short: "See the loop at work on a small repository, with scripted agents",
		Long: "Make a small repository in DIR, or in a temporary folder, and run the real loop on it.\n" +
			"The agents are scripted, so it needs only git and costs nothing.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			d, err := demo.Make(ctx, optional(args), a.env)
			if err != nil {
				return runner.Usage(err)
			}
			fmt.Fprintf(a.stdout, demo.Opening, text.Line(d.Dir, 500))
			p, err := runner.Open(ctx, d.Dir, d.Env)
			if err != nil {
				return err
			}
			defer p.Close()
			// Only ralph's own scripts run here.
			p.AcceptWeak = func(context.Context, runner.WeakSandbox) bool { return true }
			if err := a.drive(ctx, p, runner.Options{Work: new(demo.Task)}, driving{yes: true}); err != nil {
				return err
			}
			fmt.Fprint(a.stdout, "\n$ ralph verify\n")
			if err := a.verifyRange(ctx, p, "", false); err != nil {
				return err
			}
			fmt.Fprintf(a.stdout, demo.Closing, text.Line(text.Command("cd", d.Dir), 500))
			return nil
		},
	}
	// Nothing is spent, so nothing is asked; the flag is for scripts that pass it to every command.
	cmd.Flags().BoolP("yes", "y", false, "has no effect, as the demo never asks")
	return cmd
}

// demoAgent is the demo's worker and reviewer.
func (a *app) demoAgent() *cobra.Command {
	return &cobra.Command{
		Use: demo.AgentCommand, Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return demo.Agent(a.env, a.stdout) },
	}
}
