package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/ralph/ralph/internal/modeltest"
)

// The CLIs are real, and only the model is scripted.
func TestClaudeCodeAndCodexPlan(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"claude", "codex"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := testWorld(t, map[string]string{"repo/NOTES": "as it was\n"}, agentPrograms(t, name)...)
			model := w.serve(t, []string{name}, modeltest.Fail(529, "Overloaded"), modeltest.Shell("printf changed-%s now > NOTES; cat NOTES"),
				modeltest.Answer(`{"status": "done", "plan": "### Task 1: Greet\n- [ ] Says hello"}`))
			out := w.run(t, 0, "ralph", "plan", "Greet people", "--planner", name, "--yes")
			mustMatch(t, out, `^DONE: 1 task`)
			mustMatch(t, w.read("repo/docs/plans/greet-people.md"), `^- \[ \] Says hello$`)
			requests := model.Requests()
			last := requests[len(requests)-1]
			if !strings.Contains(string(last.Schema), `"plan"`) && !slices.Contains(last.Tools, "StructuredOutput") {
				t.Error("the model was not given the answer's schema")
			}
			if strings.Contains(last.Prompt, "changed-now") {
				t.Error("the planner changed its checkout")
			}
		})
	}
}
