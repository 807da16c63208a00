package text

import (
	"regexp"
	"strings"
)

var failing = regexp.MustCompile(`(?m)^\s*(--- FAIL|FAIL\b|FAILED\b|not ok\b|[✗✖×●] |panic:|Traceback |_{3,} .* _{3,}$|E   |failures:|thread '.*panicked|\S+:\d+:\d+: |\w*(Error|ERROR|error)(\[\w+\])?:)`)

// FromFailure returns a check's output from the first line that looks like a
// failure, or all of it if none does.
func FromFailure(output string) string {
	if at := failing.FindStringIndex(output); at != nil {
		return strings.TrimLeft(output[at[0]:], "\n")
	}
	return output
}
