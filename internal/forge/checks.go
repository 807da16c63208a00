package forge

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/oid"
	"github.com/ralph/ralph/internal/text"
)

// CheckState is how a check of CI stands.
type CheckState string

// The states.
const (
	Passed  CheckState = "passed"
	Pending CheckState = "pending"
	Failed  CheckState = "failed"
	// Halted is an end that says nothing of the code: cancelled, stale, or waiting for a person's action.
	Halted CheckState = "halted"
)

// Check is a check run, a commit status, or a workflow run that no check run speaks for.
type Check struct {
	Name  string
	State CheckState
	// Said is what it reports of itself.
	Said string
	// Job is its job in GitHub Actions, which has a log, or 0.
	Job int64
	// Rerun is its workflow run, if that has ended badly in its first attempt, or 0.
	Rerun int64
}

type checkRun struct {
	ID                       int64
	Name, Status, Conclusion string
	Output                   struct{ Title, Summary, Text string }
	Suite                    struct{ ID int64 } `json:"check_suite"`
}

type workflowRun struct {
	ID                              int64
	Name, Event, Status, Conclusion string
	Attempt                         int   `json:"run_attempt"`
	Workflow                        int64 `json:"workflow_id"`
	Suite                           int64 `json:"check_suite_id"`
}

type commitStatus struct{ Context, State, Description string }

// Checks returns all of a commit's CI, required or not.
func (c *Client) Checks(ctx context.Context, commit oid.Commit) ([]Check, error) {
	runs, err := List[workflowRun](ctx, c, c.Path("actions/runs?head_sha=%s", commit), "workflow_runs")
	if err != nil && !Is(err, NotFound) { // a server may have no Actions
		return nil, err
	}
	checkRuns, err := List[checkRun](ctx, c, c.Path("commits/%s/check-runs?filter=latest", commit), "check_runs")
	if err != nil {
		return nil, err
	}
	statuses, err := List[commitStatus](ctx, c, c.Path("commits/%s/status", commit), "statuses")
	return joinChecks(runs, checkRuns, statuses), err
}

func joinChecks(runs []workflowRun, checkRuns []checkRun, statuses []commitStatus) []Check {
	var checks []Check
	for _, run := range runs {
		superseded := slices.ContainsFunc(runs, func(r workflowRun) bool { return r.Workflow == run.Workflow && r.Event == run.Event && r.ID > run.ID })
		if !superseded {
			checks = append(checks, run.checks(checkRuns)...)
		}
	}
	for _, r := range checkRuns {
		if !slices.ContainsFunc(runs, func(run workflowRun) bool { return run.Suite == r.Suite.ID }) {
			checks = append(checks, r.check())
		}
	}
	for _, s := range statuses {
		state := map[string]CheckState{"success": Passed, "failure": Failed, "error": Failed}[s.State]
		checks = append(checks, Check{Name: s.Context, State: cmp.Or(state, Pending), Said: s.Description})
	}
	return checks
}

// checks returns a workflow run's jobs. Until it ends it is one pending check,
// since it cannot be rerun before, and after a rerun its old jobs linger.
func (run workflowRun) checks(checkRuns []checkRun) []Check {
	whole := Check{Name: run.Name, State: stateOf(run.Status, run.Conclusion), Said: run.Conclusion}
	if whole.State == Pending {
		return []Check{whole}
	}
	if whole.State != Passed && run.Attempt < 2 && run.Conclusion != "action_required" {
		whole.Rerun = run.ID
	}
	var checks []Check
	for _, r := range checkRuns {
		if r.Suite.ID == run.Suite {
			job := r.check()
			job.Name, job.Job, job.Rerun = run.Name+" / "+r.Name, r.ID, whole.Rerun
			checks = append(checks, job)
		}
	}
	if !slices.ContainsFunc(checks, func(c Check) bool { return c.State == whole.State }) {
		checks = append(checks, whole)
	}
	return checks
}

func (r checkRun) check() Check {
	said := strings.TrimSpace(strings.Join([]string{r.Output.Title, r.Output.Summary, r.Output.Text}, "\n"))
	return Check{Name: r.Name, State: stateOf(r.Status, r.Conclusion), Said: cmp.Or(said, r.Conclusion)}
}

func stateOf(status, conclusion string) CheckState {
	switch {
	case status != "completed":
		return Pending
	case conclusion == "success", conclusion == "neutral", conclusion == "skipped":
		return Passed
	case conclusion == "failure", conclusion == "timed_out", conclusion == "startup_failure":
		return Failed
	}
	return Halted
}

// Rerun starts the jobs of a workflow run that did not pass again.
func (c *Client) Rerun(ctx context.Context, run int64) error {
	_, err := Send[struct{}](ctx, c, http.MethodPost, c.Path("actions/runs/%d/rerun-failed-jobs", run), nil)
	return err
}

// maxLog is how much of the end of a job's log is kept.
const maxLog = 4 << 20

// JobLog returns the end of a job's log, or "" if it has expired or never had one.
func (c *Client) JobLog(ctx context.Context, job int64) (string, error) {
	var log *text.Tail
	get := func(flags ...string) (output, error) {
		log = text.NewTail(maxLog)
		return c.ghInto(ctx, log, nil, slices.Concat([]string{"api", "--hostname", c.Host}, flags, []string{"--", c.Path("actions/jobs/%d/logs", job)})...)
	}
	// A recent gh prints a coloured log only with a flag, which an older one does not know.
	const coloured = "--allow-escape-sequences"
	out, err := get()
	if err == nil && strings.Contains(out.complaint, coloured) {
		out, err = get(coloured)
	}
	switch {
	case err != nil:
		return "", err
	case out.code == 0:
		return log.String(), nil
	case strings.Contains(out.complaint, "HTTP 404"), strings.Contains(out.complaint, "HTTP 410"):
		return "", nil
	}
	return "", errorf(Unreachable, "gh could not get the log of job %d (%s); try again later", job, out.complaint)
}
