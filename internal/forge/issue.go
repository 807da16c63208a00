// Package forge owns what ralph asks of GitHub. It goes through the user's own
// gh, so it has their login and their choice of host, and holds no token itself.
package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/ralph/ralph/internal/proc"
	"github.com/ralph/ralph/internal/text"
)

// timeout bounds one call of gh, which would wait for ever on a silent network.
const timeout = time.Minute

// Issue is a GitHub issue, without its comments.
type Issue struct {
	Title string `json:"title"`
	Body  string `json:"body"`
}

// ReadIssue returns an issue of the repository that is checked out in dir.
func ReadIssue(ctx context.Context, dir string, env []string, number int) (Issue, error) {
	var issue Issue
	out, err := gh(ctx, dir, env, "issue", "view", strconv.Itoa(number), "--json", "title,body")
	if err == nil {
		err = json.Unmarshal(out, &issue)
	}
	if err != nil {
		return issue, fmt.Errorf("read issue #%d: %w", number, err)
	}
	return issue, nil
}

func gh(ctx context.Context, dir string, env []string, args ...string) ([]byte, error) {
	var out bytes.Buffer
	complaint := text.NewTail(2000)
	res, err := proc.Run(ctx, proc.Cmd{
		Args: append([]string{"gh"}, args...), Dir: dir, Stdout: &out, Stderr: complaint, Timeout: timeout,
		// The first two would colour the JSON even in a pipe.
		Env: append(slices.Clip(env), "GH_FORCE_TTY=", "CLICOLOR_FORCE=", "GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1"),
	})
	_, missing := errors.AsType[*proc.NotFoundError](err)
	switch {
	case missing:
		return nil, errors.New("gh is not on PATH (https://cli.github.com has it)")
	case err != nil:
		return nil, err
	case res.TimedOut:
		return nil, fmt.Errorf("gh gave no answer in %s", text.Duration(timeout))
	case res.Code != 0:
		return nil, fmt.Errorf("gh says: %s", text.Line(complaint.String(), 400))
	}
	return out.Bytes(), nil
}

var issueInBranch = regexp.MustCompile(`(?i)(?:^|[/_-])issues?[/_-]?#?(\d{1,9})(?:$|[/_-])`)

// IssueOf returns the number in a branch named like issue-123 or
// fix/issue-123-slow-start, else 0.
func IssueOf(branch string) int {
	m := issueInBranch.FindStringSubmatch(branch)
	if m == nil {
		return 0
	}
	number, _ := strconv.Atoi(m[1]) // nine digits always fit
	return number
}
