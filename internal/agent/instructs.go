package agent

import (
	"slices"
	"strings"
)

// Names that some agent loads from a repository by itself. They are lower case,
// since a file system may ignore case.
var (
	instructionNames = strings.Fields(`
		agents.md agents.override.md agent.md claude.md claude.local.md gemini.md
		.agents .claude .codex .copilot .cursor .gemini .goose .opencode
		.cursorrules .cursorignore .geminiignore .goosehints .gooseignore .mcp.json opencode.json opencode.jsonc`)
	githubInstructionNames = strings.Fields(`
		agents copilot copilot-instructions.md extensions hooks instructions lsp.json mcp.json prompts skills`)
)

// Instructs reports whether some agent loads the file at this repository path
// by itself, as instructions, settings, hooks or a plugin.
func Instructs(path string) bool {
	parts := strings.Split(strings.ToLower(path), "/")
	for i, part := range parts {
		if slices.Contains(instructionNames, part) || i > 0 && parts[i-1] == ".github" && slices.Contains(githubInstructionNames, part) {
			return true
		}
	}
	return false
}
