package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ralph/ralph/internal/runner"
	"github.com/ralph/ralph/internal/text"
	"github.com/ralph/ralph/internal/version"
)

func (a *app) receipts() *cobra.Command {
	cmd := &cobra.Command{
		Use: "receipts", Short: "Push or fetch receipts, which git does not do by itself",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	add := func(verb, short, done string, move func(*runner.Project, context.Context, string) (int, error)) {
		cmd.AddCommand(&cobra.Command{
			Use: verb + " [REMOTE]", Short: short, Args: cobra.MaximumNArgs(1),
			RunE: a.inProject(func(ctx context.Context, p *runner.Project, args []string) error {
				remote := cmp.Or(optional(args), "origin")
				if len(args) == 0 && !p.Repo.HasRemote(remote) {
					return runner.Usage(fmt.Errorf("there is no remote named origin; name one, as in `ralph receipts %s upstream`", verb))
				}
				runs, err := move(p, ctx, remote)
				if err != nil && p.Repo.HasRemote(remote) && !errors.Is(err, version.ErrNewer) {
					return a.noPass(err) // the login or the network, as git says
				} else if err != nil {
					return runner.Usage(err)
				}
				fmt.Fprintf(a.stdout, done+"\n", text.Count(runs, "run"), text.Line(remote, 200))
				return nil
			}),
		})
	}
	add("push", "Send your receipts to a remote (default: origin)", "Pushed the receipts of %s to %s.", (*runner.Project).PushReceipts)
	add("fetch", "Get a remote's receipts (default: origin)", "Fetched the receipts of %s from %s.", (*runner.Project).FetchReceipts)
	return cmd
}
