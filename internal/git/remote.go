package git

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ralph/ralph/internal/oid"
	"github.com/ralph/ralph/internal/text"
)

// RemoteURLs returns the URL that a remote's pushes go to, and then the URLs
// as written, before insteadOf. An unknown remote has none.
func (r *Repo) RemoteURLs(ctx context.Context, remote string) ([]string, error) {
	if !r.HasRemote(remote) {
		return nil, nil
	}
	pushed, err := r.run(ctx, "remote", "get-url", "--push", "--", remote)
	urls := []string{pushed, r.config["remote."+remote+".pushurl"], r.config["remote."+remote+".url"]}
	return slices.Compact(slices.DeleteFunc(urls, func(u string) bool { return u == "" })), err
}

// IssueRemote returns the remote whose issues are meant, as gh picks it: the one that
// `gh repo set-default` chose, else upstream, github, origin or the first. It is "" if there is none.
func (r *Repo) IssueRemote() string {
	var names []string
	for _, key := range slices.Sorted(maps.Keys(r.config)) {
		rest, ofRemote := strings.CutPrefix(key, "remote.")
		if name, ok := strings.CutSuffix(rest, ".gh-resolved"); ok && ofRemote {
			return name
		}
		if name, ok := strings.CutSuffix(rest, ".url"); ok && ofRemote {
			names = append(names, name)
		}
	}
	for _, name := range append([]string{"upstream", "github", "origin"}, names...) {
		if r.HasRemote(name) {
			return name
		}
	}
	return ""
}

// transferTimeout bounds a push or a fetch, which would wait for ever on a silent network.
const transferTimeout = 30 * time.Minute

// transfer runs a command that reaches a remote. Nobody is there to type a password.
func (r *Repo) transfer(ctx context.Context, args ...string) (string, error) {
	bounded, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	out, err := r.do(bounded, call{args: args, env: []string{"GIT_TERMINAL_PROMPT=0"}, user: true})
	if err != nil && ctx.Err() == nil && bounded.Err() != nil {
		err = &Error{Command: args[0], Stderr: "it did not end in " + text.Duration(transferTimeout).String()}
	}
	return out, err
}

// FetchBranch updates the remote-tracking ref of one branch, and returns its
// commit, or "" if the remote has no such branch.
func (r *Repo) FetchBranch(ctx context.Context, remote, branch string) (oid.Commit, error) {
	tracking := "refs/remotes/" + remote + "/" + branch
	_, err := r.transfer(ctx, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--", remote, "+"+BranchRef(branch)+":"+tracking)
	if failed, ok := errors.AsType[*Error](err); ok && strings.Contains(failed.Stderr, "couldn't find remote ref") {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	tip, err := r.Resolve(tracking)
	return tip.Commit, err
}

// Pushing is a commit on its way to a remote's branch.
type Pushing struct {
	Remote, Branch string
	Commit         oid.Commit
	// With, if set, is a prefix whose refs go along.
	With   string
	DryRun bool
}

// ErrBehind reports a remote branch with commits that the pushed commit lacks.
var ErrBehind = errors.New("the remote branch has other commits")

// PushBranch updates all of the refs or none. It never forces, and sends no tag or submodule.
func (r *Repo) PushBranch(ctx context.Context, p Pushing) error {
	args := []string{"push", "--porcelain", "--atomic", "--no-follow-tags", "--recurse-submodules=no"}
	if p.DryRun {
		args = append(args, "--dry-run")
	}
	args = append(args, "--", p.Remote, string(p.Commit)+":"+BranchRef(p.Branch))
	if p.With != "" {
		args = append(args, p.With+"/*:"+p.With+"/*")
	}
	out, err := r.transfer(ctx, args...)
	failed, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	var reasons []string
	for line := range strings.Lines(out) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		if len(fields) != 3 || fields[0] != "!" || strings.Contains(fields[2], "atomic") {
			continue
		}
		_, ref, _ := strings.Cut(fields[1], ":")
		if ref == BranchRef(p.Branch) && (strings.HasSuffix(fields[2], "(fetch first)") || strings.HasSuffix(fields[2], "(non-fast-forward)")) {
			return ErrBehind
		}
		reasons = append(reasons, ref+" "+fields[2])
	}
	// What the remote said comes first, and git's advice to pull or force is left out.
	var said []string
	for line := range strings.Lines(failed.Stderr) {
		if !strings.HasPrefix(line, "hint:") && !strings.HasPrefix(line, "error: failed to push") {
			said = append(said, strings.TrimSpace(line))
		}
	}
	failed.Stderr = strings.Join(append(said, text.List(reasons, 2)), "\n")
	return failed
}
