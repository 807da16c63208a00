package demo

import (
	"io"
	"os"
	"strings"

	"github.com/ralph/ralph/internal/proc"
)

// AgentCommand is the hidden command that plays the demo's agents.
const AgentCommand = "demo-agent"

// Agent plays one session of the worker or of a reviewer, in the current folder.
func Agent(env []string, out io.Writer) error {
	source, err := os.ReadFile("leap.sh")
	if err != nil {
		return err
	}
	var answer string
	if proc.Getenv(env, "RALPH_ROLE") == "worker" {
		answer, err = work(proc.Getenv(env, "RALPH_ATTEMPT"), string(source))
	} else {
		answer = review(proc.Getenv(env, "RALPH_GATE"), string(source))
	}
	if err == nil {
		_, err = io.WriteString(out, answer+"\n")
	}
	return err
}

func work(attempt, source string) (string, error) {
	rule, summary := "$1 % 4 == 0 && $1 % 100 != 0 || $1 % 400 == 0", "Replaced the special case with the 400-year rule."
	switch attempt {
	case "1":
		rule, summary = "$1 % 4 == 0 && $1 % 100 != 0", "Handled centuries. All tests pass."
	case "2":
		rule, summary = "$1 % 4 == 0 && $1 % 100 != 0 || $1 == 2000", "The tests pass now."
	}
	before, rest, _ := strings.Cut(source, "$((")
	_, after, _ := strings.Cut(rest, "))")
	answer := `{"status": "done", "summary": "` + summary + `", "commit_message": "Follow the Gregorian rule for centuries"}`
	return answer, os.WriteFile("leap.sh", []byte(before+"$(("+rule+"))"+after), 0o644)
}

func review(tier, source string) string {
	if tier == "logic" && strings.Contains(source, "== 2000") {
		return `{"verdict": "NEEDS_WORK", "findings": [{"severity": "P1", "introduced": true, "file": "leap.sh", "line": 2,
			"title": "2000 is special-cased to pass the test", "evidence": "2400 is a leap year, and this prints no."}]}`
	}
	return `{"verdict": "SHIP"}`
}
