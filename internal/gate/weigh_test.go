package gate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ralph/ralph/internal/gate/rules"
)

// outcome is a judgement in brief: "fail F1=open F2=observation".
func outcome(t *testing.T, r *Round, message string) string {
	t.Helper()
	answer, err := ReadReviewer(message)
	if err != nil {
		return "none"
	}
	j := r.Weigh(answer)
	r.Ledger.Record(r.Tier, j.Findings)
	words := []string{string(j.Verdict)}
	for _, f := range j.Findings {
		words = append(words, fmt.Sprintf("%s=%s", f.ID, f.State))
	}
	return strings.Join(words, " ")
}

const (
	grave = `{"severity": "P1", "title": "grave"}`
	small = `{"severity": "P2", "title": "small"}`
	old   = `{"severity": "P0", "introduced": false, "title": "old"}`
)

func answer(verdict, rest string, findings ...string) string {
	return fmt.Sprintf(`{"verdict": %q, %s "findings": [%s]}`, verdict, rest, strings.Join(findings, ","))
}

func TestFirstRound(t *testing.T) {
	for message, want := range map[string]string{
		answer("SHIP", ""):                      "pass",
		answer("ship", "", small):               "pass F1=observation",
		answer("SHIP", "", grave):               "fail F1=open",
		answer("SHIP", "", old):                 "pass F1=observation",
		answer("NEEDS_WORK", "", old):           "pass F1=observation",
		answer("REVISE", "", old, small):        "fail F1=open F2=observation",
		answer("NEEDS_WORK", "", grave, grave):  "fail F1=open F2=open",
		"It is wrong.\n" + answer("REVISE", ""): "fail F1=open",
		answer("MAJOR_RETHINK", "", old):        "fail F1=observation F2=open",
		answer("NEEDS_HUMAN", ""):               "needs_human",

		answer("SHIP", `"criteria": [{"criterion": 1, "met": false}],`):            "fail F1=open",
		answer("SHIP", `"criteria": [{"criterion": "1", "met": "unverifiable"}],`): "pass",
		answer("SHIP", "", `{"severity": "critical", "line": "40-42"}`):            "fail F1=open",
		`{"verdict": "SHIP", "findings": null, "criteria": [{"met": null}]}`:       "pass",

		"Fine.\r\n```json\r\n" + answer("SHIP", `"summary": "a } and a \" {",`) + "\r\n```\r\n": "pass",
		"Looks right. " + answer("SHIP", ""):                                                    "pass",
		"Fine.\n<verdict>SHIP</verdict>\n":                                                      "pass",
		answer("SHIP", "") + "\n<verdict>NEEDS_WORK</verdict>":                                  "fail F1=open",
		answer("REVISE", "") + "\n<verdict>SHIP</verdict>":                                      "fail F1=open",

		"":                                   "none",
		"My answer: " + answer("SHIP", ""):   "pass",
		"I won't say: " + answer("SHIP", ""): "none",
		answer("REVISE", "", old) + "\n<verdict>NEEDS_HUMAN</verdict>": "needs_human F1=observation",
		answer("REVISE", "", grave, "") + "\n<verdict>SHIP</verdict>":  "fail F1=open",
		"LGTM":                                   "none",
		answer("APPROVE", ""):                    "none",
		"I would say <verdict>SHIP</verdict>":    "none",
		"<verdict>SHIP</verdict>\nOr not.":       "none",
		"I cannot say " + answer("SHIP", ""):     "none",
		answer("SHIP", "") + " is not my answer": "none",
		`{"verdict": "SHIP", "findings": "one"}`: "none",
	} {
		if got := outcome(t, &Round{Tier: "t", Criteria: []string{"it works"}}, message); got != want {
			t.Errorf("%q: got %q, want %q", message, got, want)
		}
	}
}

// A CLI with no schema option leaves the spelling to the model.
func TestAnswersInOtherWords(t *testing.T) {
	severity := func(s string) string { return answer("SHIP", "", `{"title": "t", "severity": `+s+`}`) }
	met := func(s string) string { return answer("SHIP", `"criteria": [{"criterion": 1, "met": "`+s+`"}],`) }
	sample := func(s string) string { return answer("SHIP", `"sample_needed": "`+s+`",`) }
	for want, messages := range map[string][]string{
		"fail F1=open": {
			severity(`"P0 (critical)"`), severity(`"[P1]"`), severity(`"P1-high"`), severity(`"Blocking"`), severity(`0`), severity(`"P2/P1"`),
			met("partly"), met("not met"),
			sample("No sample shows that rows are written."), sample("None: one has to show the rows."),
		},
		"pass F1=observation": {severity(`"P2 (medium)"`), severity(`"P3: not critical"`), severity(`"non-blocking"`), severity(`"note"`), severity(`null`)},
		"pass": {
			met("Passed"), met("satisfied"),
			sample("N/A"), sample("Not needed."), sample("No sample needed: it is a pure function."), sample("Not applicable - only docs changed"),
		},
		"none": {answer("REJECT", "") + "\n<verdict>SHIP</verdict>", answer("SHIP", "") + "\n<verdict>REJECT</verdict>"},
	} {
		for _, message := range messages {
			if got := outcome(t, &Round{Tier: "t", Criteria: []string{"it works"}, AsksForSamples: true}, message); got != want {
				t.Errorf("%q: got %q, want %q", message, got, want)
			}
		}
	}
}

func TestLaterRounds(t *testing.T) {
	prior := func(state string) string { return `"prior": [{"finding": "F1", "state": "` + state + `"}],` }
	for _, c := range []struct {
		disputed      bool
		message, want string
	}{
		{false, answer("SHIP", ""), "pass F1=fixed"},
		{false, answer("SHIP", prior("not-fixed")), "fail F1=open"},
		{false, answer("SHIP", `"prior": [{"finding": "F1 P1 grave", "state": "not_fixed"}],`), "fail F1=open"},
		{false, answer("SHIP", `"prior": [{"finding": "F12", "state": "not_fixed"}],`), "pass F1=fixed"},
		{false, answer("SHIP", prior("resolved")), "pass F1=fixed"},
		{false, answer("SHIP", `"prior": [{"finding": "F1", "state": null}],`), "pass F1=fixed"},
		{false, answer("SHIP", prior("not_fixed"), `{"severity": "P2", "title": "grave"}`), "fail F1=open"},
		{false, answer("SHIP", "", `{"severity": "P2", "title": "grave"}`), "pass F1=observation"},
		{false, answer("NEEDS_WORK", ""), "fail F1=open"},
		{false, answer("NEEDS_WORK", "", grave), "fail F1=open"},
		{false, answer("NEEDS_WORK", prior("fixed"), small), "pass F1=fixed F2=observation"},
		{false, answer("NEEDS_WORK", prior("fixed"), `{"severity": "P0", "title": "new"}`), "fail F1=fixed F2=open"},
		{true, answer("SHIP", ""), "pass F1=withdrawn"},
		{true, answer("NEEDS_WORK", prior("not_fixed")), "needs_human F1=open"},
	} {
		r := &Round{Tier: "t"}
		outcome(t, r, answer("NEEDS_WORK", "", grave))
		if c.disputed {
			r.Ledger.Dispute([]Dispute{{Finding: "F1", Reason: "it is right"}})
		}
		if got := outcome(t, r, c.message); got != c.want {
			t.Errorf("%q, disputed %v: got %q, want %q", c.message, c.disputed, got, c.want)
		}
	}
}

func TestEvidenceNamesItsCriterion(t *testing.T) {
	for name, want := range map[Loose]bool{"2": true, "2.": true, "#2": true, "Criterion 2": true, "AC-2": true, "It works": true, "12": false, "Step 2": false} {
		if (Evidence{Criterion: name}).Proves(2, "it works") != want {
			t.Errorf("%q: want %v", name, want)
		}
	}
}

func TestOnlyItsOwnTierClosesAFinding(t *testing.T) {
	r := &Round{Tier: "logic"}
	outcome(t, r, answer("NEEDS_WORK", "", grave))
	r.Tier = "surface"
	outcome(t, r, answer("SHIP", `"prior": [{"finding": "F1", "state": "fixed"}],`))
	if state := r.Ledger.Findings[0].State; state != Open {
		t.Errorf("the finding is %s", state)
	}
}

func TestAnExceptionNeedsAnExplicitYes(t *testing.T) {
	r := &Round{Tier: "t", Exceptions: []rules.Exception{{Path: "lib", Reason: "it adds a submodule"}}}
	for _, round := range [][2]string{
		{answer("SHIP", ""), "needs_human"},
		{answer("SHIP", `"tests_changed_ok": true,`), "needs_human"},
		{answer("SHIP", `"exceptions_ok": false,`), "fail F1=open"},
		{answer("NEEDS_WORK", `"exceptions_ok": false,`), "fail F1=open"},
		{answer("SHIP", `"exceptions_ok": true,`), "pass F1=fixed"},
	} {
		if got := outcome(t, r, round[0]); got != round[1] {
			t.Errorf("%s: got %q, want %q", round[0], got, round[1])
		}
	}
	if got := outcome(t, &Round{Tier: "t"}, answer("SHIP", `"exceptions_ok": false,`)); got != "pass" {
		t.Errorf("with no exception to approve: got %q", got)
	}
}
