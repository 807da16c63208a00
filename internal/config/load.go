package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/ralph/ralph/internal/proc"
)

// What a repository can hold for ralph, from its top.
const (
	FileName      = "ralph.toml"
	SignersFile   = ".ralph/allowed_signers"
	PromptsDir    = ".ralph/prompts"
	ChecklistsDir = ".ralph/checklists"
)

// UserDir returns the folder of the user's own config file and signing key.
func UserDir(env []string) (string, error) { return xdgDir(env, "XDG_CONFIG_HOME", ".config") }

// CacheDir returns the folder of all workspaces.
func CacheDir(env []string) (string, error) { return xdgDir(env, "XDG_CACHE_HOME", ".cache") }

func xdgDir(env []string, variable, inHome string) (string, error) {
	if dir := proc.Getenv(env, variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "ralph"), nil
	}
	if home := proc.Getenv(env, "HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, inHome, "ralph"), nil
	}
	return "", fmt.Errorf("neither HOME nor %s is set; set HOME to your home folder", variable)
}

// Sources says where settings come from.
type Sources struct {
	Root  string // the top of the user's checkout
	File  string // an absolute path given by --config, or "" for the repository's own
	Env   []string
	Flags Settings
}

// Load layers the settings: flags beat the environment, which beats
// ralph.toml, which beats the user's own config file.
func Load(from Sources) (Settings, error) {
	if err := from.Flags.Validate(); err != nil {
		return Settings{}, err
	}
	userDir, err := UserDir(from.Env)
	if err != nil {
		return Settings{}, err
	}
	var s Settings
	for _, path := range []string{filepath.Join(userDir, "config.toml"), cmp.Or(from.File, filepath.Join(from.Root, FileName))} {
		data, err := readFile(path)
		if errors.Is(err, fs.ErrNotExist) && path != from.File {
			continue
		}
		if err != nil {
			return s, fmt.Errorf("read the config: %w", err)
		}
		layer, err := Parse(strings.TrimPrefix(path, from.Root+"/"), data)
		if err != nil {
			return s, err
		}
		s = layer.Over(s)
	}
	env, err := fromEnvironment(from.Env, s)
	return from.Flags.Over(env.Over(s)), err
}

// readFile reads little more than maxFile, which is enough for decode to refuse it.
func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxFile+1))
}

// fromEnvironment reads ralph's variables, and the five of Goose's Ralph loop.
func fromEnvironment(env []string, files Settings) (Settings, error) {
	get := func(name string) string { return strings.TrimSpace(proc.Getenv(env, name)) }
	var problems []error
	agentFor := func(variable, configured string) string {
		provider, model := get(variable+"_PROVIDER"), get(variable+"_MODEL")
		name, _, _ := strings.Cut(configured, ":")
		switch {
		case get(variable) != "", provider == "" && model == "":
			return get(variable)
		case provider != "" && model != "":
			return "goose:" + provider + "/" + model
		case model != "" && name != "" && name != none:
			return name + ":" + model
		}
		problems = append(problems, fmt.Errorf("set both %[1]s_PROVIDER and %[1]s_MODEL to use goose, or %[1]s=agent:model for another agent", variable))
		return ""
	}
	s := Settings{Worker: agentFor("RALPH_WORKER", files.Worker), Reviewer: agentFor("RALPH_REVIEWER", files.Reviewer)}
	if value := get("RALPH_MAX_ITERATIONS"); value != "" {
		n, err := strconv.Atoi(value)
		if s.Limits.Iterations = &n; err != nil || s.Validate() != nil {
			problems = append(problems, fmt.Errorf("RALPH_MAX_ITERATIONS is %q; it must be a whole number from 1 up", value))
		}
	}
	return s, errors.Join(problems...)
}
