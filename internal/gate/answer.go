package gate

import (
	_ "embed"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/ralph/ralph/internal/text"
)

// The JSON schemas of the answers, for CLIs that can hold a model to one.
var (
	//go:embed worker.schema.json
	WorkerSchema []byte
	//go:embed reviewer.schema.json
	ReviewerSchema []byte
)

// Bounds on what is kept of an answer.
const (
	maxItems = 100
	maxLine  = 300
	maxProse = 4000
)

// Claim is the status that a worker reports. The gates decide whether it is true.
type Claim string

// The statuses that a worker can report.
const (
	ClaimDone        Claim = "done"
	ClaimContinue    Claim = "continue"
	ClaimAlreadyDone Claim = "already_done"
	ClaimBlocked     Claim = "blocked"
	ClaimNeedsHuman  Claim = "needs_human"
)

// Gated reports whether the worker offers its tree to the gates.
func (c Claim) Gated() bool { return c == ClaimDone || c == ClaimAlreadyDone }

// WorkerAnswer is the object that ends a worker's final message.
type WorkerAnswer struct {
	Status        Claim           `json:"status,omitempty"`
	Summary       string          `json:"summary,omitempty"`
	CommitMessage string          `json:"commit_message,omitempty"`
	Notes         string          `json:"notes,omitempty"`
	Evidence      []Evidence      `json:"evidence,omitempty"`
	Disputes      []Dispute       `json:"disputes,omitempty"`
	Sample        *ProposedSample `json:"sample,omitempty"`
}

// ProposedSample is a worker's reply to a tier that asks for a sample.
type ProposedSample struct {
	Reset  string `json:"reset,omitempty"`
	Run    string `json:"run"`
	Probe  string `json:"probe"`
	Expect string `json:"expect"`
}

// Evidence is where a worker says that a criterion is met.
type Evidence struct {
	Criterion Loose  `json:"criterion"`
	Evidence  string `json:"evidence"`
}

// Dispute is a worker's objection to a finding.
type Dispute struct {
	Finding Loose  `json:"finding"`
	Reason  string `json:"reason"`
}

// Proves reports whether the evidence is for a box, which is the nth.
func (e Evidence) Proves(n int, box string) bool {
	return e.Criterion.number() == n || strings.EqualFold(string(e.Criterion), text.Line(box, maxLine))
}

// Loose is a value that models write as a string, a number or a boolean.
type Loose string

// UnmarshalJSON implements json.Unmarshaler.
func (l *Loose) UnmarshalJSON(data []byte) error {
	var s string
	if json.Unmarshal(data, &s) != nil {
		s = string(data)
	}
	*l = Loose(text.Line(s, maxLine))
	return nil
}

func (l Loose) word() string {
	return strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(string(l)))
}

// filler may go on with a reason, unless its word could also start a request, as "None" can.
var filler = text.Lazy(`(?i)^(?:(?:|false|no|none|null)\.?$|(?:n/a|not applicable|(?:not|none|no sample(?: is)?) (?:needed|required|necessary)) ?(?:$|[.,:;(–—-]))`)

// stated reports whether l says something, and does not just fill its field.
func (l Loose) stated() bool { return !filler().MatchString(string(l)) }

var numbered = text.Lazy(`(?i)^(?:finding f?|f|criterion|ac|line|l)?[ #-]*(\d*)`)

// number returns the number of a finding, a criterion or a line that l starts with, or 0.
func (l Loose) number() int {
	n, _ := strconv.Atoi(numbered().FindStringSubmatch(string(l))[1])
	return n
}

var workerForm = newForm("status", []string{"summary", "commit_message", "notes", "evidence", "disputes", "plan"},
	[]string{string(ClaimAlreadyDone), string(ClaimDone)}, []string{string(ClaimContinue), string(ClaimBlocked), string(ClaimNeedsHuman)})

// ErrNoAnswer is the error for a worker's message that does not try to answer.
var ErrNoAnswer = errors.New("it has no JSON object with a `status`")

// ReadWorker reads a worker's final message. Any error but ErrNoAnswer names
// what the worker has to restate. With an error, the status is the stop that
// the message may mean, or none, and the summary is the message's end.
func ReadWorker(message string) (WorkerAnswer, error) {
	return readWorker(workerForm.read(message), message)
}

func readWorker(r reading, message string) (WorkerAnswer, error) {
	a := WorkerAnswer{Status: Claim(r.decision), Summary: ending(message)}
	switch {
	case r.fault != "":
		return a, errors.New(r.fault)
	case r.decision == "":
		return a, ErrNoAnswer
	case r.object.json == "":
		return a, nil
	}
	a = WorkerAnswer{}
	// A field of the wrong type is left empty, and the rest still counts.
	_ = json.Unmarshal([]byte(r.object.json), &a)
	a.Status = Claim(r.decision)
	if a.Summary == "" && !a.Status.Gated() {
		a.Summary = r.remarks(message) // the reason or the question is there
	}
	a.Summary, a.CommitMessage, a.Notes = prose(a.Summary), prose(a.CommitMessage), prose(a.Notes)
	a.Evidence, a.Disputes = first(a.Evidence), first(a.Disputes)
	for i := range a.Evidence {
		a.Evidence[i].Evidence = text.Line(a.Evidence[i].Evidence, maxLine)
	}
	for i := range a.Disputes {
		a.Disputes[i].Reason = prose(a.Disputes[i].Reason)
	}
	if p := a.Sample; p != nil && p.Run != "" {
		a.Sample = &ProposedSample{Reset: prose(p.Reset), Run: prose(p.Run), Probe: prose(p.Probe), Expect: prose(p.Expect)}
	} else {
		a.Sample = nil
	}
	return a, nil
}

func prose(s string) string { return text.Cut(strings.TrimSpace(text.Clean(s)), maxProse) }

// ending returns the end of a message, where its conclusion is.
func ending(message string) string { return prose(text.End(message, maxProse)) }

func first[T any](items []T) []T { return items[:min(len(items), maxItems)] }
