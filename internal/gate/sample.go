package gate

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/ralph/ralph/internal/gate/rules"
)

// Expectation returns what a sample's probe must show, or why the sample cannot be run.
func (g Gate) Expectation() (*regexp.Regexp, error) {
	if g.Run == "" || strings.TrimSpace(g.Probe) == "" || g.Expect == "" {
		return nil, errors.New("it needs run, probe and expect, since exit 0 is not enough")
	}
	for _, glob := range g.When {
		if !rules.ValidGlob(glob) {
			return nil, fmt.Errorf(`when has %q, which is not a glob; write it like "cmd/**"`, glob)
		}
	}
	if _, err := regexp.Compile(g.Expect); err != nil {
		return nil, fmt.Errorf("expect is not a regular expression: %w", err)
	}
	return regexp.Compile("(?m)" + g.Expect)
}
