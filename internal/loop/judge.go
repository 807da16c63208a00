package loop

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ralph/ralph/internal/agent"
	"github.com/ralph/ralph/internal/config"
	"github.com/ralph/ralph/internal/gate"
	"github.com/ralph/ralph/internal/plan"
	"github.com/ralph/ralph/internal/text"
)

// candidate is the change that a task offers to the gates.
type candidate struct {
	Change
	alreadyDone bool
	// audit says that it is the branch as it stands, for a plan or completion review.
	audit  bool
	accept *gate.Acceptance
	hooked bool
	// behind says that the branch moved while the task was set aside.
	behind bool

	setup  string      // detected in it
	checks []gate.Gate // likewise

	compared bool
	oldTests []Failure

	// own is the candidate as its worker made it, when this one is a merge of that.
	own    *candidate
	intact bool
}

// checkGates returns the run's checks, those detected in c, and the task's own.
func (s *State) checkGates(t *Task, c *candidate) []gate.Gate {
	setup, checks := s.detected(c)
	for _, run := range t.Checks {
		if !slices.ContainsFunc(checks, func(g gate.Gate) bool { return g.Run == run && g.Overlay == "" }) {
			checks = gate.Append(checks, config.CheckGate(cmp.Or(text.Slug(run, 24), "task"), run, setup))
		}
	}
	return checks
}

// detected returns the run's set-up and checks with what c adds to them.
func (s *State) detected(c *candidate) (string, []gate.Gate) {
	if c == nil || !s.Config.Detect {
		return s.setup, s.checks
	}
	setup, checks := cmp.Or(c.setup, s.setup), []gate.Gate{}
	for _, g := range slices.Concat(s.checks, c.checks) {
		if g.Setup = setup; !slices.ContainsFunc(checks, func(known gate.Gate) bool { return known.Run == g.Run }) {
			checks = gate.Append(checks, g)
		}
	}
	return setup, checks
}

// gates returns all that c has to pass, in order.
func (s *State) gates(t *Task, c *candidate) []gate.Gate {
	rules := s.Config.Rules
	rules.Files = t.Files
	switch {
	case c != nil && c.audit && t == s.planReview:
		return []gate.Gate{*s.Config.PlanReview}
	case c != nil && c.audit:
		return []gate.Gate{*s.Config.Completion}
	case c != nil && c.accept != nil:
		return []gate.Gate{rules}
	}
	return slices.Concat([]gate.Gate{rules}, s.checkGates(t, c), s.Config.Tiers)
}

// questions returns the question that each gate has to answer about c. Those
// of the reviews are final only once the rules gate has passed.
func (s *State) questions(t *Task, c *candidate) []gate.Question {
	gates := s.gates(t, c)
	questions := make([]gate.Question, len(gates))
	for i, g := range gates {
		q := gate.Question{Gate: g, Base: c.Base.Tree, Tree: c.Rev.Tree, Requirement: t.requirement}
		switch {
		case c.accept != nil:
			q.Guidance = []string{c.accept.By, c.accept.Reason}
		case g.Kind == gate.Rules:
			q.Required, q.AlreadyDone = gates[1:], c.alreadyDone
		case g.Kind == gate.Review:
			q.AlreadyDone, q.Disputes, q.Guidance = c.alreadyDone, t.Ledger.Disputes(g.Name), slices.Clone(t.guidance)
			if i > 0 {
				q.ChangedTests = t.passed[questions[0].ID()].ChangedTests
			}
		}
		questions[i] = q
	}
	return questions
}

// results returns what the task's candidate has passed, up to the first gate that it has not.
func (s *State) results(t *Task) []Result {
	var results []Result
	for _, q := range s.questions(t, t.candidate) {
		r, ok := t.passed[q.ID()]
		if !ok {
			break
		}
		results = append(results, r)
	}
	return results
}

// cleared reports whether the task's candidate has a pass from every gate.
func (s *State) cleared(t *Task) bool {
	results := s.results(t)
	return len(results) == len(s.gates(t, t.candidate)) && results[0].Verdict == gate.Pass
}

// nextGate asks the first gate that has not passed the task's candidate.
func (s *State) nextGate(t *Task) (e Event, step Step, passed bool) {
	c := t.candidate
	questions, results := s.questions(t, c), s.results(t)
	if len(results) == len(questions) {
		if results[0].Verdict == gate.Pass {
			return nil, nil, true
		}
		// The rules gate leaves it to a person, who is asked only about work that passes the rest.
		return &Parked{Task: t.ID, Status: plan.NeedsHuman, Reason: results[0].Reason}, nil, false
	}
	if len(questions) == 1 && !c.audit && c.accept == nil {
		return &Halted{Reason: NoEvidence, Detail: NoGates}, nil, false
	}
	q := questions[len(results)]
	judge := Judge{Question: q, Change: c.Change, Title: t.Title, Worker: t.worker, Accept: c.accept}
	began := Began{Gate: q.Gate.String()}
	if q.Gate.Kind == gate.Review && c.accept == nil {
		if judge.Carry = s.carried(t, q); judge.Carry == nil {
			e, step = s.nextReview(t, judge, results, len(results) == len(questions)-1)
			return e, step, false
		}
	}
	e, step = s.begin(t, judge, began)
	return e, step, false
}

// NoGates explains a stop for want of any gate.
const NoGates = "there is no check and no reviewer, so nothing could show that the work is done; " +
	"add --check CMD or --reviewer AGENT, or set them in ralph.toml"

func (s *State) nextReview(t *Task, judge Judge, results []Result, last bool) (Event, Step) {
	c, q := t.candidate, judge.Question
	if len(q.ChangedTests) > 0 && !c.compared {
		compare := Compare{Change: c.Change, Checks: s.checkGates(t, c)}
		for _, changed := range q.ChangedTests {
			compare.Paths = append(compare.Paths, changed.Path)
		}
		return s.begin(t, compare, Began{})
	}
	session, e, step := s.session(q.Gate.Agent)
	if session == nil {
		return e, step
	}
	judge.Session, judge.Requirement, judge.Gates, judge.OldTests = *session, s.requirement(t), s.gates(t, c), c.oldTests
	judge.Checks = slices.DeleteFunc(results, func(r Result) bool { return r.Kind == gate.Rules || r.Kind == gate.Review })
	judge.Round = gate.Round{
		Tier: q.Gate.Name, Ledger: t.Ledger.Clone(), Criteria: t.Criteria, ApprovesTests: last && len(q.ChangedTests) > 0,
	}
	return s.begin(t, judge, Began{Gate: q.Gate.String(), Agent: session.Agent.String()})
}

// carried returns the passed question whose verdict answers q, if there is
// one: that about the change before it was merged, with its files untouched.
func (s *State) carried(t *Task, q gate.Question) *gate.Question {
	c := t.candidate
	if c.own == nil || !c.intact || c.Base.Tree != c.Parent.Tree {
		return nil
	}
	q.Base, q.Tree = c.own.Base.Tree, c.own.Rev.Tree
	if _, ok := t.passed[q.ID()]; !ok {
		return nil
	}
	return &q
}

func (e *Compared) apply(s *State) {
	c := s.byID[e.Task].candidate
	c.compared, c.oldTests = true, e.Failures
}

// maxSilent is how often in a row a reviewer may give no verdict.
const maxSilent = 3

func (e *Judged) apply(s *State) {
	t := s.byID[e.Task]
	for _, call := range e.Calls {
		s.noteCall(call)
	}
	if e.Verdict == "" {
		s.noVerdict(t, e)
		return
	}
	t.streak.silent = 0
	if e.Kind == gate.Review && e.How != Carried && e.How != Accepted {
		t.Ledger.Record(e.Gate, e.Findings)
	}
	name := gate.Gate{Kind: e.Kind, Name: e.Gate}.String()
	if e.Rethink {
		t.streak.rethinks++
	}
	switch {
	case e.Verdict == gate.Pass, e.Verdict == gate.NeedsHuman && e.Kind == gate.Rules:
		if t.passed == nil {
			t.passed = map[string]Result{}
		}
		t.passed[e.Question] = Result{Gate: name, Kind: e.Kind, How: e.How, Judgement: e.Judgement}
	case e.Verdict == gate.NeedsHuman:
		t.parkAs(plan.NeedsHuman, e.Reason)
	case t == s.planReview:
		t.parkAs(plan.Blocked, "the plan review has "+e.Reason)
	case e.Rethink && t.streak.rethinks > 1:
		t.parkAs(plan.NeedsHuman, "the reviewer has rejected the whole approach twice")
	default:
		reason := fmt.Sprintf("%s: %s", name, e.Reason)
		if e.Rethink {
			reason += "; the reviewer finds the whole approach wrong, so start over if need be"
		}
		t.fail(Failure{Gate: name, Reason: reason, Exit: e.Exit, Output: e.Output, Log: e.Log})
	}
}

// noVerdict counts a review that ended without one. The same question is asked again.
func (s *State) noVerdict(t *Task, e *Judged) {
	class := e.Calls[len(e.Calls)-1].Class
	if class == agent.UsageLimit || class == agent.Transient || class == agent.LoggedOut || class == Interrupted {
		return
	}
	if t.streak.silent++; t.streak.silent >= maxSilent {
		t.streak.silent = 0
		s.haltFor(NoEvidence, fmt.Sprintf("review %s gave no verdict in %d tries; the last time, %s. The work is kept: mend the reviewer, or choose another with --reviewer",
			e.Gate, maxSilent, e.Reason))
	}
}
