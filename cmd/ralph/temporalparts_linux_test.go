package main

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ralph/ralph/internal/githubtest"
	"github.com/ralph/ralph/internal/modeltest"
	"github.com/ralph/ralph/internal/tooltest"
)

// The user has no agent and names none. The worker has Claude Code, with a scripted model.
func realAgentOnTemporal(t *testing.T, s *server) {
	f := newFleet(t, s, "", map[string]string{})
	f.write(t, "repo/ralph.toml", "")
	f.sh(t, "git commit -qam 'Leave all to detection'")
	w := f.machine(t, "a", agentPrograms(t, "claude")...)
	model := w.serve(t, []string{"claude"}, modeltest.Shell("git push"), modeltest.Shell("echo 1 > one.txt; sleep 100"), saysDone, saysShip)
	f.serve(t, w)
	f.trust(t, 1)
	client := f.submit(t, "Count", "--watch")
	client.says(t, `echo 1 > one\.txt; sleep 100`)
	eventually(t, "the agent's file", func() bool { return w.sh(t, "cat ~/ralph-workspaces/*/work-1/repo/one.txt 2> /dev/null || true") != "" })
	requests := model.Requests()
	mustMatch(t, requests[len(requests)-1].Prompt, `hook`) // the guard has answered

	s.cli(t, "workflow", "cancel", "--workflow-id", f.workflowID(t))
	mustMatch(t, client.exits(t, 3), `^Worker +claude`, `^Paid by +claude: .*API`, `^STOPPED.*stopped at once`)
	s.keepHistory(t, "cancelled", f.where("run"), 1)
	mustMatch(t, f.submit(t, "Count").exits(t, 0), `^DONE`)
	f.sh(t, "git cat-file -e ralph/count:one.txt && ralph verify")
}

func (f *fleet) workflowID(t *testing.T) string {
	t.Helper()
	return gjson.Get(f.server.cli(t, "workflow", "list", "--query", f.where("run"), "--output", "json"), "0.execution.workflowId").Str
}

// What only the user's machine has: Flow's live statuses, generated hooks, the notifications and the login to GitHub.
func pullRequestOnTemporal(t *testing.T, s *server) {
	files := map[string]string{
		"repo/.flow/meta.json":             `{"schema_version": 3}`,
		"repo/.flow/specs/fn-1-login.json": `{"id": "fn-1-login", "status": "open", "title": "Login"}`,
		"repo/.flow/specs/fn-1-login.md":   "# Login\n",
		"repo/.hooks/_/.gitignore":         "*\n",
		"repo/.hooks/_/commit-msg":         "#!/bin/sh\necho 'Hooked: yes' >> \"$1\"\n",
		"repo/ralph.toml":                  "[notify]\ncommand = 'echo \"$RALPH_TITLE\" >> \"$OUT/told\"'\n",
	}
	for _, id := range []string{"fn-1-login.1", "fn-1-login.2"} {
		files["repo/.flow/tasks/"+id+".json"] = `{"id": "` + id + `", "status": "todo", "title": "Part ` + id + `"}`
		files["repo/.flow/tasks/"+id+".md"] = "# " + id + "\n\n## Acceptance\n- [ ] Works\n"
	}
	f := newFleet(t, s, "hold go; "+writesItsFile, files)
	hub := githubtest.New(t)
	f.env = append(f.env, hub.Env()...)
	f.sh(t, "ln -s "+tooltest.Path(t, "gh")+" ../bin && chmod +x .hooks/_/commit-msg && git config core.hooksPath .hooks/_ && git remote set-url origin "+githubtest.URL)
	f.hire(t, "a")
	client := f.submit(t, "fn-1", "--pr")
	f.held(t, 1)
	client.says(t, "is working")
	mustMatch(t, f.run(t, 0, "ralph", "skip", "fn-1.2"), `is live`)
	client.says(t, "skip, says Test")
	f.write(t, "out/go", "")
	mustMatch(t, client.exits(t, 0), `^DONE`, `/pull/\d`)
	if pulls := hub.Pulls(); len(pulls) != 1 {
		t.Errorf("got the pull requests %+v", pulls)
	}
	mustMatch(t, hub.Git("log", "ralph/login"), `Hooked: yes`)
	mustMatch(t, f.read("repo/.git/flow-state/tasks/fn-1-login.1.state.json"), `"status": "done"`)
	eventually(t, "the notification", func() bool { return f.read("out/told") != "" })
	mustMatch(t, f.read("out/told"), `\A.*DONE.*\n\z`)
}
