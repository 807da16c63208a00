package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs each script under testdata/script in a world of its own,
// starting in repo/.
func TestScripts(t *testing.T) {
	groups, err := os.ReadDir("testdata/script")
	if err != nil {
		t.Fatal(err)
	}
	for _, group := range groups {
		t.Run(group.Name(), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, scripts(filepath.Join("testdata/script", group.Name()), binary))
		})
	}
}

// scripts returns the parameters for the scripts in dir, with the programs on their PATH.
func scripts(dir string, programs ...string) testscript.Params {
	return testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			w, err := newWorld(env.WorkDir, programs...)
			env.Vars = append([]string{"WORK=" + env.WorkDir, "$=$"}, w.env...)
			env.Cd = filepath.Join(env.WorkDir, "repo")
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// commit makes the current folder a repository, and commits all that is in it.
			"commit": func(ts *testscript.TestScript, _ bool, _ []string) { ts.Check(ts.Exec("sh", "-c", commitAll)) },
			"exits":  exits,
			"freeze": func(ts *testscript.TestScript, _ bool, _ []string) { freeze(ts, dir) },
			"thaw":   thaw,
		},
	}
}

// exits CODE PROGRAM ARGS... runs a program that must end with that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("got exit %d, want %d", got, want)
	}
}
