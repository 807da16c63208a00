package text

import (
	"regexp"
	"sync"
	"testing"
)

// A Pattern returns a regular expression, which it compiles on first use.
type Pattern func() *regexp.Regexp

// Lazy is regexp.MustCompile for a package's variables. ralph starts itself
// again for every process that it runs, and so must start quickly. Under test
// it compiles at once, so that no bad expression waits for a user to find it.
func Lazy(expr string) Pattern {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
	if testing.Testing() {
		compiled()
	}
	return compiled
}
