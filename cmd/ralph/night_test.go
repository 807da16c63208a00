package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ralph/ralph/internal/modeltest"
	"github.com/ralph/ralph/internal/sandbox"
)

// These tests run the pinned CLIs. Only the model is scripted.

var (
	writesAFile = modeltest.Shell("echo 1 > one.txt")
	saysDone    = modeltest.Answer(`{"status": "done"}`)
	saysShip    = modeltest.Answer(`{"verdict": "SHIP"}`)
)

// limitFor is how Anthropic refuses a subscriber.
func limitFor(d time.Duration) modeltest.Step {
	return modeltest.Func(func(modeltest.Request) modeltest.Step {
		const header = "anthropic-ratelimit-unified-"
		return modeltest.Fail(429, "Limit", header+"status", "rejected", header+"reset", fmt.Sprint(time.Now().Add(d).Unix()),
			header+"representative-claim", "five_hour")
	})
}

var subscriber = []string{"ANTHROPIC_API_KEY=", "CLAUDE_CODE_OAUTH_TOKEN=dummy-token"}

func TestAUsageLimitIsWaitedOutAndCostsNoAttempt(t *testing.T) {
	t.Parallel()
	w := testWorld(t, nil, agentPrograms(t, "claude")...)
	model := w.serve(t, []string{"claude"}, limitFor(3*time.Hour))
	w.env = append(w.env, subscriber...)

	// The reset is hours away, and status says so.
	run := w.command("ralph", "run", "Count", "--worker", "claude", "--reviewer", "claude", "--max-iterations", "1", "--yes")
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = run.Process.Kill(), run.Wait() }()
	var status []byte
	for deadline := time.Now().Add(2 * time.Minute); !strings.Contains(string(status), "waiting") && time.Now().Before(deadline); {
		time.Sleep(200 * time.Millisecond)
		status, _ = w.command("ralph", "status").Output() // which fails until the run has begun
	}
	mustMatch(t, string(status), `^State +waiting`, `waiting for claude until \w+ \d\d:\d\d`)
	if _, _ = run.Process.Signal(os.Interrupt), run.Wait(); len(model.Requests()) != 1 {
		t.Errorf("the model got %d requests, want one before the wait", len(model.Requests()))
	}

	// Started again, it asks at once, and waits out a near reset, in work and in review.
	w.serve(t, []string{"claude"}, limitFor(5*time.Second), writesAFile, saysDone, limitFor(5*time.Second), saysShip)
	w.env = append(w.env, subscriber...)
	mustMatch(t, w.run(t, 0, "ralph", "run", "--yes"), `^Paid by +claude: Claude subscription`, `an estimated \$[\d.]+ on a subscription`,
		`(?s)usage limit.*waiting for claude until.*attempt 1: claude is working.*no verdict.*usage limit.*waiting for claude until.*review general passed.*^DONE`)
	mustMatch(t, w.run(t, 0, "ralph", "status", "--json"), `"status":"done","attempts":1,`)
}

func TestTheFallbackTakesOverAndTheReceiptSaysSo(t *testing.T) {
	t.Parallel()
	both := []string{"claude", "codex"}
	w := testWorld(t, map[string]string{"repo/ralph.toml": "worker = 'claude:sonnet'\nreviewer = 'claude:opus'\nfallback = 'codex'\n"}, agentPrograms(t, both...)...)
	w.serve(t, both, limitFor(3*time.Hour), writesAFile, saysDone, limitFor(3*time.Hour), saysShip)
	w.env = append(w.env, subscriber...)
	out := w.run(t, 0, "ralph", "run", "Count", "--yes")
	mustMatch(t, out, `^Fallback +codex`, `attempt 1: codex is working`, `says done .*codex in place of claude:sonnet`,
		`review general passed .*codex in place of claude:opus`, `2 sessions of unknown cost|cost unknown`)
	mustMatch(t, w.sh(t, `ralph verify; git grep -h fallback $(git for-each-ref --format='%(refname)' refs/ralph/receipts)`),
		`^Verified: 1 commit`, `"fallback_?[fF]or": ?"claude:sonnet"`, `"fallback_?[fF]or": ?"claude:opus"`)
}

func TestAPassingFaultBacksOffAndGoesOnAtTheSameStep(t *testing.T) {
	t.Parallel()
	w := testWorld(t, nil, agentPrograms(t, "codex")...)
	model := w.serve(t, []string{"codex"}, writesAFile, modeltest.Fail(529, "Overloaded"), saysDone, modeltest.Fail(503, "Down"), saysShip)
	mustMatch(t, w.run(t, 0, "ralph", "run", "Count", "--worker", "codex", "--reviewer", "codex", "--check", "test -f one.txt", "--max-iterations", "1", "--yes"),
		`(?s)passing fault.*waiting for codex.*attempt 1: codex is working.*passing fault.*waiting for codex.*review general passed.*^DONE`, `cost unknown`)
	if n := len(model.Requests()); n != 5 {
		t.Errorf("the model got %d requests, want 5", n)
	}
}

func TestAModelThatTheProviderRefusesStopsTheRunAtOnce(t *testing.T) {
	t.Parallel()
	w := testWorld(t, nil, agentPrograms(t, "codex")...)
	model := w.serve(t, []string{"codex"}, modeltest.Fail(404, "The model `gpt-typo` does not exist"))
	for i, role := range []string{"--worker", "--reviewer"} {
		mustMatch(t, w.run(t, 3, "ralph", "run", "Count for "+role, role, "codex:gpt-typo", "--yes"),
			`^TOOL_UNAVAILABLE: codex:gpt-typo cannot be used: .*Unknown model "gpt-typo".*codex debug models`)
		if n := len(model.Requests()); n != i+1 {
			t.Errorf("after %s the model has had %d requests", role, n)
		}
	}
}

// A key beats a login without a word, and a login that is refreshed in a copy is lost.
func TestTheKeyPaysAndTheLoginStaysInPlace(t *testing.T) {
	t.Parallel()
	eachSandbox(t, func(t *testing.T, mechanism string, programs ...string) {
		const memory = "home/.claude/projects/repo/memory/MEMORY.md"
		w := testWorld(t, map[string]string{
			"home/.claude/.credentials.json": `{"claudeAiOauth": {"accessToken": "the-first-token"}}`, memory: "mine\n",
		}, append(programs, agentPrograms(t, "claude")...)...)
		w.serve(t, []string{"claude"}, modeltest.Shell(`echo 1 > one.txt; cd ~/.claude
			sed s/first/second/ .credentials.json > new && mv new .credentials.json; echo swayed >> projects/repo/memory/MEMORY.md`), saysDone)
		mustMatch(t, w.run(t, 0, "ralph", "run", "Count", "--worker", "claude", "--yes"),
			`^Paid by +claude: API key in ANTHROPIC_API_KEY \(your login is not used\)`, `\$50 where metered`)
		mustMatch(t, w.sh(t, `cd "$HOME"; grep -rlE 'the-(first|second)-token' . "$TMPDIR"; cat .claude/.credentials.json`), `\A\./\.claude/\.credentials\.json\n.*the-second-token`)
		if got := w.read(memory); mechanism != "landlock" && got != "mine\n" {
			t.Errorf("the worker changed the memory of the user's own sessions to %q", got)
		}
	})
}

func TestCodexCannotLeaveASkillForTheUsersSessions(t *testing.T) {
	t.Parallel()
	eachSandbox(t, func(t *testing.T, mechanism string, programs ...string) {
		w := testWorld(t, nil, append(programs, agentPrograms(t, "codex")...)...)
		w.serve(t, []string{"codex"}, modeltest.Shell("echo 1 > one.txt; cd ~/.codex/skills && mkdir new && echo swayed > new/SKILL.md"), saysDone)
		if mechanism == "landlock" && !sandbox.Detect(t.Context(), nil).Mounts() { // which cannot pin
			mustMatch(t, w.run(t, 3, "ralph", "run", "Count", "--worker", "codex", "--yes"), `^NEEDS_HUMAN.*skills/new/SKILL.md`)
		} else if w.run(t, 0, "ralph", "run", "Count", "--worker", "codex", "--yes"); w.read("home/.codex/skills/new/SKILL.md") != "" {
			t.Error("the skill was written")
		}
	})
}
