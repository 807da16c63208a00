package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ralph/ralph/internal/config"
	"github.com/ralph/ralph/internal/receipt"
	"github.com/ralph/ralph/internal/runner"
)

func (a *app) signer() *cobra.Command {
	cmd := &cobra.Command{
		Use: "signer", Short: "Print your line for an allowed_signers file", Args: cobra.NoArgs,
		RunE: a.inProject(func(ctx context.Context, p *runner.Project, _ []string) error {
			signer, err := p.Signer(ctx)
			if err == nil {
				fmt.Fprintln(a.stdout, signer)
			}
			return err
		}),
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "add [NAME KEY]",
		Short:   "Trust a signer's receipts in this repository (default: yours)",
		Long:    "Add a signer to " + config.SignersFile + ", for you to commit. KEY is a public key, or a file that holds one.",
		Example: "  ralph signer add\n  ralph signer add ci@example.com ci-key.pub",
		RunE: a.inProject(func(ctx context.Context, p *runner.Project, args []string) error {
			signer, err := signerOf(ctx, p, args)
			if err != nil {
				return err
			}
			added, err := p.AddSigner(signer)
			switch {
			case err != nil:
			case added:
				fmt.Fprintf(a.stdout, "Added to %s. It counts once it is committed on the base branch.\n", config.SignersFile)
			default:
				fmt.Fprintf(a.stdout, "%s lists that key already.\n", config.SignersFile)
			}
			return err
		}),
	})
	return cmd
}

func signerOf(ctx context.Context, p *runner.Project, args []string) (receipt.Signer, error) {
	if len(args) == 0 {
		return p.Signer(ctx)
	}
	// The line that `ralph signer` prints can be pasted with or without quotes.
	name, key, ok := strings.Cut(strings.Join(args, " "), " ")
	if !ok {
		return receipt.Signer{}, runner.Usage(errors.New("give both a name and a key, or neither to add yourself"))
	}
	data, err := os.ReadFile(key)
	if err != nil {
		data = []byte(key)
	}
	signer, err := receipt.NewSigner(name, data)
	return signer, runner.Usage(err)
}
