package config

import (
	"reflect"
	"testing"
	"time"

	"github.com/ralph/ralph/internal/detect"
	"github.com/ralph/ralph/internal/text"
)

func TestStarterFileReadsBackAsItWasWritten(t *testing.T) {
	for _, want := range []Settings{
		{},
		{
			Worker: "goose:ollama/qwen3:30b", Reviewer: "none", Setup: new(`echo "a\b" # é`),
			Check: []Check{{Name: "test", Run: "go test $(go list -m -f '{{.Path}}/...')"}, {Name: "two", Run: "echo one\necho '''two'''"}},
			Plan:  PlanTable{Review: "codex"}, Completion: CompletionTable{Review: "claude:opus"},
			Limits: LimitsTable{Iterations: new(40), Attempts: new(3), Session: text.Duration(90 * time.Second)},
		},
	} {
		file := StarterFile(want)
		if got, err := Parse(FileName, []byte(file)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v from\n%s", got, err, file)
		}
	}
}

func TestStarterChoosesAgents(t *testing.T) {
	for _, c := range []struct {
		imported, user Settings
		available      []string
		want           [2]string
	}{
		{available: []string{"claude", "codex"}, want: [2]string{"claude", "codex"}},
		{available: []string{"claude"}, want: [2]string{"claude", "claude:opus:high"}},
		{imported: Settings{Worker: "claude:opus"}, available: []string{"claude", "gemini"}, want: [2]string{"claude:opus", "gemini"}},
		{user: Settings{Worker: "codex", Reviewer: "none"}, available: []string{"claude"}},
		{},
	} {
		if s := Starter(c.imported, c.user, detect.Result{}, c.available); [2]string{s.Worker, s.Reviewer} != c.want {
			t.Errorf("got %q and %q, want %q", s.Worker, s.Reviewer, c.want)
		}
	}
}
