package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ralph/ralph/internal/runner"
	"github.com/ralph/ralph/internal/ui"
)

func (a *app) init() *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a short commented ralph.toml from what is detected",
		Long: "Write a short commented ralph.toml at the top of the repository, with the agents that are logged in,\n" +
			"the checks that are detected and any settings of Flow-Next's Ralph. It never replaces a file.",
		Args: cobra.NoArgs,
		RunE: a.inProject(func(ctx context.Context, p *runner.Project, _ []string) error {
			content, notes, err := p.Init(ctx)
			if err == nil {
				_, err = fmt.Fprint(a.stdout, ui.Initialised(content, notes))
			}
			return err
		}),
	}
}
