// Package reach finds the changed source files that no check looks at, by
// breaking them and seeing whether a check fails. It is pure: the caller runs
// the checks.
package reach

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/source"
)

// Trial runs the checks with these files garbled. If one fails, it returns that one's output.
type Trial func(garbled []string) (failed bool, output string, err error)

// Each group of files gets one trial. These bound the groups, and the further
// trials that tell the files of a group apart.
const (
	maxGroups        = 8
	maxFurtherTrials = 6
)

// Unnoticed returns the files that can be garbled without any check failing.
// Once its trials are used up, a failure counts for all the files of a group.
func Unnoticed(files []string, try Trial) ([]string, error) {
	var unnoticed []string
	queue := groups(files)
	for trials := len(queue) + maxFurtherTrials; trials > 0 && len(queue) > 0; trials-- {
		garbled := queue[0]
		queue = queue[1:]
		failed, output, err := try(garbled)
		if err != nil {
			return nil, err
		}
		if failed {
			queue = append(queue, stillOpen(garbled, output)...)
		} else {
			unnoticed = append(unnoticed, garbled...)
		}
	}
	slices.Sort(unnoticed)
	return unnoticed, nil
}

// groups puts together the files that the same check is likely to read.
func groups(files []string) [][]string {
	byFolder, byLanguage := map[string][]string{}, map[string][]string{}
	for _, file := range files {
		language := string(source.LanguageOf(file))
		top, _, _ := strings.Cut(path.Dir(file), "/")
		byFolder[language+"/"+top] = append(byFolder[language+"/"+top], file)
		byLanguage[language] = append(byLanguage[language], file)
	}
	chosen := byFolder
	if len(byFolder) > maxGroups {
		chosen = byLanguage
	}
	var all [][]string
	for _, key := range slices.Sorted(maps.Keys(chosen)) {
		all = append(all, chosen[key])
	}
	return all
}

// stillOpen returns the sets of files that a failed trial leaves in doubt:
// those that its output does not name or, if it names none, each half.
func stillOpen(garbled []string, output string) [][]string {
	unnamed := slices.DeleteFunc(slices.Clone(garbled), func(file string) bool { return names(output, file) })
	switch {
	case len(garbled) == 1, len(unnamed) == 0:
		return nil
	case len(unnamed) < len(garbled):
		return [][]string{unnamed}
	}
	half := len(garbled) / 2
	return [][]string{garbled[:half], garbled[half:]}
}

// names reports whether output has a place in a file, as in a.go:3 or File "a.py", line 3. A name
// alone may be from a list of files. The path must be whole, from the top or from the root.
func names(output, file string) bool {
	if !strings.Contains(output, file) {
		return false
	}
	place := regexp.MustCompile(`(?m)(^|[\s"'(\[]|\./|/repo/)` + regexp.QuoteMeta(strings.ToValidUTF8(file, "?")) + `(:\[?|\(|", line |: line | on line )\d`)
	return place.MatchString(output)
}

// nonsense is a syntax error in every language.
const nonsense = ")]} garbled by ralph {[("

// Garble returns a file's content with a syntax error in it. The error goes at
// both ends, since a script may exit early and a compiler may skip a part.
func Garble(name string, content []byte) []byte {
	first, last := nonsense+"\n", "\n"+nonsense+"\n"
	extension := path.Ext(name)
	switch {
	case source.LanguageOf(name) == source.Go:
		first = "" // its build constraint has to stay first, or a file for another system would be compiled
	case source.LanguageOf(name) == source.PHP:
		first = "<?php " + first
	case extension == ".vue", extension == ".svelte":
		first = "<script>" + nonsense + "</script>\n"
	}
	return slices.Concat([]byte(first), content, []byte(last))
}
