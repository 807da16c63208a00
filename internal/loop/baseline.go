package loop

import (
	"fmt"
	"slices"

	"github.com/ralph/ralph/internal/plan"
)

// nextBaseline runs each check on the base before any work. A held-out check
// is expected to fail there, and is left out.
func (s *State) nextBaseline() (Event, Step) {
	if len(s.active) > 0 || s.working() || s.DecisionsOnly || s.Review != nil {
		return nil, nil
	}
	for _, g := range s.checks {
		_, green := s.green[g.ID()]
		red := slices.ContainsFunc(s.red, func(b *Baselined) bool { return b.Gate.String() == g.String() })
		if green || red || g.Overlay != "" {
			continue
		}
		if !slices.ContainsFunc(s.Tasks, func(t *Task) bool { return t.Status == plan.Todo && s.ready(t) }) {
			break
		}
		return s.begin(nil, Baseline{Gate: g, Rev: s.Verified}, Began{Gate: g.String()})
	}
	return nil, nil
}

func (e *Baselined) apply(s *State) {
	t := s.byID[e.Task]
	switch {
	case e.Failure == nil && t != nil:
		t.rechecked = true
	case e.Failure == nil:
		s.green[e.Gate.ID()] = e.Rev
	case t != nil:
		// Neither attempt is charged, and the last one meets the gates again on resume.
		t.failure = nil
		if !t.streak.refunded {
			t.streak.failures = max(0, t.streak.failures-1)
		}
		t.streak.refunded, t.streak.trees, t.streak.outputs = true, nil, nil
		s.haltFor(ToolUnavailable, fmt.Sprintf("%s passed on the base and now fails there too, so the fault is this machine's and not the worker's. "+
			"The attempts are not charged; mend what the check needs", e.Gate))
		s.halt.Failure = e.Failure
	case e.Missing != "" && !s.Request.AllowRed:
		s.haltFor(ToolUnavailable, e.Missing)
		s.halt.Failure = e.Failure
	case !s.Plan.Lone && !s.Request.AllowRed:
		s.haltFor(RedBase, fmt.Sprintf("%s fails before any work, so no task could pass it. "+
			"Mend that first, or pass --allow-red if the first task does", e.Gate))
		s.halt.Failure = e.Failure
	default:
		s.red = append(s.red, e)
	}
}
