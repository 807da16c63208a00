package text

import (
	"strings"
	"testing"
)

func TestFromFailureSkipsTheBanner(t *testing.T) {
	const banner = "> test\n> runner\n\nok 1 - no error: here\n"
	for _, failure := range []string{
		"--- FAIL: TestA (0.00s)", "not ok 2 - adds", "_____ test_n _____", "  ● adds", "a.go:3:1: undefined: b",
		"error[E0425]: cannot find value", "thread 't' panicked at src/lib.rs:2:16:", "AssertionError: 1 != 2",
		"npm error code E404", "npm ERR! code E404",
	} {
		if got := FromFailure(banner + failure + "\nmore"); got != failure+"\nmore" {
			t.Errorf("got %q, want it to start at %q", got, failure)
		}
	}
	if got := FromFailure(banner); got != banner {
		t.Errorf("got %q of output with no failure", got)
	}
}

func TestGistIsTheFailureOrElseTheEnd(t *testing.T) {
	for output, want := range map[string]string{
		"> test\nFAIL a\n\n  b\nc\nd\n":         "FAIL a|b",
		"> test\n> lint\na.ts\n\nBad style\n\n": "a.ts|Bad style",
		"":                                      "",
	} {
		if got := strings.Join(Gist(output, 2), "|"); got != want {
			t.Errorf("got %q of %q, want %q", got, output, want)
		}
	}
}
