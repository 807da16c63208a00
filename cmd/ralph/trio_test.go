package main

import (
	"os/exec"
	"strings"
	"testing"

	. "github.com/ralph/ralph/internal/modeltest"
	"github.com/ralph/ralph/internal/tooltest"
)

// In these tests the agent CLIs and gopls are real. Only the model is scripted.

func TestTrioAsksHaikuSonnetAndOpus(t *testing.T) {
	t.Parallel()
	w := testWorld(t, map[string]string{
		"repo/ralph.toml": "worker = \"claude:sonnet\"\nreviewer = \"trio\"\n",
		"repo/plan.md":    "# Answer\n\n### Task 1: Write it\n- [ ] The answer is 42\n",
	}, agentPrograms(t, "claude")...)
	// The trio turns Proof of Work on, and a command counts once the worker's events show it.
	done := Answer("{\"status\": \"done\", \"evidence\": [{\"criterion\": \"1\", \"evidence\": \"`grep -x 42 answer.txt` finds it\"}]}")
	model := w.serve(t, []string{"claude"}, Shell("echo 42 > answer.txt"), done, Shell("grep -x 42 answer.txt"), done, Answer(`{"verdict": "SHIP"}`))
	mustMatch(t, w.run(t, 0, "ralph", "run", "plan.md", "--yes"), "(?s)proof failed.* was not run.*proof passed", "^DONE")

	reviews := model.Requests()[4:]
	if len(reviews) != 3 {
		t.Fatalf("got %d reviews", len(reviews))
	}
	for i, want := range [][2]string{{"haiku", "first and quickest tier"}, {"sonnet", "Trace what the changed code does"}, {"opus", "audit the factual claims"}} {
		if r := reviews[i]; !strings.HasPrefix(r.Model, "claude-"+want[0]) || !strings.Contains(r.Prompt, want[1]) {
			t.Errorf("tier %d went to %s; want %s with %q", i+1, r.Model, want[0], want[1])
		}
	}
}

// graphWorld has a Go module, a worker that runs work, and Claude Code as a reviewer with a code graph.
func graphWorld(t *testing.T, server, work string, programs ...string) world {
	t.Helper()
	goTool, err := exec.LookPath("go")
	if err != nil {
		t.Fatal(err)
	}
	programs = append(append(programs, goTool, tooltest.Path(t, "gopls")), agentPrograms(t, "claude")...)
	return testWorld(t, map[string]string{
		"repo/ralph.toml":                "reviewer = \"claude:sonnet\"\ncheck = []\nsetup = \"\"\n[graph]\ncommand = " + server + "\n",
		"repo/go.mod":                    "module example.com/limit\n\ngo 1.21\n",
		"home/.config/go/telemetry/mode": "off",
		"worker.sh":                      work,
	}, programs...)
}

// graphReceipts returns the lines of the receipts that speak of the code graph.
func graphReceipts(t *testing.T, w world) string {
	t.Helper()
	return w.sh(t, `git grep -h mcp_graph $(git for-each-ref --format='%(refname)' refs/ralph/receipts) || true`)
}

func TestCodeGraph(t *testing.T) {
	t.Parallel()
	const gopls, code = `["gopls", "mcp"]`, `printf 'package limit\n\nfunc AllowBurst() {}\n' > limit.go`
	claude, run := []string{"claude"}, []string{"run", "Add a limit", "--yes"}
	ship, search := Answer(`{"verdict": "SHIP"}`), Tool("mcp__ralph_graph__go_search", map[string]any{"query": "Allow"})

	t.Run("used when asked again", func(t *testing.T) {
		eachSandbox(t, func(t *testing.T, _ string, programs ...string) {
			w := graphWorld(t, gopls, code, programs...)
			model := w.serve(t, claude, ship, search, ship)
			w.run(t, 0, "ralph", run...)
			mustMatch(t, model.Requests()[2].Prompt, "An earlier answer did not count", `AllowBurst \(Function in .*limit.go`)
			mustMatch(t, graphReceipts(t, w), `"mcp_graph_available": ?true`, "used in 1 call")
			w.run(t, 0, "ralph", "verify")
		})
	})
	t.Run("used by Codex, from where go install puts it", func(t *testing.T) {
		eachSandbox(t, func(t *testing.T, _ string, programs ...string) {
			w := graphWorld(t, gopls, code, append(programs, tooltest.Path(t, "codex"))...)
			w.sh(t, `mkdir -p ~/go/bin && cp ../bin/gopls ~/go/bin && rm ../bin/gopls`)
			w.env[0] += ":" + w.path("home/go/bin")
			w.serve(t, []string{"codex"}, search, ship)
			w.run(t, 0, "ralph", "run", "Add a limit", "--yes", "--reviewer", "codex")
			mustMatch(t, graphReceipts(t, w), "used in 1 call")
		})
	})
	t.Run("unused", func(t *testing.T) {
		t.Parallel()
		w := graphWorld(t, gopls, code)
		model := w.serve(t, claude, Answer(`{"verdict": "SHIP", "summary": "I used go_search.", "graph_fallback": "It was down, so I read the code."}`))
		mustMatch(t, w.run(t, 3, "ralph", run...), "^NO_EVIDENCE", "the code graph was available, and it did not use it")
		w.wantCalls(t, "worker 1 1")
		if asked, receipts := len(model.Requests()), graphReceipts(t, w); asked != 6 || receipts != "" {
			t.Errorf("asked %d times, with the receipts %q", asked, receipts)
		}
	})
	t.Run("unavailable", func(t *testing.T) {
		t.Parallel()
		w := graphWorld(t, `["gopls", "mcp", "-no-such-flag"]`, code)
		model := w.serve(t, claude, Answer(`{"verdict": "SHIP", "graph_fallback": "Searched for AllowBurst: no callers"}`))
		w.run(t, 0, "ralph", run...)
		mustMatch(t, model.Requests()[0].Prompt, "You have no code graph")
		mustMatch(t, graphReceipts(t, w), `"mcp_graph_available": ?false`, "exited with status 2.*instead: Searched for AllowBurst")
	})
	t.Run("documents only", func(t *testing.T) {
		t.Parallel()
		w := graphWorld(t, gopls, "echo 'Limits are per user.' > README.md")
		model := w.serve(t, claude, ship)
		w.run(t, 0, "ralph", run...)
		mustMatch(t, graphReceipts(t, w), `"mcp_graph_available": ?true`, "not needed for this change")
		if asked := len(model.Requests()); asked != 1 {
			t.Errorf("asked %d times", asked)
		}
	})
}
