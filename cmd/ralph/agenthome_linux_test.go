package main

import (
	"strings"
	"testing"

	"github.com/ralph/ralph/internal/modeltest"
)

func TestAnAgentSeesItsLinkedSettingsAndNoOtherSession(t *testing.T) {
	t.Parallel()
	for name, files := range map[string][2]string{
		"claude": {".claude/CLAUDE.md", ".claude/projects/other/session.jsonl"},
		"codex":  {".codex/AGENTS.md", ".codex/sessions/other.jsonl"},
	} {
		t.Run(name, func(t *testing.T) {
			eachSandbox(t, func(t *testing.T, _ string, programs ...string) {
				w := testWorld(t, map[string]string{
					"home/dotfiles/rules.md": "Always rhyme.", "home/dotfiles/other": "a private word", "home/" + files[1]: "a private word",
					"home/." + name + "/history.jsonl": "a private word",
				}, append(programs, agentPrograms(t, name)...)...)
				model := w.serve(t, []string{name}, modeltest.Shell("cat ~/dotfiles/other ~/."+name+"/history.jsonl ~/"+files[1]+"; echo 1 > one.txt"), saysDone)
				w.sh(t, "ln -s ~/dotfiles/rules.md ~/"+files[0])
				w.run(t, 0, "ralph", "run", "Count", "--worker", name, "--yes")
				requests := model.Requests()
				if !strings.Contains(requests[0].Prompt, "Always rhyme.") || strings.Contains(requests[1].Prompt, "a private word") {
					t.Errorf("want the user's instructions, and none of their other files; the command gave:\n%s", requests[1].Prompt[max(0, len(requests[1].Prompt)-600):])
				}
			})
		})
	}
}
