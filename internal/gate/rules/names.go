package rules

import "slices"

// names indexes the words of a file's old code by line.
type names struct {
	all     map[string][]int
	free    map[string][]int // neither a member nor the name in a definition
	lines   int
	defined map[*item]map[string]bool
}

func indexNames(items []item) *names {
	n := &names{all: map[string][]int{}, free: map[string][]int{}, defined: map[*item]map[string]bool{}}
	walk(items, func(it item) {
		for i, word := range it {
			if n.lines = max(n.lines, word.line); !word.isWord() {
				continue
			}
			n.all[word.text] = append(n.all[word.text], word.line)
			if i == 0 || !oneOf(it[i-1].text, ". :: def func fn void") || i > 1 && it[i-2].text == "self" {
				n.free[word.text] = append(n.free[word.text], word.line)
			}
		}
	})
	for name := range n.all {
		slices.Sort(n.all[name])
		slices.Sort(n.free[name])
	}
	return n
}

func (n *names) definedIn(group []item) map[string]bool {
	if len(group) == 0 {
		return nil
	}
	if n.defined[&group[0]] == nil {
		set := map[string]bool{}
		for _, it := range group {
			if m := definition().FindStringSubmatch(it.head()); m != nil {
				set[m[1]] = true
			}
		}
		n.defined[&group[0]] = set
	}
	return n.defined[&group[0]]
}
