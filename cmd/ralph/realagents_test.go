package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/ralph/ralph/internal/modeltest"
	"github.com/ralph/ralph/internal/tooltest"
)

// agentPrograms returns the pinned agent CLIs, and what they need on their PATH.
func agentPrograms(t *testing.T, agents ...string) (programs []string) {
	t.Helper()
	for _, name := range append(agents, "node") {
		programs = append(programs, tooltest.Path(t, name))
	}
	for _, name := range []string{"bash", "ps", "pgrep"} {
		if path, err := exec.LookPath(name); err == nil {
			programs = append(programs, path)
		}
	}
	return programs
}

// serve points the world's agent CLIs at a model that plays the steps.
func (w *world) serve(t *testing.T, agents []string, steps ...modeltest.Step) *modeltest.Server {
	t.Helper()
	model := modeltest.Start(steps...)
	t.Cleanup(model.Close)
	for _, name := range agents {
		env, err := model.Setup(name, w.path("home"))
		if err != nil {
			t.Fatal(err)
		}
		w.env = append(w.env, env...)
	}
	return model
}

var leapModule = map[string]string{
	"repo/go.mod":  "module example.com/leap\n\ngo 1.21\n",
	"repo/leap.go": "package leap\n\nfunc Leap(y int) bool { return y%4 == 0 }\n",
	"repo/leap_test.go": `package leap

import "testing"

func TestCenturies(t *testing.T) {
	if Leap(1900) || !Leap(2000) {
		t.Error("the centuries are wrong")
	}
}
`,
}

// mendLeap is a worker that needs three attempts, and a reviewer that rejects the second.
func mendLeap() []modeltest.Step {
	write := func(rule string) modeltest.Step {
		return modeltest.Shell("cat > leap.go <<'EOF'\npackage leap\n\nfunc Leap(y int) bool { return " + rule + " }\nEOF")
	}
	done := modeltest.Answer(`{"status": "done", "summary": "All tests pass", "commit_message": "Mend the centuries"}`)
	return []modeltest.Step{
		write("y%4 == 0 && y%100 != 0"), done,
		write("y%4 == 0 && y != 1900"), done,
		modeltest.Shell("cat leap.go"), modeltest.Answer(`{"verdict": "NEEDS_WORK", "findings": [
			{"severity": "P1", "introduced": true, "file": "leap.go", "line": 3, "title": "Only the tested year is mended", "evidence": "Leap(2100)"}]}`),
		write("y%4 == 0 && (y%100 != 0 || y%400 == 0)"), done,
		modeltest.Answer(`{"verdict": "SHIP", "prior": [{"finding": "F1", "state": "fixed"}]}`),
	}
}

// The CLIs, git and Go are real. Only the model is scripted.
func TestClaudeCodeAndCodexMendAGoTest(t *testing.T) {
	t.Parallel()
	const claude, codex = "claude:claude-opus-4-7:low", "codex:gpt-5.5:high"
	eachSandbox(t, func(t *testing.T, mechanism string, programs ...string) {
		goTool, err := exec.LookPath("go")
		if err != nil {
			t.Fatal(err)
		}
		// Both runs share a world, and so its build cache.
		w := testWorld(t, leapModule, append(append(programs, goTool), agentPrograms(t, "claude", "codex")...)...)
		if err := os.RemoveAll(w.path("home/.config/ralph")); err != nil {
			t.Fatal(err)
		}
		for _, pair := range [][2]string{{claude, codex}, {codex, claude}} {
			name, _, _ := strings.Cut(pair[0], ":")
			t.Run(name+" works", func(t *testing.T) {
				model := w.serve(t, []string{"claude", "codex"}, mendLeap()...)
				out := w.run(t, 0, "ralph", "run", "Mend the test with "+name, "--worker", pair[0], "--reviewer", pair[1], "--yes", "--watch")
				t.Log(out)
				mustMatch(t, out, `^Sandbox +`+mechanism, `check test: go test \./\.\.\.$`, `^\S+ +\S+ .*cat > leap.go`,
					`(?s)check test fails on the base.*check test failed.*check test passed.*review general failed.*check test passed.*review general passed.*^DONE`)
				mustMatch(t, w.sh(t, "ralph verify; git show ralph/mend-the-test-with-"+name), `^Verified: 1 commit`, `^    Mend the centuries$`, `^\+.*y%400`)
				wantNoRefusedHost(t, out)
				wantWire(t, model.Requests(), pair[0], pair[1])
				wantUsage(t, w.run(t, 0, "ralph", "status", "--json"))
			})
		}
	})
}

func wantWire(t *testing.T, requests []modeltest.Request, worker, reviewer string) {
	t.Helper()
	want := []string{worker, worker, worker, worker, reviewer, reviewer, worker, worker, reviewer}
	if len(requests) != len(want) {
		t.Fatalf("the model got %d requests, want %d", len(requests), len(want))
	}
	for i, r := range requests {
		if got := r.Agent + ":" + r.Model + ":" + r.Effort; got != want[i] {
			t.Errorf("request %d is for %s, want %s", i, got, want[i])
		}
	}
	for i, heard := range map[int]string{2: "the centuries are wrong", 4: "y != 1900", 6: "Only the tested year is mended"} {
		if !strings.Contains(requests[i].Prompt, heard) {
			t.Errorf("request %d lacks %q", i, heard)
		}
	}
	if strings.Contains(requests[4].Prompt, "All tests pass") {
		t.Error("the reviewer was told the worker's story")
	}
}

func wantUsage(t *testing.T, status string) {
	t.Helper()
	var got struct{ Usage map[string]float64 }
	if err := json.Unmarshal([]byte(status), &got); err != nil {
		t.Fatal(err)
	}
	if u := got.Usage; u["sessions"] != 5 || u["input_tokens"] == 0 || u["output_tokens"] == 0 || u["cost_usd"] == 0 {
		t.Errorf("want five sessions with their tokens and cost, got %s", status)
	}
}

func TestALoggedOutAgentStartsNothing(t *testing.T) {
	t.Parallel()
	for name, login := range map[string]string{"claude": "claude auth login", "codex": "codex login"} {
		t.Run(name, func(t *testing.T) {
			w := testWorld(t, nil, agentPrograms(t, name)...)
			model := w.serve(t, []string{name})
			w.env = append(w.env, "ANTHROPIC_API_KEY=")
			w.sh(t, "rm -rf ~/.codex")
			out := w.run(t, 3, "ralph", "run", "Count", "--reviewer", name, "--yes")
			mustMatch(t, out, `^TOOL_UNAVAILABLE: .*`+login, `^Nothing was spent`)
			if w.wantCalls(t); len(model.Requests()) > 0 {
				t.Error("the model was called")
			}
		})
	}
}

func TestALoginThatExpiresStopsTheRunAndCostsNoAttempt(t *testing.T) {
	t.Parallel()
	w := testWorld(t, nil, agentPrograms(t, "claude")...)
	w.serve(t, []string{"claude"}, modeltest.Shell("echo 1 > one.txt"), modeltest.Fail(401, "The token has expired"))
	mustMatch(t, w.run(t, 3, "ralph", "run", "Count", "--worker", "claude", "--yes"), `^TOOL_UNAVAILABLE: claude is logged out`)

	w.serve(t, []string{"claude"}, modeltest.Shell("cp one.txt two.txt"), modeltest.Say("I have counted."))
	out := w.run(t, 0, "ralph", "run", "--yes", "--watch=verbose")
	mustMatch(t, out, `attempt 1: claude is working`, `^\S+   Bash cp one.txt two.txt$`, `^\S+   > I have counted\.$`, `^DONE`)
	mustMatch(t, w.sh(t, "git show ralph/count:two.txt"), `^1$`)
}

func TestClaudeCodeAndCodexProposeChecks(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"claude", "codex"} {
		w := testWorld(t, map[string]string{
			"home/.config/ralph/config.toml": "worker = '" + name + "'\nreviewer = 'none'\n",
			"repo/ci/run.sh":                 ". ./sum.sh\n", "repo/sum.sh": "sum=3\n",
		}, agentPrograms(t, name)...)
		w.serve(t, []string{name}, modeltest.Answer(`{"checks": [{"name": "test", "run": "sh ci/run.sh", "tests": true}, {"run": "false"}]}`))
		mustMatch(t, w.run(t, 0, "ralph", "init", "--agent"), name+" is reading the repository", "`false` is left out")
		mustMatch(t, w.read("repo/ralph.toml"), `^run = "sh ci/run.sh"`)
	}
}
