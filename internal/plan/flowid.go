package plan

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/ralph/ralph/internal/text"
)

var flowIDPattern = text.Lazy(`^([a-z][a-z0-9]{0,9})-(\d{1,9})(?:-[a-z0-9](?:[a-z0-9-]*[a-z0-9])?)?(?:\.(\d{1,9}))?$`)

// IsFlowID reports whether s has the form of a Flow spec or task id, such as
// fn-1, fn-1-add-login or WOR-17.2. Words such as "utf-8" have that form too.
func IsFlowID(s string) bool {
	_, ok := parseFlowID(strings.ToLower(s))
	return ok
}

// IsHandleOf reports whether handle is the short form of id, as fn-1.2 is of fn-1-login.2.
func IsHandleOf(handle, id string) bool {
	short, ok := parseFlowID(strings.ToLower(handle))
	whole, _ := parseFlowID(id)
	return ok && short == whole && strings.Count(handle, "-") == 1
}

// flowID is an id without its slug, which is what a short handle gives.
type flowID struct {
	key        string
	spec, task int // task is -1 for a spec
}

func parseFlowID(s string) (flowID, bool) {
	match := flowIDPattern().FindStringSubmatch(s)
	if match == nil {
		return flowID{}, false
	}
	spec, _ := strconv.Atoi(match[2])
	task, _ := strconv.Atoi(cmp.Or(match[3], "-1"))
	return flowID{match[1], spec, task}, true
}

// compare puts Flow's own key first, then a tracker's keys by name.
func (a flowID) compare(b flowID) int {
	key := func(id flowID) string {
		if id.key == "fn" {
			return ""
		}
		return id.key
	}
	return cmp.Or(cmp.Compare(key(a), key(b)), a.spec-b.spec, a.task-b.task)
}
