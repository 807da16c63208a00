package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/proc"
	"github.com/ralph/ralph/internal/text"
)

// repoPrompt asks the running RepoPrompt app for a review, through its CLI.
// This adapter is built from its documentation and source, and has not run against the app.
type repoPrompt struct{}

func (repoPrompt) profile() profile {
	return profile{
		name: "rp", programs: []string{"rpce-cli", "rp-cli"}, reviewOnly: true,
		install: "in RepoPrompt's settings, enable the MCP server and install the CLI",
		login:   "set up a model in RepoPrompt's settings",
	}
}

var rpWindow = text.Lazy(`(?i)"window_?id"\s*:\s*(\d+)`)

func (repoPrompt) launch(s *session) (launch, error) {
	// The app, not the CLI, does the work, so there is nothing to follow until the reply.
	return launch{event: func([]byte) {}, exec: func(ctx context.Context, cmd proc.Cmd) (proc.Result, error) {
		cmd.Idle = 0
		reply, exit, err := s.callRepoPrompt(ctx, cmd, "bind_context", object{"op": "bind", "working_dirs": []string{s.Dir}, "create_if_missing": true})
		window := rpWindow().FindStringSubmatch(reply)
		if err != nil || exit != (proc.Result{}) || window == nil {
			return exit, err
		}
		cmd.Args = append(cmd.Args, "-w", window[1])
		reply, exit, err = s.callRepoPrompt(ctx, cmd, "context_builder", object{"instructions": s.Prompt, "response_type": "review"})
		var result struct{ Review struct{ Response string } }
		if json.Unmarshal([]byte(reply), &result) == nil && result.Review.Response != "" {
			s.say(result.Review.Response)
			s.succeed()
		}
		return exit, err
	}}, nil
}

// callRepoPrompt calls one of the app's tools, with its arguments on stdin.
func (s *session) callRepoPrompt(ctx context.Context, cmd proc.Cmd, tool string, arguments object) (string, proc.Result, error) {
	input, err := json.Marshal(arguments)
	if err != nil {
		return "", proc.Result{}, err
	}
	reply := text.NewTail(maxEvent)
	cmd.Args = slices.Concat(cmd.Args, []string{"--raw-json", "-c", tool, "-j", "@-"})
	cmd.Stdin, cmd.Stdout = bytes.NewReader(input), s.logged(reply)
	exit, err := s.Exec(ctx, cmd)
	if said := strings.TrimSpace(reply.String()); exit.Code > 0 && !exit.TimedOut && said != "" {
		s.fail(diagnose(0, said)) // it prints a tool's error on stdout
	}
	return reply.String(), exit, err
}

func (repoPrompt) account(_ context.Context, p prober) (Account, error) {
	if p.spec.Model != "" {
		return Account{}, errors.New("rp takes no model: choose it in RepoPrompt's settings, and write just rp")
	}
	return Account{Description: "the provider that RepoPrompt is set up with", Metered: true}, nil
}

func (repoPrompt) footprint(home, string) Footprint { return Footprint{} }
