package gate

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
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

// ReadWorker reads a worker's final message. Without an answer in it, answered
// is false and the claim is done, since the gates decide.
func ReadWorker(message string) (a WorkerAnswer, answered bool) {
	// A field of the wrong type is left empty, and the rest still counts.
	_ = json.Unmarshal([]byte(lastObject(message)), &a)
	switch a.Status = Claim(Loose(a.Status).word()); a.Status {
	case ClaimDone, ClaimContinue, ClaimAlreadyDone, ClaimBlocked, ClaimNeedsHuman:
	default:
		return WorkerAnswer{Status: ClaimDone, Summary: ending(message)}, false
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
	return a, true
}

// The verdicts that a reviewer can give.
const (
	ship         = "ship"
	needsWork    = "needs_work"
	majorRethink = "major_rethink"
	needsHuman   = "needs_human"
)

// ReviewerAnswer is the object that ends a reviewer's final message.
type ReviewerAnswer struct {
	Verdict        Loose  `json:"verdict"`
	Summary        string `json:"summary"`
	TestsChangedOK *bool  `json:"tests_changed_ok"`
	ExceptionsOK   *bool  `json:"exceptions_ok"`
	SampleNeeded   Loose  `json:"sample_needed"`
	GraphFallback  Loose  `json:"graph_fallback"`
	Findings       []struct {
		Severity   Loose  `json:"severity"`
		Introduced Loose  `json:"introduced"`
		File       string `json:"file"`
		Line       Loose  `json:"line"`
		Title      string `json:"title"`
		Evidence   string `json:"evidence"`
	} `json:"findings"`
	Criteria []struct {
		Criterion Loose  `json:"criterion"`
		Met       Loose  `json:"met"`
		Evidence  string `json:"evidence"`
	} `json:"criteria"`
	Prior []struct {
		Finding Loose `json:"finding"`
		State   Loose `json:"state"`
	} `json:"prior"`
}

var verdictLine = text.Lazy(`(?:^|\n)[ \t]*<verdict>\s*(\w+)\s*</verdict>\s*$`)

// ReadReviewer reads a reviewer's final message. Unlike a worker's, it must be
// readable in full: a finding that is dropped could be the one that blocks.
func ReadReviewer(message string) (ReviewerAnswer, error) {
	var a ReviewerAnswer
	var tag Loose
	if m := verdictLine().FindStringSubmatchIndex(message); m != nil {
		tag, message = Loose(message[m[2]:m[3]]), message[:m[0]]
	}
	object := lastObject(message)
	if object != "" {
		if err := json.Unmarshal([]byte(object), &a); err != nil {
			return a, fmt.Errorf("its answer has the wrong shape: %w", err)
		}
	}
	if object == "" && answerKey().MatchString(message) && strings.HasSuffix(strings.TrimRight(message, fenceEnd), "}") {
		return a, errors.New("its answer is not valid JSON")
	}
	if tag == "" && a.Verdict.word() == ship && quoted(lineBefore(message, object)) {
		a.Verdict = "" // it is quoted, not given
	}
	var err error
	if a.Verdict, err = strictest(a.Verdict, tag); err != nil {
		return a, err
	}
	if a.Summary = prose(a.Summary); a.Summary == "" {
		if object != "" {
			message = strings.TrimSuffix(strings.TrimSpace(message[:strings.LastIndex(message, object)]), "```json")
		}
		a.Summary = ending(message)
	}
	return a, nil
}

// strictest returns the verdict that counts of those given. One that cannot be
// read may have been a rejection, so the others do not make up for it.
func strictest(given ...Loose) (Loose, error) {
	strictness, most := []string{"", ship, needsWork, majorRethink, needsHuman}, 0
	for _, verdict := range given {
		word := verdict.word()
		if word == "revise" {
			word = needsWork
		}
		at := slices.Index(strictness, word)
		if at < 0 {
			return "", fmt.Errorf("%q is not a verdict", word)
		}
		most = max(most, at)
	}
	if most == 0 {
		return "", errors.New("its final message does not end in a verdict")
	}
	return Loose(strictness[most]), nil
}

var (
	answerKey   = text.Lazy(`"(verdict|findings)"`)
	sentenceEnd = text.Lazy("(^|[.!:])[\\s*]*(`+(json)?)?\\s*$")
	hedgedColon = text.Lazy(`(?i)(\b(not|never|cannot|would|if|unless)\b|n['’]t)[^.!]*:[^:.!]*$`)
)

// quoted reports whether the words before an object on its line make it part of their sentence.
func quoted(before string) bool {
	return !sentenceEnd().MatchString(before) || hedgedColon().MatchString(before)
}

const fenceEnd = " \t\r\n`~"

func lineBefore(message, object string) string {
	before := message[:strings.LastIndex(message, object)]
	return before[strings.LastIndexByte(before, '\n')+1:]
}

// lastObject returns the JSON object, bare or fenced, in which message ends, or "".
func lastObject(message string) string {
	s := strings.TrimRight(message, fenceEnd)
	if !strings.HasSuffix(s, "}") {
		return ""
	}
	depth, inString := 0, false
	for i := len(s) - 1; i >= 0; i-- {
		switch c := s[i]; {
		case c == '"':
			if slashes := i - len(strings.TrimRight(s[:i], `\`)); slashes%2 == 0 {
				inString = !inString
			}
		case inString:
		case c == '}':
			depth++
		case c == '{':
			if depth--; depth == 0 {
				if json.Valid([]byte(s[i:])) {
					return s[i:]
				}
				return ""
			}
		}
	}
	return ""
}

func prose(s string) string { return text.Cut(strings.TrimSpace(text.Clean(s)), maxProse) }

// ending returns the end of a message, where its conclusion is.
func ending(message string) string {
	tail := text.NewTail(maxProse)
	_, _ = tail.Write([]byte(message))
	return prose(tail.String())
}

func first[T any](items []T) []T { return items[:min(len(items), maxItems)] }
