package loop

import (
	"slices"

	"github.com/ralph/ralph/internal/text"
)

// maxIgnored bounds the ignored files that are remembered for a task.
const maxIgnored = 20

// noteIgnored remembers a session's ignored source files. Later sessions do not
// name them again, and they may still be missing from the change.
func (t *Task) noteIgnored(names []string) {
	for _, name := range names {
		if len(t.ignored) < maxIgnored && !slices.Contains(t.ignored, name) {
			t.ignored = append(slices.Clip(t.ignored), name)
		}
	}
}

// ignoredSource sends a worker back, once, to decide about such files.
func ignoredSource(names []string) Failure {
	return Failure{Reason: "git ignores " + text.Line(text.List(names, 10), 1000) + ", so the change lacks what looks like its own source. " +
		"If a file belongs in the change, add it with `git add -f`, after writing it again if it is gone. " +
		"A file that `copy` or the set-up provides never lands. If none belongs, answer `done` again"}
}
