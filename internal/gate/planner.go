package gate

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/ralph/ralph/internal/text"
)

// PlannerSchema is the JSON schema of a planner's answer.
//
//go:embed planner.schema.json
var PlannerSchema []byte

// maxPlan bounds a planner's tasks.
const maxPlan = 256 << 10

// ReadPlanner reads a planner's final message: the parts that it shares with a
// worker's, and its tasks in Markdown. The error is for the planner to read.
func ReadPlanner(message string) (a WorkerAnswer, tasks string, err error) {
	a, answered := ReadWorker(message)
	a = WorkerAnswer{Status: a.Status, Summary: a.Summary, Disputes: a.Disputes}
	var own struct{ Plan string }
	_ = json.Unmarshal([]byte(lastObject(message)), &own) // a plan that is not text is none
	tasks = strings.TrimSpace(text.Clean(strings.ReplaceAll(own.Plan, "\r\n", "\n")))
	switch asks := a.Status == ClaimNeedsHuman; {
	case !answered:
		err = errors.New("the final message does not end in a JSON object with a `status`")
	case asks && a.Summary == "":
		err = errors.New("the answer is `needs_human`, and `summary` has no question")
	case asks, a.Status == ClaimBlocked:
		return a, "", nil
	case tasks == "":
		err = errors.New("the answer has no `plan`; give the tasks there, as Markdown in one string")
	case len(tasks) > maxPlan:
		tasks, err = "", fmt.Errorf("the plan is larger than %d KB; write fewer and shorter tasks", maxPlan>>10)
	}
	a.Status = ClaimDone
	return a, tasks, err
}
