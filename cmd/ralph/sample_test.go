package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ralph/ralph/internal/tooltest"
)

// TestSamples runs the scripts that need a real database.
func TestSamples(t *testing.T) {
	t.Parallel()
	testscript.Run(t, scripts("testdata/sqlite", binary, tooltest.Path(t, "sqlite3")))
}
