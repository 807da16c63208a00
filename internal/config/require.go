package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/agent"
	"github.com/ralph/ralph/internal/gate"
)

// Require says which of the gates that these settings spell out is missing
// from gates, the rules first. More gates, and stricter ones, are welcome.
// What is left to detection is not required, since it differs between machines.
func (s Settings) Require(gates []gate.Gate) error {
	rules := gates[0]
	for _, glob := range s.Protect {
		if !slices.Contains(rules.Protect, glob) {
			return fmt.Errorf("%s was not protected", glob)
		}
	}
	strictness := []gate.TestsMode{gate.TestsFree, gate.TestsReview, gate.TestsFrozen}
	wanted := s.Tests
	if wanted == "" {
		wanted = gate.TestsReview
	}
	if slices.Index(strictness, rules.Tests) < slices.Index(strictness, wanted) {
		return fmt.Errorf("tests was %q and not %q", rules.Tests, wanted)
	}
	for _, c := range s.Check {
		if !slices.ContainsFunc(gates, func(g gate.Gate) bool {
			return g.Kind == gate.Check && g.Run == strings.TrimSpace(c.Run) && g.Overlay == c.Overlay && g.Retries <= orElse(c.Retries, 1)
		}) {
			return fmt.Errorf("the check `%s` is missing", c.Run)
		}
	}
	if s.Reviewer == "" && s.Review == nil {
		return nil
	}
	left := slices.Clone(gates)
	for _, r := range s.Tiers() {
		want, _ := agent.ParseSpec(r.Agent, s.Agent) // one that the user's own config defines goes by its name
		at := slices.IndexFunc(left, func(g gate.Gate) bool {
			sameAgent := r.Agent == "" || g.Agent.String() == r.Agent || g.Agent.Name == want.Name && (want.Model == "" || g.Agent.Model == want.Model)
			return g.Kind == gate.Review && sameAgent && (g.Checklist == r.Checklist || s.Review == nil && r.Checklist == "general")
		})
		if at < 0 {
			return fmt.Errorf("the %s review%s is missing", r.Checklist, strings.TrimSuffix(" by "+r.Agent, " by "))
		}
		left = slices.Delete(left, at, at+1)
	}
	return nil
}
