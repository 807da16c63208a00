package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/ralph/ralph/internal/gate/rules"
	"github.com/ralph/ralph/internal/text"
)

// Met is a reviewer's word on a criterion.
type Met string

// What can be said of a criterion.
const (
	IsMet        Met = "met"
	Unmet        Met = "unmet"
	Unverifiable Met = "unverifiable"
	NotJudged    Met = "not_judged"
)

// Criterion is one of a task's criteria as a reviewer judged it.
type Criterion struct {
	Text     string `json:"text"`
	Met      Met    `json:"met"`
	Evidence string `json:"evidence,omitempty"`
}

// Round is what a tier's answer is weighed against.
type Round struct {
	Tier     string
	Ledger   Ledger
	Criteria []string
	// ApprovesTests says that existing tests changed and this tier must approve that.
	ApprovesTests bool
	// Exceptions lists those that this tier must approve.
	Exceptions []rules.Exception
	// AsksForSamples says that this tier decides whether the change needs a sample.
	AsksForSamples bool
	// Crash is how QA's app ended by itself during the session, if it did.
	Crash string
}

// Weigh turns a reviewer's answer into a judgement. The findings decide, and
// the verdict only where there are none: a reviewer can neither wave a grave
// fault through nor hold work up for ever with new small ones.
func (r Round) Weigh(a ReviewerAnswer) Judgement {
	j := Judgement{Criteria: r.criteria(a), Rethink: a.Verdict == majorRethink}
	raised := r.raised(a)
	for _, c := range j.Criteria {
		if c.Met == Unmet {
			raised = append(raised, r.blocker(unmetTitle(c.Text), c.Evidence))
		}
	}
	if a.TestsChangedOK != nil && !*a.TestsChangedOK && r.ApprovesTests {
		raised = append(raised, r.blocker(testsTitle, a.Summary))
	}
	if a.ExceptionsOK != nil && !*a.ExceptionsOK && len(r.Exceptions) > 0 {
		raised = append(raised, r.blocker(exceptionsTitle, a.Summary+"\n"+ListExceptions(r.Exceptions, 20)))
	}
	if r.AsksForSamples && a.SampleNeeded.stated() {
		raised = append(raised, r.blocker(SampleTitle, string(a.SampleNeeded)))
	}
	if r.Crash != "" {
		raised = append(raised, r.blocker(crashTitle, r.Crash))
	}
	j.Findings = r.withPrior(a, j.Criteria, raised)

	open := InState(j.Findings, Open)
	if len(open) == 0 && (j.Rethink || a.Verdict == needsWork && len(raised) == 0) {
		title := cmp.Or(text.Line(a.Summary, 120), "The reviewer rejected the change and gave no reason")
		open = []Finding{r.blocker(title, a.Summary)}
		j.Findings = append(slices.DeleteFunc(j.Findings, open[0].same), open...)
	}
	j.Verdict, j.Reason = r.verdict(a, open)
	return j
}

func (r Round) verdict(a ReviewerAnswer, open []Finding) (Verdict, string) {
	upheld := slices.IndexFunc(open, func(f Finding) bool { return f.Dispute != "" })
	switch {
	case a.Verdict == needsHuman:
		reason := a.Summary
		if reason == "" && len(a.Findings) > 0 {
			reason = a.Findings[0].Title
		}
		return NeedsHuman, "the reviewer asks for a person's decision: " + cmp.Or(text.Line(reason, 1000), "it gave no reason")
	case upheld >= 0:
		return NeedsHuman, fmt.Sprintf("the reviewer upholds %s, which the worker disputes: %s", open[upheld], text.Line(open[upheld].Dispute, 1000))
	case len(open) > 0:
		return Fail, text.Count(len(open), "blocking finding")
	case r.ApprovesTests && a.TestsChangedOK == nil:
		return NeedsHuman, "existing tests were changed" + unanswered
	case len(r.Exceptions) > 0 && a.ExceptionsOK == nil:
		return NeedsHuman, "the change needs an exception (" + ListExceptions(r.Exceptions, 3) + ")" + unanswered
	}
	return Pass, ""
}

const unanswered = ", and the reviewer did not say whether that is right"

// Unanswered reports whether a review lacks only tests_changed_ok or exceptions_ok.
func (j Judgement) Unanswered() bool {
	return j.Verdict == NeedsHuman && strings.HasSuffix(j.Reason, unanswered)
}

// Missing names the approvals that this tier has to give or refuse, and that an answer leaves out.
func (r Round) Missing(a ReviewerAnswer) string {
	var fields []string
	if r.ApprovesTests && a.TestsChangedOK == nil {
		fields = append(fields, "`tests_changed_ok`")
	}
	if len(r.Exceptions) > 0 && a.ExceptionsOK == nil {
		fields = append(fields, "`exceptions_ok`")
	}
	return strings.Join(fields, " and ")
}

// ListExceptions puts the first few exceptions on one line, and counts the rest.
func ListExceptions(exceptions []rules.Exception, most int) string {
	var lines []string
	for _, e := range exceptions {
		lines = append(lines, e.String())
	}
	return text.List(lines, most)
}

// SampleTitle is the title of the finding by which a tier asks for a sample.
const SampleTitle = "No sample invocation shows that the change has its effect"

const (
	testsTitle      = "The change to existing tests is not justified"
	exceptionsTitle = "The change needs an exception that is not justified"
)

func unmetTitle(criterion string) string { return "Not met: " + text.Line(criterion, maxLine) }

func (r Round) blocker(title, evidence string) Finding {
	return Finding{Tier: r.Tier, State: Open, Severity: "P1", Introduced: true, Title: title, Evidence: prose(evidence)}
}

var severityWords = map[string]string{
	"0": "P0", "critical": "P0", "blocker": "P0", "1": "P1", "major": "P1", "high": "P1", "blocking": "P1", "severe": "P1", "serious": "P1",
	"2": "P2", "minor": "P2", "medium": "P2", "3": "P3", "nitpick": "P3", "nit": "P3", "low": "P3",
}

// severity returns the gravest level that l names, else the one that its first word stands for, or "".
func (l Loose) severity() string {
	words := strings.FieldsFunc(l.word(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for _, level := range []string{"p0", "p1", "p2", "p3"} {
		if slices.Contains(words, level) {
			return strings.ToUpper(level)
		}
	}
	if len(words) == 0 {
		return ""
	}
	return severityWords[words[0]]
}

// raised returns the answer's findings, blocking ones first.
func (r Round) raised(a ReviewerAnswer) []Finding {
	firstRound := !slices.Contains(r.Ledger.Reviewed, r.Tier)
	var found []Finding
	for _, in := range a.Findings {
		f := Finding{
			Tier: r.Tier, State: Observed, Severity: in.Severity.severity(),
			Introduced: in.Introduced.word() != "false", File: strings.TrimPrefix(text.Line(in.File, maxLine), "./"), Line: in.Line.number(),
			Title: text.Line(cmp.Or(in.Title, in.Evidence, "Untitled"), maxLine), Evidence: prose(in.Evidence),
		}
		if f.Severity == "" {
			if f.Severity = "P1"; a.Verdict == ship {
				f.Severity = "P2"
			}
		}
		if f.Introduced && (f.Severity <= "P1" || firstRound && a.Verdict != ship) {
			f.State = Open
		}
		found = append(found, f)
	}
	found = first(append(InState(found, Open), InState(found, Observed)...))
	for i := range found {
		if slices.ContainsFunc(found[:i], found[i].same) {
			found[i].Title += fmt.Sprintf(" (%d)", i+1)
		}
	}
	return found
}

// withPrior adds the fate of this tier's open findings to the raised ones.
func (r Round) withPrior(a ReviewerAnswer, criteria []Criterion, raised []Finding) []Finding {
	var prior []Finding
	raised = slices.Clone(raised)
	for _, old := range r.Ledger.Findings {
		again := slices.IndexFunc(raised, old.same)
		switch {
		case old.Tier != r.Tier:
		case again >= 0:
			f := &raised[again]
			f.ID, f.Dispute = old.ID, old.Dispute
			if old.State == Open && f.Introduced && r.fate(old, a, criteria) == Open {
				f.State = Open
			}
		case old.State == Open:
			old.State = r.fate(old, a, criteria)
			prior = append(prior, old)
		}
	}
	return append(prior, raised...)
}

func (r Round) fate(old Finding, a ReviewerAnswer, criteria []Criterion) FindingState {
	for _, p := range a.Prior {
		if !old.named(p.Finding) || p.State == "" {
			continue
		}
		switch p.State.word() {
		case "fixed", "resolved", "addressed":
			return Fixed
		case "withdrawn":
			return Withdrawn
		default:
			return Open
		}
	}
	nowMet := slices.ContainsFunc(criteria, func(c Criterion) bool { return c.Met == IsMet && unmetTitle(c.Text) == old.Title })
	switch {
	case nowMet, old.Title == SampleTitle && old.Dispute == "", old.Title == testsTitle && (!r.ApprovesTests || a.TestsChangedOK != nil):
		return Fixed
	case old.Title == exceptionsTitle && (len(r.Exceptions) == 0 || a.ExceptionsOK != nil):
		return Fixed
	case a.Verdict != ship:
		return Open
	case old.Dispute != "":
		return Withdrawn
	}
	return Fixed
}

// criteria returns a word on each of the task's criteria, followed by any
// that the reviewer read out of the task's prose.
func (r Round) criteria(a ReviewerAnswer) []Criterion {
	var all []Criterion
	for _, c := range r.Criteria {
		all = append(all, Criterion{Text: c, Met: NotJudged})
	}
	for _, in := range a.Criteria {
		at := slices.IndexFunc(all, func(c Criterion) bool { return c.Text == string(in.Criterion) })
		if n := in.Criterion.number(); at < 0 && n >= 1 && n <= len(r.Criteria) {
			at = n - 1
		}
		met := Unmet
		switch in.Met.word() {
		case "true", "yes", "met", "pass", "passed", "satisfied":
			met = IsMet
		case "unverifiable":
			met = Unverifiable
		case "":
			continue
		}
		if at < 0 {
			if met == IsMet || len(all) >= len(r.Criteria)+maxItems {
				continue
			}
			at, all = len(all), append(all, Criterion{Text: string(in.Criterion)})
		}
		if all[at].Met != Unmet {
			all[at].Met, all[at].Evidence = met, text.Line(in.Evidence, 2*maxLine)
		}
	}
	return all
}
