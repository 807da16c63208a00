package main

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/ralph/ralph/internal/disk"
	"github.com/ralph/ralph/internal/proc"
	"github.com/ralph/ralph/internal/sandbox"
	"github.com/ralph/ralph/internal/text"
)

const hiddenFile = "hidden.test.js"

// grader runs tests on code that an agent wrote, and so in the sandbox.
type grader struct {
	box  sandbox.Sandbox
	path string // PATH
}

// score is how many of a task's hidden tests pass.
type score struct {
	Passed int `json:"passed"`
	Of     int `json:"of"`
}

func (s score) full() bool { return s.Passed == s.Of }

var passedTest = text.Lazy(`(?m)^ *ok \d+ - (.*)$`)

// grade counts the hidden tests that are reported by name as passed. The exit
// code is no guide, since the code under test can choose it.
func (g grader) grade(ctx context.Context, t task, project files) (score, error) {
	output, _, err := g.node(ctx, project, files{hiddenFile: t.hidden}, "--test-reporter=tap", hiddenFile)
	passed := map[string]bool{}
	for _, m := range passedTest().FindAllStringSubmatch(output, -1) {
		if strings.Contains(t.hidden, "\ntest("+strconv.Quote(m[1])) {
			passed[m[1]] = true
		}
	}
	return score{Passed: len(passed), Of: strings.Count(t.hidden, "\ntest(")}, err
}

// node runs `node --test` on a project with more files laid over it.
func (g grader) node(ctx context.Context, project, over files, args ...string) (output string, ok bool, err error) {
	dir, err := os.MkdirTemp("", "ralph-grade-")
	if err != nil {
		return "", false, err
	}
	defer func() { err = errors.Join(err, disk.RemoveAll(dir)) }()
	if err := errors.Join(project.write(dir), over.write(dir)); err != nil {
		return "", false, err
	}
	out := text.NewTail(1 << 20)
	res, err := g.box.Run(ctx, sandbox.Policy{Writable: []string{dir}}, proc.Cmd{
		Args: append([]string{"node", "--test"}, args...), Dir: dir, Env: []string{"PATH=" + g.path, "HOME=" + dir, "TMPDIR=" + dir},
		Stdout: out, Stderr: out, Timeout: 2 * time.Minute,
	})
	return out.String(), res == proc.Result{}, err
}
