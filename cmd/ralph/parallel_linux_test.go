package main

import (
	"fmt"
	"strings"
	"testing"
)

// Four tasks are in their checks and four are with their workers when ralph is killed.
func TestKillWithEightTasksInFlight(t *testing.T) {
	const hold = `echo >> $OUT/held; until [ -f $OUT/go ]; do sleep 0.05; done`
	w := testWorld(t, map[string]string{
		"repo/PLAN.md":    benchPlan(8, func(int) string { return "none" }),
		"repo/ralph.toml": "jobs = 8\n[[check]]\nrun = '! ls task-* || { " + hold + "; }'\n",
		"worker.sh":       `echo "session" >> task-$RALPH_TASK.txt; [ $RALPH_TASK -le 4 ] || { ` + hold + `; }`,
	})
	run := w.command("ralph", "run", "PLAN.md", "--yes")
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = run.Process.Kill() })
	waitUntil(t, "eight steps", func() bool { return len(w.read("out/held")) == 8 })
	_ = run.Process.Kill()
	_ = run.Wait() // it was killed
	w.wantNoProcess(t)

	w.write(t, "out/go", "")
	mustMatch(t, w.run(t, 0, "ralph", "run", "PLAN.md", "--yes"), "DONE: 8 of 8")
	mustMatch(t, w.run(t, 0, "ralph", "verify"), "Verified: 9 commits")
	calls := w.read("out/calls")
	for task := 1; task <= 8; task++ {
		// A worker that was cut off is followed by another, which finds its files.
		sessions := 1 + (task-1)/4
		file := w.run(t, 0, "git", "show", fmt.Sprintf("ralph/bench:task-%d.txt", task))
		if strings.Count(calls, fmt.Sprintf("worker %d ", task)) != sessions || strings.Count(file, "session") != sessions ||
			strings.Count(calls, fmt.Sprintf("reviewer %d ", task)) != 1 {
			t.Errorf("task %d has %q after these calls:\n%s", task, file, calls)
		}
	}
}
