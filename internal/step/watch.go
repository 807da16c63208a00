package step

import (
	"fmt"
	"os"
	"slices"

	"github.com/ralph/ralph/internal/agent"
	"github.com/ralph/ralph/internal/sandbox"
	"github.com/ralph/ralph/internal/text"
)

// watch notes the state of the files that instruct an agent, and returns a
// function that describes what has become of them since, or returns "".
func (m *Machine) watch(spec agent.Spec) (func() string, error) {
	if m.confined() {
		agent.MakeFolders(spec, m.Env) // so that the sandbox can hold them
	}
	// What the sandbox holds still, only the user can have changed.
	own := agent.FootprintOf(spec, m.Env)
	held := slices.DeleteFunc(slices.Clone(own.Pinned), func(path string) bool {
		info, err := os.Lstat(path)
		return !m.Sandbox.Pins() || err != nil || info.Mode()&os.ModeSymlink != 0
	})
	look := func() (sandbox.Fingerprints, error) {
		paths := slices.DeleteFunc(agent.FootprintOf(spec, m.Env).Pinned, func(path string) bool { return slices.Contains(held, path) })
		return sandbox.Fingerprint(paths, own.Churns)
	}
	before, err := look()
	return func() string {
		after, unreadable := look()
		if unreadable != nil {
			return fmt.Sprintf("after the session the settings of %s cannot be read (%s); make sure that they are yours", spec.Name, unreadable)
		}
		if changed := before.Changed(after); len(changed) > 0 {
			return fmt.Sprintf("during the session %s changed, which instructs %s in all your work; make sure that it is yours",
				text.Line(text.List(changed, 5), 1000), spec.Name)
		}
		return ""
	}, err
}
