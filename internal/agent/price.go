package agent

import "slices"

// What a session that reports no cost is taken to cost, in dollars, so that a
// budget binds. These are round figures for a large model, and no provider's prices.
const (
	assumedInput  = 5e-6 // a token
	assumedCached = 5e-7
	assumedOutput = 25e-6
	// assumedToolCall is for a session that ends before its CLI has counted tokens.
	assumedToolCall = 0.05
)

// consumed returns the session's usage, with an assumed cost if it reports none.
func (s *session) consumed() Usage {
	u := s.usage
	switch {
	case u.CostUSD != nil:
	case u.InputTokens+u.OutputTokens > 0:
		cached := min(max(s.cached, 0), u.InputTokens)
		u.AssumedUSD = float64(u.InputTokens-cached)*assumedInput + float64(cached)*assumedCached + float64(u.OutputTokens)*assumedOutput
	default:
		for _, calls := range s.tools {
			u.AssumedUSD += float64(calls) * assumedToolCall
		}
	}
	return u
}

// billsByUse reports whether a provider may, as one on the user's own machine or with a flat plan does not.
func billsByUse(provider string) bool {
	return !slices.Contains([]string{"ollama", "lmstudio", "chatgpt_codex", "github-copilot", "github_copilot"}, provider)
}
