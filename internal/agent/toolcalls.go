package agent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/text"
)

// toolCalls is what became of a session's tool calls.
type toolCalls struct {
	open       map[string]Activity // by the CLI's id, until their results come
	denied     []string
	ran        bool   // a command has started
	notStarted string // why the latest command that could not start did not
}

// begin records a tool call whose result comes in a later event.
func (s *session) begin(id, tool, description string) {
	s.use(tool, description)
	if s.calls.open == nil || len(s.calls.open) >= maxNames {
		s.calls.open = map[string]Activity{}
	}
	s.calls.open[text.Cut(id, maxLine)] = Activity{Tool: text.Line(tool, maxLine), Text: s.describe(description)}
}

// end returns the tool call that a result belongs to.
func (s *session) end(id string) Activity {
	id = text.Cut(id, maxLine)
	call := s.calls.open[id]
	delete(s.calls.open, id)
	return call
}

func (s *session) describe(description string) string {
	return s.line(strings.ReplaceAll(description, s.Dir+"/", ""), maxLine)
}

// deny records a tool call that the CLI did not permit.
func (s *session) deny(tool, description string) {
	denial := s.line(strings.TrimSuffix(cmp.Or(tool, "tool")+": "+s.describe(description), ": "), maxLine)
	if len(s.calls.denied) < maxNames && !slices.Contains(s.calls.denied, denial) {
		s.calls.denied = append(s.calls.denied, denial)
	}
}

// ownSandboxFailure is all that a command prints when the CLI's own sandbox cannot start.
var ownSandboxFailure = text.Lazy(`^(?:Exit code \d+\s+)?((?:bwrap|sandbox-exec): .*)\s*$`)

// commandEnded records the result of a shell command. started is the CLI's word on that.
func (s *session) commandEnded(started bool, output string) {
	output = text.Cut(output, maxSaying)
	failure := ownSandboxFailure().FindStringSubmatch(output)
	switch {
	case !started:
		s.calls.notStarted = cmp.Or(output, "no cause was given")
	case failure != nil && !s.Confined:
		s.calls.notStarted = failure[1]
	default:
		s.calls.ran = true
	}
}

// noCommandStarted reports whether the agent tried to run commands, and none began. Its answer is then a guess.
func (c toolCalls) noCommandStarted() bool { return c.notStarted != "" && !c.ran }
