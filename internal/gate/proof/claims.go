package proof

import (
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/plan/outline"
	"github.com/ralph/ralph/internal/text"
)

var (
	bullet   = text.Lazy(`^\s*(?:(?:[-+*•]|\d+[.)])\s+)?(?:\[[ xX]\]\s+)?`)
	boldEnd  = text.Lazy(`\*\*+ ?:?(?:\s*[-–—→]\s)?`)
	plainEnd = text.Lazy(`(?:__:?|:_*(?:\s|$)|\s[-–—→]\s|\n)(?:\s*-\s)?`)
)

// claimsIn gives the entries of a section, each without its bullet and with
// all that is nested in it.
func claimsIn(o *outline.Outline, src string, s outline.Span) []string {
	var starts []int
	for _, l := range o.LinesIn(s) {
		if !l.Nested && (l.Bullet || strings.HasPrefix(l.Text, "**")) {
			starts = append(starts, l.Start)
		}
	}
	for _, b := range o.BoxesIn(s) {
		if b.Parent < 0 {
			starts = append(starts, b.Start)
		}
	}
	slices.Sort(starts)
	claims := make([]string, len(starts))
	for i, start := range starts {
		end := s.End
		if i+1 < len(starts) {
			end = starts[i+1]
		}
		claims[i] = strings.TrimSpace(bullet().ReplaceAllString(src[start:end], ""))
	}
	return claims
}

// reading is one way to part a claim into the box that it names and evidence.
type reading struct{ key, evidence string }

// readings lists them with the longest name first, since a box's own text may
// hold a colon or bold words. A bold name ends only where bold does.
func readings(claim string) []reading {
	const most = 16
	ends := plainEnd
	if strings.HasPrefix(claim, "**") {
		ends = boldEnd
	}
	var all []reading
	settled := false // the last reading ended in a colon
	for _, at := range ends().FindAllStringIndex(masked(claim), most) {
		r := reading{key(claim[:at[0]]), unescape(strings.TrimSpace(claim[at[1]:]))}
		same := len(all) > 0 && all[len(all)-1].key == r.key
		switch {
		case at[0] == 0, same && settled:
			continue
		case same:
			all[len(all)-1] = r
		default:
			all = append(all, r)
		}
		settled = strings.Contains(claim[at[0]:at[1]], ":")
	}
	slices.Reverse(all)
	return all
}

// match gives each entry the evidence of the claim that names it: in the same
// words, or failing that in words that fit no other box.
func match(entries []Entry, claims []string) {
	// Past this many comparisons, only the same words match.
	const mostLoose = 1 << 20
	keys := make([]string, len(entries))
	waiting := map[string][]int{}
	for i, e := range entries {
		keys[i] = key(e.Box)
		waiting[keys[i]] = append(waiting[keys[i]], i)
	}
	var loose []reading
	for _, claim := range claims {
		ways := readings(claim)
		at := slices.IndexFunc(ways, func(r reading) bool { return len(waiting[r.key]) > 0 })
		if at < 0 {
			loose = append(loose, ways[max(len(ways)-1, 0):]...)
			continue
		}
		r := ways[at]
		if e := &entries[waiting[r.key][0]]; len(e.Evidence) < maxEvidence {
			e.Evidence = strings.TrimSpace(e.Evidence + "\n" + r.evidence)
		}
		if len(waiting[r.key]) > 1 {
			waiting[r.key] = waiting[r.key][1:]
		}
	}
	if len(loose)*len(entries) > mostLoose {
		return
	}
	for _, r := range loose {
		if i := onlyFit(keys, r.key); i >= 0 && entries[i].Evidence == "" {
			entries[i].Evidence = r.evidence
		}
	}
}

// onlyFit gives the one key that name shortens or adds to, or -1.
func onlyFit(keys []string, name string) int {
	const shortest = 6
	found := -1
	for i, k := range keys {
		if min(len(k), len(name)) >= shortest && (strings.Contains(k, name) || strings.Contains(name, k)) {
			if found >= 0 {
				return -1
			}
			found = i
		}
	}
	return found
}
