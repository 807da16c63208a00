package main

import (
	"os"
	"strings"
	"testing"

	"github.com/ralph/ralph/internal/modeltest"
)

// heldWorld has two tasks at once. Each session waits for a file in out/ that
// is named after it, as go.worker.1.2 is for task 1's second attempt, or for go.
// The reviewer rejects task 1's first attempt.
func heldWorld(t *testing.T) world {
	const hold = `until test -e "$OUT/go" -o -e "$OUT/go.$RALPH_ROLE.$RALPH_TASK.$RALPH_ATTEMPT"; do sleep 0.1; done` + "\n"
	w := testWorld(t, map[string]string{
		"repo/PLAN.md":    twoTasks,
		"repo/ralph.toml": "jobs = 2\n[[check]]\nname = 'test'\nrun = 'echo all is well'\n",
		"worker.sh": `echo $RALPH_ATTEMPT > task-$RALPH_TASK.txt
			head -c $((RALPH_TASK == 1 ? 100000 : 10000000)) /dev/zero | tr '\0' x >&2; printf '\n\033[2J\033]0;retitled\007\033[?1049l<b>rude</b> \377\n' >&2
			` + hold,
		"reviewer.sh": hold + `if test $RALPH_TASK.$RALPH_ATTEMPT != 1.1; then echo '{"verdict": "SHIP"}'; else
			printf '%s\n' '{"verdict": "NEEDS_WORK", "findings": [{"severity": "P1", "introduced": true, "file": "task-1.txt", "line": 1, "title": "No \u001b[2Jgreeting"}]}'; fi`,
	})
	// A run that was detached has no terminal to end with.
	t.Cleanup(func() { _ = w.command("ralph", "stop", "--now").Run() })
	return w
}

func TestDetachWatchAndSteer(t *testing.T) {
	t.Parallel()
	w := heldWorld(t)
	first := w.terminal(t, 100, 40)
	first.run("ralph run PLAN.md --detach")
	first.sees(`^Worker +w`, `^Start\? \[y/N\]`)
	first.press("y", "Enter")
	first.sees(`goes on in the background`, `^  ralph watch plan-\w+ `, `^  ralph stop --run plan-`, `^exit 0`)
	first.close()

	term := w.terminal(t, 80, 24)
	term.run("ralph watch")
	term.sees(`ralph +Greetings +running`, `0 of 2 done · 2 working`, `● 1 +English +working · attempt 1`, `^ +2 +work · w`, `q leave\n\z`)
	if !term.hasColour() {
		t.Error("the screen has no colour")
	}

	// The log of a step in flight, whose output is as rude as can be.
	term.press("Enter")
	term.sees(`Task 1: English`, `│ <b>rude</b> \x{FFFD}$`, `q back\n\z`)
	if got := term.tmux("display-message", "-p", "#{alternate_on} #{pane_title}"); !strings.HasPrefix(got, "1 ") || strings.Contains(got, "retitled") {
		t.Errorf("an agent's escapes have reached the terminal: %s", got)
	}
	term.press("q", "p")
	term.sees(`Greetings +paused`, `paused by Test`, `r resume`)
	w.write(t, "out/go.worker.1.1", "")
	if screen := term.sees(`1 +the worker says done`); strings.Contains(screen, "rules") {
		t.Errorf("a gate has run in a pause:\n%s", screen)
	}
	term.press("r")
	term.sees(`Greetings +running`, `✓ rules +✓ check test +● review general`, `2 receipts for attempt 1`)
	w.write(t, "out/go.reviewer.1.1", "")
	term.sees(`English +working · attempt 2 · 1 finding`, `✗ review general`, `F1 P1 task-1.txt:1 No greeting`, `3 receipts · 2 sessions · cost unknown`)
	term.press("Down")
	term.sees(`› ● 2`)
	term.press("l")
	term.sees(`Task 2: French`, `│ x+…$`)
	term.press("l")

	term.tmux("resize-window", "-x", "132", "-y", "43")
	term.sees(`^ Tasks ─{124}$`, `\A(.*\n){42}.*q leave\n\z`)
	term.tmux("resize-window", "-x", "40", "-y", "10")
	term.sees(`\A ralph +Greetings +running`, `^ Tasks ─{32}$`, `\A(.*\n){9}.*q leave\n\z`)
	term.tmux("resize-window", "-x", "80", "-y", "24")

	for _, key := range []string{"q", "C-c"} {
		term.press(key)
		term.sees(`^Run plan-\w+ is still running: 0 of 2 tasks done`, `^exit 0`)
		term.wantShell()
		term.run("NO_COLOR=yes ralph watch")
		if term.sees(`✗ review general`, `q leave\n\z`); term.hasColour() {
			t.Error("the screen has colour under NO_COLOR")
		}
	}
	w.write(t, "out/go", "")
	term.sees(`^DONE: 2 of 2 tasks done`, `^  git merge ralph/greetings`, `^exit 0`)
	term.wantShell()

	// A past run stays on the screen until the user leaves.
	term.run("ralph watch")
	term.sees(`Greetings +DONE`, `✓ 1 +English +done · \w+ · 2 attempts`)
	term.press("p")
	term.sees(`is not running: it has finished as DONE`)
}

func TestRunOnTheScreen(t *testing.T) {
	t.Parallel()
	w := heldWorld(t)
	term := w.terminal(t, 80, 24)
	start := func() {
		t.Helper()
		term.run("ralph run PLAN.md --watch --yes")
		term.sees(`^ +1 +work · w`, `^ +2 +work · w`, `q leave\n\z`)
	}
	// With a trap, the shell goes on to show the exit code of a command that was interrupted.
	term.run("trap : INT")

	start()
	term.press("C-c")
	term.sees(`^STOPPED: the work so far is saved`, `^exit 130`)
	term.wantShell()

	start()
	term.press("C-c", "C-c")
	term.sees(`exit 130$`)
	term.wantShell()

	start()
	term.press("s")
	term.sees(`Greetings +stopping`, `S stop now`)
	term.press("S")
	term.sees(`^STOPPED: stopped at once`, `^exit 3`)
	term.wantShell()

	// Leaving the screen leaves the run in plain lines.
	start()
	term.press("q")
	term.sees(`^\S+ \[2\] attempt 1: w is working`)
	term.wantShell()
	w.write(t, "out/go", "")
	term.sees(`^DONE`, `^exit 0`)
}

func TestReviewOnTheScreen(t *testing.T) {
	t.Parallel()
	w := testWorld(t, map[string]string{"reviewer.sh": `until [ -e "$OUT/go" ]; do sleep 0.05; done; echo '{"verdict": "SHIP"}'`})
	w.sh(t, "git switch -qc feature; echo 42 > answer.txt; git add .; git commit -qm Answer")
	term := w.terminal(t, 80, 24)
	term.run("ralph review main --watch --yes")
	term.sees(`review general`, `q leave\n\z`)
	w.write(t, "out/go", "")
	term.sees(`^PASS`, `^exit 0`)
	term.wantShell()
}

// A background job would be suspended if it took the terminal over.
func TestNoScreenForABackgroundJob(t *testing.T) {
	t.Parallel()
	term := testWorld(t, nil).terminal(t, 80, 24)
	term.run("ralph run Count --watch --yes & wait $!")
	term.sees(`the worker says done`, `^DONE`, `^exit 0`)
}

// ralph is started again for every process that it supervises, so no library may do work at its start.
func TestStartLeavesTheTerminalAlone(t *testing.T) {
	t.Parallel()
	w := testWorld(t, nil)
	w.write(t, "bin/tmux", "#!/bin/sh\necho tmux >> \"$OUT/calls\"\n")
	if err := os.Chmod(w.path("bin/tmux"), 0o755); err != nil {
		t.Fatal(err)
	}
	term := w.terminal(t, 80, 60)
	term.tmux("pipe-pane", "cat > "+w.path("out/sent"))
	term.press(`ralph help; echo "exit $?"`, "Enter")
	waitUntil(t, "the help", func() bool { return strings.Contains(w.read("out/sent"), "exit 0") })
	if _, sent, _ := strings.Cut(w.read("out/sent"), "\n"); strings.Contains(strings.ReplaceAll(sent, "\x1b[?2004", ""), "\x1b") {
		t.Errorf("ralph sent an escape: %q", sent)
	}
	w.wantCalls(t)
}

// Only a built-in agent reports tool calls, tokens and limits. Its model is scripted.
func TestWatchARealAgent(t *testing.T) {
	t.Parallel()
	w := testWorld(t, map[string]string{"repo/ralph.toml": "worker = 'claude'\nreviewer = 'claude'\n"}, agentPrograms(t, "claude")...)
	w.serve(t, []string{"claude"},
		modeltest.Shell(`echo 1 > n.txt; until test -e "$OUT/go"; do sleep 0.1; done`),
		modeltest.Say("I have \x1b[2Jcounted to one."),
		modeltest.Answer(`{"status": "done"}`),
		modeltest.Hang(),
	)
	t.Cleanup(func() { _ = w.command("ralph", "stop", "--now").Run() })
	term, lines := w.terminal(t, 100, 30), w.terminal(t, 100, 30)
	term.run("ralph run Count --detach --watch --yes")
	term.sees(`1 +work · claude +\w+ +Bash echo 1 > n.txt; until`)
	lines.run("ralph watch --verbose | cat")
	lines.sees(`attempt 1: claude is working`, `^\S+ +Bash echo 1 > n.txt`)

	w.write(t, "out/go", "")
	lines.sees(`> I have counted to one`)
	if screen := term.sees(`\d tokens · \$\d`, `1 +review general · claude`); strings.Contains(screen, "> I have") || strings.Contains(screen, "Bash") {
		t.Errorf("the screen shows the agent's text, or an action that is over:\n%s", screen)
	}
	term.press("v")
	term.sees(`> I have counted to one`)
	term.press("Enter")
	if screen := term.sees(`│ Bash echo 1 > n.txt`, `now +running review general`); strings.Contains(screen, `"type"`) {
		t.Errorf("the log shows the CLI's JSON:\n%s", screen)
	}
	term.press("q", "S")
	term.sees(`^STOPPED`, `^exit 0`)
	lines.sees(`^STOPPED`, `^exit 0`)
}

func TestClosingTheTerminalSavesTheRunThatIsInIt(t *testing.T) {
	t.Parallel()
	w := heldWorld(t)
	term, watcher := w.terminal(t, 80, 24), w.terminal(t, 80, 24)
	term.run("ralph run PLAN.md --watch --yes")
	term.sees(`^ +2 +work · w`)
	watcher.run("ralph watch")
	watcher.sees(`^ +2 +work · w`)
	watcher.close()
	mustMatch(t, w.run(t, 0, "ralph", "status"), `^State +running`)
	term.close()
	w.wantNoProcess(t)
	mustMatch(t, w.run(t, 0, "ralph", "status"), `^State +interrupted`)
}

// ralph stands still in its output here, so the first signal alone cannot end it.
func TestTheSecondInterruptStopsAtOnce(t *testing.T) {
	t.Parallel()
	w := testWorld(t, nil)
	l := w.lockstep(t, "Count")
	l.next()
	waitUntil(t, "ralph to end", func() bool { return l.Process.Signal(os.Interrupt) != nil })
	if <-l.ended; l.ProcessState.ExitCode() != 130 || len(w.journal()) != 1 {
		t.Errorf("got %v after %d events, want exit 130 after the start", l.ProcessState, len(w.journal()))
	}
	mustMatch(t, w.run(t, 0, "ralph", "watch"), `^Run count-\w+ was cut off, and nothing is lost`, `^  ralph run `)
	mustMatch(t, w.run(t, 2, "ralph", "pause"), `is not running: it was cut off, and nothing is lost; .ralph run. resumes it`)
	mustMatch(t, w.run(t, 0, "ralph", "run", "--yes"), `^DONE`)
}
