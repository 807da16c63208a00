package cli

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/term"

	"github.com/ralph/ralph/internal/config"
	"github.com/ralph/ralph/internal/runner"
	"github.com/ralph/ralph/internal/text"
)

// acceptWeak asks a person at a terminal, even under --yes, and offers to save a yes.
func (a *app) acceptWeak(ctx context.Context, weak runner.WeakSandbox) bool {
	if !term.IsTerminal(int(a.stdin.Fd())) || !term.IsTerminal(int(os.Stderr.Fd())) {
		return false
	}
	fmt.Fprintf(a.stderr, "Warning: %s:\n%s\n\n", weak.Risk, text.Clean(weak.Fix))
	if yes, _ := a.ask(ctx, "Go on without that?", nil); !yes { // an interrupt is a no
		return false
	}
	if save, _ := a.ask(ctx, fmt.Sprintf("Save `%s` in %s, for every repository?", weak.Line, text.Line(weak.File, 500)), nil); save {
		if err := config.AddSandboxLine(weak.File, weak.Line+" # remove this once a full sandbox can start here"); err != nil {
			a.complain(fmt.Errorf("the answer holds for this once, and is not saved: %w", err))
		}
	}
	fmt.Fprintln(a.stderr)
	return true
}
