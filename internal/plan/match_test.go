package plan

import (
	"strconv"
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	// Both versions list titles, numbered from 1. want has each old task's new id.
	for _, c := range []struct{ name, format, old, edited, want string }{
		{"renumbered", FormatRalphex, "Parse|Print", "Lex|Parse|Print", "2 3"},
		{"swapped", FormatRalphex, "Parse|Print", "Print|Parse", "2 1"},
		{"markup and case", FormatChecklist, "Add the `cache`.", "add the **cache**", "1"},
		{"reworded", FormatRalphex, "Token bukcet|Add metrics", "Token bucket|Add the request metrics", "1 2"},
		{"replaced", FormatRalphex, "Add login|Add cache|Add API v1|Port 80", "Add logout|Remove cache|Add API v2|Port 80 and 443", "- - - -"},
		{"turned round", FormatRalphex, "Convert JSON to YAML|Cache replies|Retry calls", "Convert YAML to JSON|Don't cache replies|Never retry calls", "- - -"},
		{"one letter is no typo", FormatRalphex, "Serve HTTP|Add sync API|Use symmetric keys", "Serve HTTPS|Add async API|Use asymmetric keys", "- - -"},
		{"but this is", FormatRalphex, "Add metrcs|Count request", "Add metrics|Count requests", "1 2"},
		{"signs matter", FormatChecklist, "Support C", "Support C++", "-"},
		{"a moved task keeps its identity", FormatRalphex, "Add cache", "Add cache metrics|Add cache", "2"},
		{"a position is no id", FormatChecklist, "Add metrics", "Add request metrics", "-"},
		{"repeated titles go by their neighbours", FormatChecklist, "A|Test|B|Test", "New|Test|A|Test|B|Test", "3 4 5 6"},
		{"a repeat added at the top", FormatChecklist, "Test|A", "Test|New|Test|A", "3 4"},
		{"only repeats", FormatChecklist, "Test|Test", "Test|Test|Test", "1 2"},
		{"a renumbered repeat", FormatKiro, "A|Checkpoint", "New|Checkpoint|A|Checkpoint", "3 4"},
		{"never two to one", FormatChecklist, "A|Test|B|Test", "B|Test", "- - 1 2"},
		{"ids that never move", FormatBeads, "Flaky test", "Other|Flaky test", "-"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var old []Ref
			for i, title := range strings.Split(c.old, "|") {
				old = append(old, Ref{strconv.Itoa(i + 1), title})
			}
			p := &Plan{Format: c.format}
			for i, title := range strings.Split(c.edited, "|") {
				p.Tasks = append(p.Tasks, Task{ID: strconv.Itoa(i + 1), Title: title})
			}
			want := map[string]string{}
			for i, id := range strings.Fields(c.want) {
				if id != "-" {
					want[old[i].ID] = id
				}
			}
			equal(t, Match(old, p), want)
		})
	}
}
