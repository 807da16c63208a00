package main

import (
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func TestOnlyRalphTemporalLinksTheSDK(t *testing.T) {
	t.Parallel()
	out, err := exec.Command("go", "version", "-m", binary).CombinedOutput()
	if err != nil || !strings.Contains(string(out), "spf13/cobra") || strings.Contains(string(out), "temporal.io") || strings.Contains(string(out), "grpc") {
		t.Errorf("%v\n%s", err, out)
	}
	w := testWorld(t, nil)
	mustMatch(t, w.run(t, 2, "ralph", "run", "Count", "--remote", "origin"), `--remote goes with --pr or --temporal`)
	mustMatch(t, w.run(t, 2, "ralph", "run", "Count", "--task-queue", "big"), `--task-queue goes with --temporal`)
	mustMatch(t, w.run(t, 2, "ralph", "run", "Count", "--temporal", freeAddress(t)),
		`needs the program ralph-temporal, which is neither beside ralph nor on PATH`)
}

// The server suggests continuing as new after a few dozen events, so the run does so many times with steps under way.
func TestTemporalOutlivesAWorkerTheClientAndTheServer(t *testing.T) {
	t.Parallel()
	s := newServer(t, "limit.historyCount.suggestContinueAsNew=60")
	f := newFleet(t, s, `[ $RALPH_TASK -le 2 ] || hold go; `+writesItsFile, map[string]string{
		"repo/PLAN.md": widePlan(5), "repo/ralph.toml": "jobs = 2\n[[check]]\nrun = 'true'\n",
	})
	workers := f.hire(t, "a", "b")
	client := f.submit(t, "PLAN.md")
	f.held(t, 2)
	client.says(t, `(?s)landed.*landed`)

	client.end(syscall.SIGKILL)
	f.killMirror()
	workers["a"].end(syscall.SIGKILL)
	workers["a"].wantNoProcess(t)
	s.end(syscall.SIGKILL)
	mustMatch(t, f.run(t, 0, "ralph", "status"), `is on Temporal, and what is known of it here may be out of date: .* cannot be reached`)
	mustMatch(t, f.run(t, 2, "ralph", "run", "PLAN.md", "--yes"), `is already running on Temporal`)
	s.start(t)

	client = f.submit(t, "PLAN.md")
	client.says(t, `is under way on Temporal`)
	f.write(t, "out/go", "")
	mustMatch(t, client.exits(t, 0), `^DONE: 5 of 5`)
	f.wantLandedOnce(t, "ralph/bench", 5)
	mustMatch(t, f.run(t, 0, "ralph", "verify"), `^Verified: 6 commits`)
	mustMatch(t, s.cli(t, "workflow", "list"), `ContinuedAsNew .* ralph\.run`)
	s.keepHistory(t, "continued", "WorkflowType='ralph.run' AND ExecutionStatus='ContinuedAsNew'", 3)
	// The session that died with its worker ran again, and cost its task no attempt.
	if calls := f.read("out/calls"); strings.Count(calls, "worker ") < 6 || !regexp.MustCompile(`worker \d 1 a`).MatchString(calls) || regexp.MustCompile(`worker \d 2`).MatchString(calls) {
		t.Errorf("got the sessions\n%s", calls)
	}
}
