package agent

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const claudeGraphTools = "mcp__" + GraphServer

// claudeIsolation returns the flags and variables that keep the user's and the
// repository's customisations from a reviewer. Safe mode would turn the code
// graph off with them, so with a graph each kind is turned off by itself, some in settings.
func claudeIsolation(graph []string, settings object) (args, env []string) {
	if len(graph) == 0 {
		return []string{"--safe-mode"}, nil
	}
	server := object{"command": graph[0], "args": graph[1:], "alwaysLoad": true}
	servers, _ := json.Marshal(object{"mcpServers": object{GraphServer: server}}) // strings always encode
	settings["disableAllHooks"], settings["outputStyle"] = true, "default"
	args = []string{"--mcp-config", string(servers), "--allowedTools", claudeGraphTools, "--disable-slash-commands"}
	return args, []string{"CLAUDE_CODE_DISABLE_CLAUDE_MDS=1", fmt.Sprint("MCP_TIMEOUT=", graphStart.Milliseconds())}
}

// claudeGraph follows the calls of the code graph. A call of a tool that was
// not on offer reaches no server, and does not count.
type claudeGraph struct {
	offered []string
	calls   []string // the ids of those that await their result
}

func (g *claudeGraph) read(e claudeEvent, use *GraphUse) {
	if e.Type == "system" && e.Subtype == "init" {
		g.offered = slices.DeleteFunc(e.Tools, func(tool string) bool { return !strings.HasPrefix(tool, claudeGraphTools+"__") })
		use.Missing = len(g.offered) == 0
	}
	for _, block := range e.Message.Content {
		if block.Type == "tool_use" && slices.Contains(g.offered, block.Name) && len(g.calls) < maxNames {
			g.calls = append(g.calls, block.ID)
		}
		if at := slices.Index(g.calls, block.ResultOf); block.Type == "tool_result" && at >= 0 {
			g.calls = slices.Delete(g.calls, at, at+1)
			use.count(block.IsError)
		}
	}
}
