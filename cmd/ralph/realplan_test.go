package main

import (
	"os"
	"strings"
	"testing"

	"github.com/ralph/ralph/internal/modeltest"
)

const greetingsPlan = `# Greetings

Each greeting is a file of its own.

### Task 1: English
Check: grep -q hello en.txt
- [ ] Says hello

### Task 2: French
Worker: codex
Files: fr.txt
- [ ] Says bonjour

### Task 3: Index
After: 1, 2
- [ ] Lists every greeting
`

// The CLIs and git are real. Only the model is scripted.
func TestClaudeCodeAndCodexFinishAPlan(t *testing.T) {
	t.Parallel()
	w := testWorld(t, map[string]string{"repo/PLAN.md": greetingsPlan}, agentPrograms(t, "claude", "codex")...)
	if err := os.RemoveAll(w.path("home/.config/ralph")); err != nil {
		t.Fatal(err)
	}
	ship := modeltest.Answer(`{"verdict": "SHIP", "criteria": [{"criterion": "1", "met": true, "evidence": "the file has it"}]}`)
	turns := []struct {
		agent, hears string
		step         modeltest.Step
	}{
		{"claude", "Each greeting is a file", modeltest.Shell("echo hello > en.txt")},
		{"claude", "Says hello", modeltest.Answer(`{"status": "done", "commit_message": "Greet in English", "notes": "Name files by language code"}`)},
		{"codex", "+hello", ship},
		{"codex", "Name files by language code", modeltest.Shell("echo bonjour > fr.txt")},
		{"codex", "Says bonjour", modeltest.Answer(`{"status": "done", "commit_message": "Greet in French"}`)},
		{"codex", "+bonjour", ship},
		{"claude", "Greet in French", modeltest.Shell("cat en.txt fr.txt > index.txt")},
		{"claude", "Lists every greeting", modeltest.Answer(`{"status": "done", "commit_message": "List the greetings"}`)},
		{"codex", "index.txt", ship},
		{"codex", "Task 3: Index", modeltest.Answer(`{"verdict": "SHIP"}`)},
	}
	model := w.serve(t, []string{"claude", "codex"})
	for _, turn := range turns {
		model.Add(turn.step)
	}

	// With no config, ralph finds the plan, the worker and the other vendor's reviewer.
	out := w.run(t, 0, "ralph", "run", "--yes")
	mustMatch(t, out, `review completion passed`, `^DONE: 3 of 3 tasks done, on ralph/greetings`)
	requests := model.Requests()
	if len(requests) != len(turns) {
		t.Fatalf("the model got %d requests, want %d\n%s", len(requests), len(turns), out)
	}
	for i, r := range requests {
		if r.Agent != turns[i].agent || !strings.Contains(r.Prompt, turns[i].hears) {
			t.Errorf("request %d is from %s; want one from %s with %q", i, r.Agent, turns[i].agent, turns[i].hears)
		}
	}
	mustMatch(t, w.sh(t, "ralph verify main..ralph/greetings"), `^Verified: 4 commits`)
	mustMatch(t, w.sh(t, "git merge -q ralph/greetings && cat index.txt && ralph tasks"), `^hello\nbonjour$`, `3 tasks, 3 done`)
}
