package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func FuzzRalphex(f *testing.F)    { fuzzFormat(f, FormatRalphex) }
func FuzzChecklist(f *testing.F)  { fuzzFormat(f, FormatChecklist) }
func FuzzLone(f *testing.F)       { fuzzFormat(f, FormatTask) }
func FuzzSpecKit(f *testing.F)    { fuzzFormat(f, FormatSpecKit) }
func FuzzKiro(f *testing.F)       { fuzzFormat(f, FormatKiro) }
func FuzzPRD(f *testing.F)        { fuzzFormat(f, FormatPRD) }
func FuzzTaskMaster(f *testing.F) { fuzzFormat(f, FormatTaskMaster) }
func FuzzBeads(f *testing.F)      { fuzzFormat(f, FormatBeads) }

// fuzzFormat checks that any input is refused or gives a sound plan, which can
// be marked done without changing what it says.
func fuzzFormat(f *testing.F, format string) {
	for _, c := range slices.Concat(markdownCases, jsonCases) {
		if strings.HasPrefix(c.graph, format+":") {
			f.Add(ticks(c.content))
		}
	}
	f.Fuzz(func(t *testing.T, content string) {
		p, err := Parse("plan", []byte(content))
		if !sound(t, p, err) {
			return
		}
		after := mustParse(t, marked(t, content, allDone(p)...))
		equal(t, withoutStatus(after), withoutStatus(p))
	})
}

func FuzzFlow(f *testing.F) {
	f.Add(`{"status": "open"}`, `{"status": "todo", "depends_on": []}`, fmt.Sprintf(taskPage, "fn-1.1", "", "TBD", ""), `{}`, "Did it.")
	f.Add(`{"depends_on_epics": ["fn-2"]}`, `{}`, "## Evidence", `{"status": "blocked"}`, "## A\n```")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, spec, task, page, state, summary string) {
		tree := files{".flow/specs/fn-1.json": spec, ".flow/tasks/fn-1.1.json": task, ".flow/tasks/fn-1.1.md": page}.flowState("fn-1.1", state)
		src := FlowSource{Dir: filepath.Join(tree.write(t, dir), ".flow"), StateDir: filepath.Join(dir, "state")}
		p, err := ReadFlow(src)
		if !sound(t, p, err) || len(p.Tasks) == 0 {
			return
		}
		p.Path = ".flow"
		tree.mark(t, p, Progress{ID: "fn-1.1", Status: Done, Summary: summary})
		tree.write(t, dir)
		equal(t, withoutStatus(mustReadFlow(t, src)), withoutStatus(p))
	})
}

func allDone(p *Plan) []Progress {
	var progress []Progress
	for _, t := range p.Tasks {
		progress = append(progress, now(t.ID, Done))
	}
	return progress
}

// sound checks what holds of every result, and reports whether it is a plan.
func sound(t *testing.T, p *Plan, err error) bool {
	t.Helper()
	if err != nil {
		_, typed := errors.AsType[*Error](err)
		equal(t, typed, true)
		return false
	}
	stored, err := json.Marshal(p)
	equal(t, err, nil)
	var run Plan
	equal(t, json.Unmarshal(stored, &run), nil)
	equal(t, &run, p)

	// Finishing whatever is ready must in the end finish everything.
	for i := range run.Tasks {
		run.Tasks[i].Status = Todo
	}
	for left := len(run.Tasks); left > 0; {
		ready := run.Ready()
		if left -= len(ready); len(ready) == 0 {
			t.Fatalf("no task is ready in %s", graph(&run))
		}
		for i, task := range run.Tasks {
			if slices.Contains(ready, task.ID) {
				run.Tasks[i].Status = Done
			}
		}
	}
	return true
}
