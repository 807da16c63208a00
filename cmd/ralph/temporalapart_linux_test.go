package main

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ralph/ralph/internal/githubtest"
	"github.com/ralph/ralph/internal/tooltest"
)

// A second clone names the remote by another URL, so the server takes its start for another run.
func takeoverOnTemporal(t *testing.T, s *server) {
	f := newFleet(t, s, `if [ $RALPH_TASK = 1 ]; then hold go; elif mkdir "$OUT/first"; then hold never; fi; echo $$ > $RALPH_TASK.$$.txt`,
		map[string]string{"repo/PLAN.md": widePlan(2)})
	worker := f.serve(t, f.machine(t, "a"), "--jobs", "3")
	f.trust(t, 1)
	first := f.submit(t, "PLAN.md", "--jobs", "2")
	f.held(t, 2)
	// The run sends this signal every five minutes.
	var step string
	eventually(t, "a step's workflow", func() bool {
		step = gjson.Get(s.cli(t, "workflow", "list", "--query", f.where("step"), "--output", "json"), "0.execution.workflowId").Str
		return step != ""
	})
	s.cli(t, "workflow", "signal", "--workflow-id", step, "--name", "alive")

	// The clone that has submitted it finds it by whatever URL.
	f.sh(t, "git remote set-url origin "+f.remote+"/")
	first.says(t, "is working")
	f.killMirror()
	mustMatch(t, f.run(t, 0, "ralph", "status", "--json"), `"state":"running"`)

	mate := f.clone(t, "file://"+f.remote)
	second := mate.submit(t, "PLAN.md")
	f.held(t, 3)
	f.write(t, "out/go", "")
	mustMatch(t, first.exits(t, 1), `has been started again elsewhere`)
	mustMatch(t, second.exits(t, 0), `^DONE: 2 of 2`)
	mate.wantLandedOnce(t, "ralph/bench", 2)
	eventually(t, "the end of the first start's agent", func() bool {
		return !slices.ContainsFunc(worker.processes(), func(process string) bool {
			command, _ := os.ReadFile(process + "/cmdline")
			return strings.Contains(string(command), "bin/agent")
		})
	})
	if strings.Contains(worker.said(), "unhandled signals") {
		t.Errorf("the worker has warned:\n%s", worker.said())
	}
}

// QA's evidence comes to the user's machine, and the pull request waits for a command there.
func nobodyAttachedOnTemporal(t *testing.T, s *server) {
	f := newFleet(t, s, "hold go; "+writesItsFile, map[string]string{
		"repo/ralph.toml": "[qa]\nstart = 'touch $TMPDIR/up; echo serving; exec sleep 600'\nready = 'test -e $TMPDIR/up'\n",
	})
	f.agent = strings.Replace(f.agent, "\n", "\n"+`[ "$RALPH_GATE" != qa ] || echo seen > "$RALPH_EVIDENCE/page.txt"`+"\n", 1)
	hub := githubtest.New(t)
	f.env = append(f.env, hub.Env()...)
	f.sh(t, "ln -s "+tooltest.Path(t, "gh")+" ../bin && git remote set-url origin "+githubtest.URL)
	f.hire(t, "a")
	client := f.submit(t, "Count", "--pr")
	client.says(t, "is working")
	client.end(syscall.SIGINT)
	f.write(t, "out/go", "")
	eventually(t, "the end of the mirror", func() bool { return len(f.processes()) == 0 })

	run := gjson.Get(f.run(t, 0, "ralph", "status", "--json"), "run").Str
	mustMatch(t, f.run(t, 0, "ralph", "status"), "^The pull request is not open yet; `ralph run --run "+run+"` opens it", `^DONE`)
	mustMatch(t, f.sh(t, "cat .git/ralph/runs/*/evidence/*/* && ralph verify"), `\Aserving\nseen\n`, `passed qa by a, with 2 files of evidence`)
	mustMatch(t, f.run(t, 0, "ralph", "run", "--run", run), `opened a draft pull request`)
	if pulls := hub.Pulls(); len(pulls) != 1 {
		t.Errorf("got the pull requests %+v", pulls)
	}
}

// clone returns the fleet as a second user has it, whose origin is at url.
func (f *fleet) clone(t *testing.T, url string) *fleet {
	t.Helper()
	mate := f.with()
	mate.world = testWorld(t, nil, built(t, temporalBinary))
	mate.onQueue(f.queue)
	t.Cleanup(mate.killMirror)
	mate.write(t, "home/.config/ralph/config.toml", f.read("home/.config/ralph/config.toml"))
	mate.sh(t, "rm -rf .git && git clone -q "+url+" .")
	return mate
}
