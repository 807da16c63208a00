package rules

import (
	"path"
	"strings"

	"github.com/ralph/ralph/internal/shell"
	"github.com/ralph/ralph/internal/text"
)

// Top stands for the top of the tree in an absolute path, in a check or in a script that it runs.
const Top = "/.ralph-tree"

// Binding returns a line to put before the checks, which says that a bare
// command runs a file below Top. It is how Bash would be told so.
func Binding(command, file string) string { return text.Command("hash", "-p", file, command) }

// relativeTo returns words with their paths below Top as they are written from a folder of the tree.
func relativeTo(dir string, words []string) []string {
	top := "."
	if dir != "." {
		top = path.Clean(strings.Repeat("../", strings.Count(dir, "/")+1))
	}
	result := make([]string, len(words))
	for i, word := range words {
		result[i] = strings.ReplaceAll(word, Top, top)
	}
	return result
}

const buildTools = "go make gmake cargo mvn gradle dotnet bundle composer cmake"

// boundPrograms follows a bare command to the files of the tree that it runs.
func (u *usage) boundPrograms(call shell.Call, at origin) {
	command := call.Args[0]
	tool := versioned().ReplaceAllString(command, "$1")
	isWrapper := oneOf(tool, testRunners+" "+scriptRunners+" "+interpreter+" "+buildTools) ||
		toolSettings[tool] != nil || shell.IsShell(tool)
	for _, file := range u.bound[command] {
		name := strings.TrimPrefix(file, Top+"/")
		u.shadows[name] = "it would be run in place of " + command
		if isWrapper { // it judges, whatever its arguments are
			u.assign(name, harness)
		}
		args := append([]string{file}, call.Args[1:]...)
		u.program(shell.Call{Args: relativeTo(at.dir, args), Captured: call.Captured}, at)
	}
}
