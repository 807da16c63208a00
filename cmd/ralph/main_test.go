package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/ralph/ralph/internal/usertest"
)

// binary is the ralph that these tests run, built from this checkout.
var binary string

// binaryVariable hands it to a test that starts these tests again.
const binaryVariable = "RALPH_TEST_BINARY"

// raceFlag has the programs built with the race detector if these tests were.
func raceFlag() string {
	info, ok := debug.ReadBuildInfo()
	return fmt.Sprint("-race=", ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
}

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

func buildAndRun(m *testing.M) int {
	if binary = os.Getenv(binaryVariable); binary != "" || usertest.Rerun() {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "ralph-test-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "ralph")
	if out, err := exec.Command("go", "build", raceFlag(), "-o", binary, ".").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build ralph: %v\n%s", err, out)
		return 1
	}
	return m.Run()
}
