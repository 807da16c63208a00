package agent

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/ralph/ralph/internal/proc"
	"github.com/ralph/ralph/internal/text"
)

const codexUnconfined = "danger-full-access"

// codexSandbox returns the flags for Codex's own sandbox, which is on where ralph has none.
func codexSandbox(s *session) []string {
	switch {
	case s.Confined:
		return []string{"--sandbox", codexUnconfined}
	case !s.works():
		return []string{"--sandbox", "read-only"}
	}
	// Without its own entry, .git is read-only and no git command that writes works.
	writable := append([]string{filepath.Join(s.Dir, ".git"), s.Scratch}, s.Writable...)
	return append([]string{"--sandbox", "workspace-write", "-c", "sandbox_workspace_write.network_access=true"},
		option("--add-dir", slices.DeleteFunc(writable, func(dir string) bool { return !exists(dir) })...)...)
}

// codexSandboxFailure says why Codex's own sandbox cannot start, or returns "". It needs
// what ralph's needs, so that where ralph has none, each of Codex's commands may fail.
func codexSandboxFailure(ctx context.Context, p prober) (string, error) {
	output, exit, err := p.ask(ctx, "sandbox", "-c", `sandbox_mode="read-only"`, "--", "/bin/sh", "-c", ":")
	if err != nil || exit == (proc.Result{}) {
		return "", err
	}
	return fmt.Sprintf("status %d: %s", exit.Code, text.Line(lastLines(output), maxDetail)), nil
}

// checkCodexSandbox refuses a Codex that could run no command.
func checkCodexSandbox(ctx context.Context, p prober) error {
	if p.Confined || p.old() || readCodexConfig(p.Env).Sandbox == codexUnconfined {
		return nil // an older one has another command for this, and its first session tells
	}
	failure, err := codexSandboxFailure(ctx, p)
	if failure == "" {
		return err
	}
	return fmt.Errorf("codex could run no command, as ralph has no sandbox here and Codex's own cannot start (%s): "+
		"allow user namespaces for bubblewrap, or, to let it run unconfined, put sandbox_mode = %q at the top of %s",
		failure, codexUnconfined, filepath.Join(codexDir(p.Env), "config.toml"))
}

// execCodex starts Codex, and without its own sandbox if that cannot start and the user's settings do without it.
func (s *session) execCodex(ctx context.Context, cmd proc.Cmd) (proc.Result, error) {
	if !s.Confined && readCodexConfig(s.Env).Sandbox == codexUnconfined {
		failure, err := codexSandboxFailure(ctx, prober{Call: s.Call, profile: s.profile})
		if err != nil {
			return proc.Result{}, err
		}
		if failure != "" {
			cmd.Args[slices.Index(cmd.Args, "--sandbox")+1] = codexUnconfined
			s.progress(Activity{Notice: true, Text: "codex runs with no sandbox, as its own cannot start and its sandbox_mode allows that"})
		}
	}
	return s.Exec(ctx, cmd)
}
