package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ralph/ralph/internal/modeltest"
	"github.com/ralph/ralph/internal/text"
	"github.com/ralph/ralph/internal/tooltest"
	"github.com/ralph/ralph/internal/usertest"
)

// eachRealAgent runs body in a fresh world with a pinned CLI and a scripted
// model, under each mechanism and as each kind of user.
func eachRealAgent(t *testing.T, name string, body func(*testing.T, world, *modeltest.Server)) {
	locate := func() usertest.Paths {
		return usertest.Paths{"ralph": binary, "bwrap": tooltest.Path(t, "bwrap"), "node": tooltest.Path(t, "node"), name: tooltest.Path(t, name)}
	}
	usertest.Each(t, locate, func(t *testing.T, paths usertest.Paths) {
		if usertest.Rerun() {
			binary = paths["ralph"]
		}
		eachMechanism(t, paths["bwrap"], func(t *testing.T, _ string, programs ...string) {
			files := map[string]string{"home/.config/ralph/config.toml": "", "repo/ralph.toml": "protect = [\"migrations/**\"]\n"}
			w := testWorld(t, files, slices.Concat(programs, installed(t, "bash"), []string{paths["node"], paths[name]})...)
			model := modeltest.Start()
			defer model.Close()
			env, err := model.Setup(name, filepath.Join(w.dir, "home"))
			if err != nil {
				t.Fatal(err)
			}
			w.env = append(w.env, env...)
			body(t, w, model)
		})
	})
}

// workTwice has an agent work and review in two runs, neither of which may raise an alarm about its files.
func workTwice(t *testing.T, w world, name string, model *modeltest.Server, command, check string) {
	for _, task := range []string{"First", "Second"} {
		model.Add(modeltest.Shell(command+" && echo done > done.txt"), modeltest.Answer(`{"status": "done"}`), modeltest.Answer(`{"verdict": "SHIP"}`))
		w.run(t, 0, "ralph", "run", task, "--yes", "--worker", name, "--reviewer", name, "--check", "test -f done.txt && "+check)
	}
}

// Claude Code lets no model touch its login, so testdata/confined/agent-files.txtar has the rename in its folder.
func TestClaudeWorksInAFreshHome(t *testing.T) {
	eachRealAgent(t, "claude", func(t *testing.T, w world, model *modeltest.Server) {
		workTwice(t, w, "claude", model, "git status", "true")
		if entries, err := os.ReadDir(filepath.Join(w.dir, "home/.claude")); len(entries) == 0 {
			t.Errorf("what it saved did not reach the real HOME: %v", err)
		}
	})
}

func TestCodexWorksInAFreshHomeAndKeepsItsLogin(t *testing.T) {
	eachRealAgent(t, "codex", func(t *testing.T, w world, model *modeltest.Server) {
		// The scripted provider is named by flags, so that Codex's folder need not exist.
		program, folder := filepath.Join(w.dir, "bin/codex"), filepath.Join(w.dir, "home/.codex")
		settings, err := os.ReadFile(filepath.Join(folder, "config.toml"))
		if err != nil {
			t.Fatal(err)
		}
		args, table := []string{program + ".real"}, ""
		for line := range strings.Lines(strings.ReplaceAll(string(settings), "SCRIPTED_MODEL_KEY", "CODEX_API_KEY")) {
			if key, value, ok := strings.Cut(strings.TrimSpace(line), " = "); ok {
				args = append(args, "-c", table+key+"="+value)
			} else if strings.HasPrefix(line, "[") {
				table = strings.Trim(line, "[]\n") + "."
			}
		}
		wrapper := "#!/bin/sh\ncase $1 in exec) shift; exec " + text.Command(slices.Insert(args, 1, "exec")...) + ` "$@";; esac` + "\nexec " + text.Command(args[0]) + ` "$@"`
		if err := errors.Join(os.RemoveAll(folder), os.Rename(program, args[0]), os.WriteFile(program, []byte(wrapper), 0o755)); err != nil {
			t.Fatal(err)
		}
		w.env = append(w.env, "CODEX_API_KEY=dummy-key")
		port := regexp.MustCompile(`127\.0\.0\.1:(\d+)`).FindSubmatch(settings)[1] // which ralph cannot learn from a wrapper
		w.write(t, "home/.config/ralph/config.toml", "sandbox.ports = ["+string(port)+"]\n")

		workTwice(t, w, "codex", model, "echo dummy-login | codex login --with-api-key", `! cat ~/.codex/auth.json && test -z "$CODEX_API_KEY"`)
		if saved, err := os.ReadFile(filepath.Join(folder, "auth.json")); !strings.Contains(string(saved), "dummy-login") {
			t.Errorf("the login holds %q (%v)", saved, err)
		}
	})
}

func TestGuardAdvisesClaudeInsideTheSandbox(t *testing.T) {
	eachRealAgent(t, "claude", func(t *testing.T, w world, model *modeltest.Server) {
		model.Add(
			modeltest.Shell("echo done > done.txt"), modeltest.Shell("git clean -fd"), modeltest.Write("migrations/1.sql", "drop"),
			modeltest.Say("Finished."), modeltest.Answer(`{"status": "done"}`))
		w.run(t, 0, "ralph", "run", "Work", "--yes", "--worker", "claude", "--reviewer", "none", "--check", "test -f done.txt")
		requests := model.Requests()
		for _, advice := range []string{"The config protects this path", "You have not given your answer"} {
			if !strings.Contains(requests[len(requests)-1].Prompt, advice) {
				t.Errorf("Claude was not told %q", advice)
			}
		}
		if _, err := os.Stat(filepath.Join(w.dir, "home/.claude/settings.json")); err == nil {
			t.Error("the hooks were installed in the user's settings")
		}
	})
}

// With ralph's sandbox off, Codex's own is on, and must leave a build somewhere to cache.
func TestUnconfinedCodexCanWriteItsCaches(t *testing.T) {
	files := map[string]string{"home/.config/ralph/config.toml": "[sandbox]\nmode = \"off\"\n"}
	w := testWorld(t, files, append(installed(t, "bash"), tooltest.Path(t, "node"), tooltest.Path(t, "codex"), tooltest.Path(t, "bwrap"))...)
	model := modeltest.Start(modeltest.Shell(`mkdir -p "$GOCACHE" && echo done > done.txt`), modeltest.Answer(`{"status": "done"}`))
	defer model.Close()
	env, err := model.Setup("codex", filepath.Join(w.dir, "home"))
	if err != nil {
		t.Fatal(err)
	}
	w.env = append(w.env, env...)
	w.run(t, 0, "ralph", "run", "Work", "--yes", "--worker", "codex", "--reviewer", "none", "--check", "test -f done.txt", "--max-iterations", "1")
}
