package main

import (
	"testing"

	"github.com/ralph/ralph/internal/githubtest"
	"github.com/ralph/ralph/internal/tooltest"
)

// githubWorld makes a world with the real gh, whose origin is a fake GitHub that has main.
func githubWorld(t testing.TB, files map[string]string, programs ...string) (world, *githubtest.Server) {
	t.Helper()
	w := testWorld(t, files, append(programs, tooltest.Path(t, "gh"))...)
	hub := githubtest.New(t)
	w.env = append(w.env, hub.Env()...)
	w.sh(t, "git remote add origin "+githubtest.URL+" && git push -qu origin main")
	return w, hub
}
