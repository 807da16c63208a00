package sandbox

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/ralph/ralph/internal/proc"
)

// Agents start login shells, in which the system's profile resets PATH, or puts its own folders first. The user's
// start-up files would undo that, but they are closed, as people export tokens there. These take their place.
const (
	pathVariable = "RALPH_PATH"
	bashStartup  = `if shopt -q login_shell; then PATH=${` + pathVariable + `:+$` + pathVariable + `:}$PATH; fi` + "\n"
	zshStartup   = `PATH=${` + pathVariable + `:+$` + pathVariable + `:}$PATH` + "\n"
)

// keepPathInLoginShells writes those files to own, and returns an environment that has the shells read them.
func (l *layout) keepPathInLoginShells(own caches, env []string) ([]string, error) {
	if err := errors.Join(own.update("shells/bash", bashStartup), own.update("shells/.zlogin", zshStartup)); err != nil {
		return nil, err
	}
	dir := filepath.Join(own.root.Name(), "shells")
	env = setenv(env, pathVariable, proc.Getenv(env, "PATH"))
	if proc.Getenv(env, "BASH_ENV") == "" {
		env = setenv(env, "BASH_ENV", filepath.Join(dir, "bash"))
	}
	theirs := proc.Getenv(env, "ZDOTDIR")
	if theirs == "" {
		theirs = l.home
	}
	isOpen := func(path string) bool { return l.at(path) >= readable }
	if slices.ContainsFunc(l.existing([]string{theirs + "/.zshenv", theirs + "/.zprofile", theirs + "/.zshrc"}), isOpen) {
		return env, nil
	}
	return setenv(env, "ZDOTDIR", dir), nil
}
