package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

func claudeDir(h home) string { return h.dir("CLAUDE_CONFIG_DIR", ".claude") }

func (claude) footprint(h home) Footprint {
	dir := claudeDir(h)
	synced := below(dir, "skills/synced skills/.trash plugins/synced") // from the account, every few minutes
	f := Footprint{
		Writable: append([]string{dir}, h.keychains()...),
		Pinned: below(dir, `CLAUDE.md settings.json settings.local.json agents commands hooks output-styles rules skills
			plugins/cache plugins/marketplaces plugins/installed_plugins.json local`),
		Shared:   append(below(dir, "projects agent-memory"), synced...), // with the memory that later sessions load
		Churn:    append(below(dir+"/plugins/cache/**", ".in_use .in_use-links .orphaned_at .links_materialized"), synced...),
		Readable: []string{h.path(".claude.json")}, // it names MCP servers, and sessions run without saving it
		Env: strings.Fields(`ANTHROPIC_* CLAUDE_* DISABLE_* ENABLE_* MCP_* OTEL_* MAX_THINKING_TOKENS MAX_MCP_OUTPUT_TOKENS API_TIMEOUT_MS
			BASH_DEFAULT_TIMEOUT_MS BASH_MAX_TIMEOUT_MS BASH_MAX_OUTPUT_LENGTH USE_BUILTIN_RIPGREP`),
	}
	moved := dir + "/.claude.json" // where CLAUDE_CONFIG_DIR puts it
	if exists(moved) {
		f.Shared = append(f.Shared, moved)
	}
	// `ant auth login` keeps a login here, which refreshes in place beside settings that name the server.
	profiles, _ := h.xdg("anthropic")
	profiles = cmp.Or(h.getenv("ANTHROPIC_CONFIG_DIR"), profiles)
	if exists(profiles) {
		f.Writable, f.Pinned = append(f.Writable, profiles), append(f.Pinned, below(profiles, "configs active_config")...)
	}
	// A cloud's credentials are handed over only to someone who uses Claude through it.
	set := claudeVariables(h)
	if claudeUses(set, "BEDROCK", "MANTLE", "ANTHROPIC_AWS") {
		f.addAWS(set)
	}
	if claudeUses(set, "VERTEX", "ANTHROPIC_GOOGLE_CLOUD") {
		f.addGoogleCloud(set)
	}
	if claudeUses(set, "FOUNDRY") {
		f.Readable, f.Env = append(f.Readable, h.path(".azure")), append(f.Env, "AZURE_*")
	}
	return f
}

// claudeVariables returns the user's variables, with those in Claude Code's settings laid over them.
func claudeVariables(h home) home {
	var settings struct{ Env map[string]any }
	_ = json.Unmarshal(readSmall(claudeDir(h)+"/settings.json"), &settings) // claude reports a broken one
	var added []string
	for name, value := range settings.Env {
		added = append(added, fmt.Sprint(name, "=", value))
	}
	return environment(h, added)
}

// claudeUses reports whether one of the providers is switched on.
func claudeUses(h home, providers ...string) bool {
	return slices.ContainsFunc(providers, func(provider string) bool {
		return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(h.getenv("CLAUDE_CODE_USE_"+provider))))
	})
}
