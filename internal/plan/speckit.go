package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	specKitID  = regexp.MustCompile("^[*_`\\[]*([Tt]\\d+(?:[.-]\\d+)*[A-Za-z]?\\d*(?:[-_][A-Za-z0-9]+)?)[*_`\\]:.]*(?:\\s+|$)")
	specKitTag = regexp.MustCompile(`^[*_]*\\?\[([^\[\]\s\\]{1,20})\\?\][*_]*(?:\s+|$|\[)`)
)

// specKitItems finds the boxes that start with an id such as T012, if there
// are enough of them to make the file spec-kit's.
func (m *markdown) specKitItems() []item {
	var items []item
	for _, b := range m.Boxes {
		if first := strings.TrimLeft(b.Lines[0], "*_`["); len(first) < 2 || first[0]|' ' != 't' || !hasDigit(first[1:2]) {
			continue
		}
		s := b.Text()
		if match := specKitID.FindStringSubmatch(s); match != nil {
			items = append(items, item{b, "T" + match[1][1:], s[len(match[0]):]})
		}
	}
	// Its template ends in a checklist, and people add more of them.
	if top := m.topBoxes(); len(items)*2 <= top && (len(items) < 3 || len(items)*5 < top) {
		return nil
	}
	return items
}

// cutTags takes tags such as [P] and [US1] off the front of a title.
func cutTags(title string) (rest string, parallel bool) {
	for {
		match := specKitTag.FindStringSubmatch(title)
		if match == nil {
			return strings.TrimLeft(title, "-–—: "), parallel
		}
		parallel = parallel || strings.EqualFold(match[1], "P")
		title = title[len(strings.TrimSuffix(match[0], "[")):]
	}
}

// readSpecKit runs the tasks in order, except that neighbours marked [P] under
// one heading may run side by side.
func (m *markdown) readSpecKit(items []item) error {
	m.Format = FormatSpecKit
	spans := clip(items)
	ids := newSpecKitIDs(items)
	m.Tasks = make([]Task, len(items))
	var stages [][]int
	edges, joinable := 0, false
	for i, it := range items {
		t := &m.Tasks[i]
		*t = m.itemTask(it, "")
		var parallel bool
		t.Title, parallel = cutTags(it.title)
		t.After = ids.dependencies(m.Text(it.Span), t.ID)
		if edges += len(t.After); edges > maxEdges {
			return tooManyEdges(m.name, t.Line)
		}
		if parallel && joinable && m.headingAt(it.Start) == m.headingAt(items[i-1].Start) {
			stages[len(stages)-1] = append(stages[len(stages)-1], i)
		} else {
			stages = append(stages, []int{i})
		}
		joinable = parallel
	}
	followStages(m.Tasks, stages)
	m.setSpec(spans, nil)
	m.mark = func(to map[string]Status) []edit { return m.markItems(items, to) }
	return nil
}

// specKitIDs holds the ids of a plan in numeric order, to expand ranges.
type specKitIDs []string

func newSpecKitIDs(items []item) specKitIDs {
	ids := make(specKitIDs, len(items))
	for i, it := range items {
		ids[i] = it.id
	}
	slices.SortFunc(ids, compareSpecKitIDs)
	return ids
}

// compareSpecKitIDs takes T7 and T007 for the same id.
func compareSpecKitIDs(a, b string) int {
	split := func(id string) (int, string) {
		suffix := strings.TrimLeft(id[1:], "0123456789")
		n, _ := strconv.Atoi(id[1 : len(id)-len(suffix)])
		return n, strings.ToLower(suffix)
	}
	an, as := split(a)
	bn, bs := split(b)
	return cmp.Or(cmp.Compare(an, bn), cmp.Compare(as, bs))
}

var (
	dependsOn = regexp.MustCompile(`(?i)(\bnot\s+|\bnothing\s+|\bno\s+longer\s+)?\bdepends[\s_-]+on`)
	// clauseEnd is the end of a sentence or list item, or a change of subject.
	clauseEnd = regexp.MustCompile(`(?i)[.;|](?:\s|$)|\n\s*(?:[-*+]\s|\n|\*\*\pL+[*:])|\b(?:blocks|blocking|before|parallel|unblocks|enables|not)\b`)
	idOrRange = regexp.MustCompile("(?i)\\b(T\\d+(?:\\.\\d+)*[a-z]?)\\b" +
		"(?:[*`]*(?:\\s*(?:[-–—]|\\.\\.\\.?|…|through|to)\\s*[*`]*(T\\d+(?:\\.\\d+)*[a-z]?)|[-–](\\d{3,}))\\b)?")
)

// dependencies lists the ids that follow "depends on" in the text of a task.
func (ids specKitIDs) dependencies(text, self string) []string {
	if !strings.Contains(strings.ToLower(text), "depends") {
		return nil
	}
	var after []string
	phrases := dependsOn.FindAllStringSubmatchIndex(text, -1)
	for i, at := range phrases {
		end := len(text)
		if i+1 < len(phrases) {
			end = phrases[i+1][0]
		}
		if negated := at[2] >= 0; negated {
			continue
		}
		for _, ref := range idOrRange.FindAllStringSubmatch(clause(text[at[1]:end]), -1) {
			if len(after) > maxEdges {
				return after
			}
			last := cmp.Or(ref[2], ref[1])
			if ref[3] != "" {
				last = "T" + ref[3]
			}
			after = append(after, ids.between(ref[1], last, self)...)
		}
	}
	return after
}

// clause cuts s where the phrase that starts it ends.
func clause(s string) string {
	s = strings.ReplaceAll(strings.TrimLeft(s, "*_: \t\n"), "..", "–")
	if at := clauseEnd.FindStringIndex(s); at != nil {
		s = s[:at[0]]
	}
	depth := 0
	for i, c := range s {
		switch c {
		case '(', '[':
			depth++
		case ')', ']':
			if depth--; depth < 0 {
				return s[:i]
			}
		}
	}
	return s
}

// between lists the ids from first to last. A range may have gaps and may
// cover the task itself; one that covers nothing is an unknown id.
func (ids specKitIDs) between(first, last, self string) []string {
	from, _ := slices.BinarySearchFunc(ids, first, compareSpecKitIDs)
	to, found := slices.BinarySearchFunc(ids, last, compareSpecKitIDs)
	if found {
		to++
	}
	switch {
	case from >= to:
		return []string{first}
	case first == last:
		return ids[from:to]
	}
	return slices.DeleteFunc(slices.Clone(ids[from:to]), func(id string) bool { return id == self })
}
