package git

import (
	"context"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/oid"
)

// FetchTips returns where branches are on a remote, and gets their commits. It
// writes no ref, so a rehearsal leaves no trace. A missing branch has a zero Rev.
func (r *Repo) FetchTips(ctx context.Context, remote string, branches ...string) ([]oid.Rev, error) {
	refs := make([]string, len(branches))
	for i, branch := range branches {
		refs[i] = BranchRef(branch)
	}
	out, err := r.transfer(ctx, append([]string{"ls-remote", "--", remote}, refs...)...)
	if err != nil {
		return nil, err
	}
	tips := make([]oid.Rev, len(branches))
	var missing []string
	for line := range strings.Lines(out) {
		hash, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if at := slices.Index(refs, name); at >= 0 {
			tips[at].Commit = oid.Commit(hash)
			// A fetch that was killed can leave a commit without all that it leads to.
			if _, err := r.run(ctx, "rev-list", "--quiet", "--objects", hash, "--not", "--all"); err != nil {
				missing = append(missing, hash)
			}
		}
	}
	if len(missing) > 0 {
		if err := r.fetch(ctx, remote, missing...); err != nil {
			return nil, err
		}
	}
	for i, tip := range tips {
		if tip.Commit == "" {
			continue
		}
		if tips[i], err = r.Resolve(string(tip.Commit)); err != nil {
			return nil, err
		}
	}
	return tips, nil
}

// CloneAt makes the empty folder dir a clone of remote, with its tags, and with
// branch checked out at commit. What the repository has is not downloaded again.
func (r *Repo) CloneAt(ctx context.Context, dir, remote, branch string, commit oid.Commit) error {
	fetchURL, err := r.run(ctx, "remote", "get-url", "--", remote)
	if err != nil {
		return err
	}
	pushURL, err := r.run(ctx, "remote", "get-url", "--push", "--", remote)
	if err != nil {
		return err
	}
	user, err := r.Identity(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	for _, args := range [][]string{
		{"init", "--quiet", "--object-format=" + r.objectFormat},
		{"config", "user.name", user.Name},
		{"config", "user.email", user.Email},
		{"remote", "add", "--", "origin", fetchURL},
		{"remote", "set-url", "--push", "--", "origin", pushURL},
		{"fetch", "--quiet", "--update-shallow", "--", r.CommonDir, string(commit)},
		{"fetch", "--quiet", "--tags", "origin"},
		{"checkout", "--quiet", "-B", branch, string(commit), "--"},
	} {
		if _, err := r.do(ctx, call{args: args, dir: dir, env: []string{"GIT_TERMINAL_PROMPT=0"}, user: true}); err != nil {
			return err
		}
	}
	return nil
}
