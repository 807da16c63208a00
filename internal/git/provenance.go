package git

import (
	"context"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/oid"
	"github.com/ralph/ralph/internal/text"
)

// projectRemotes are those whose branches only the project's own people can push.
var projectRemotes = []string{"origin", "upstream"}

// Mainlines lists the branches that hold what the project has accepted: the
// default one first, and then those with a customary name. A local branch that
// follows a pull request or somebody's fork is none, whatever it is called.
func (r *Repo) Mainlines(ctx context.Context) ([]Ref, error) {
	var names []string
	for _, remote := range projectRemotes {
		names = append(names, "refs/remotes/"+remote+"/HEAD")
	}
	heads, err := r.Refs(ctx, names...)
	if err != nil {
		return nil, err
	}
	var branches []string
	for _, head := range heads {
		branches = append(branches, strings.TrimPrefix(head.Target, strings.TrimSuffix(head.Name, "HEAD")))
	}
	names = nil
	for _, branch := range slices.Concat(branches, customaryBranches) {
		for _, remote := range projectRemotes {
			names = append(names, "refs/remotes/"+remote+"/"+branch)
		}
		if !r.followsOutsider(branch) {
			names = append(names, BranchRef(branch))
		}
	}
	refs, err := r.Refs(ctx, names...)
	refs = slices.DeleteFunc(refs, func(ref Ref) bool { return !slices.Contains(names, ref.Name) })
	slices.SortFunc(refs, func(a, b Ref) int { return slices.Index(names, a.Name) - slices.Index(names, b.Name) })
	return refs, err
}

func (r *Repo) followsOutsider(branch string) bool {
	remote := r.config["branch."+branch+".remote"]
	isFork := remote != "" && remote != "." && r.HasRemote(projectRemotes[0]) && !slices.Contains(projectRemotes, remote)
	return isFork || strings.HasPrefix(r.config["branch."+branch+".merge"], "refs/pull/")
}

// pushedBranches returns the options that name the branches of the project's
// remotes, but for those of workers and those to which people fetch pull requests.
func pushedBranches() []string {
	var options []string
	for _, remote := range projectRemotes {
		for _, folder := range []string{"ralph", "pr", "pull"} {
			options = append(options, "--exclude="+remote+"/"+folder+"/*")
		}
		options = append(options, "--remotes="+remote)
	}
	return options
}

// IsPushedBranch reports whether a commit is the tip of a branch that one of the project's people has pushed.
func (r *Repo) IsPushedBranch(ctx context.Context, commit oid.Commit) (bool, error) {
	out, err := r.run(ctx, append([]string{"rev-parse"}, pushedBranches()...)...)
	return slices.Contains(strings.Fields(out), string(commit)), err
}

func (r *Repo) commitsBeyond(ctx context.Context, tip oid.Commit, others []string) ([]oid.Commit, error) {
	out, err := r.run(ctx, slices.Concat([]string{"rev-list", string(tip), "--not"}, others, []string{"--"})...)
	var commits []oid.Commit
	for hash := range strings.FieldsSeq(out) {
		commits = append(commits, oid.Commit(hash))
	}
	return commits, err
}

func tipsOf(refs []Ref) []string {
	var tips []string
	for _, ref := range refs {
		tips = append(tips, string(ref.Commit))
	}
	return tips
}

// Unpushed lists the commits of tip that no mainline has, and that none of the project's people has pushed.
func (r *Repo) Unpushed(ctx context.Context, tip oid.Commit, mainlines []Ref) ([]oid.Commit, error) {
	return r.commitsBeyond(ctx, tip, append(tipsOf(mainlines), pushedBranches()...))
}

// Unmerged lists the commits of tip that no mainline has, and returns where they leave the mainlines.
func (r *Repo) Unmerged(ctx context.Context, tip oid.Commit, mainlines []Ref) (commits []oid.Commit, fork oid.Rev, err error) {
	tips := tipsOf(mainlines)
	commits, err = r.commitsBeyond(ctx, tip, tips)
	if err != nil || len(commits) == 0 {
		return nil, oid.Rev{}, err
	}
	base, err := r.run(ctx, append([]string{"merge-base", string(tip)}, tips...)...)
	if saidNo(err) { // as in a shallow clone
		base, err = tips[0], nil
	}
	if err != nil {
		return nil, oid.Rev{}, err
	}
	fork, err = r.Resolve(base)
	return commits, fork, err
}

var (
	// wroteCommit and rewroteCommit match the reflog's entries for a new commit, and for a copy of one.
	wroteCommit   = text.Lazy(`^(?:commit|revert)[: ]|^(?:merge|pull)[^:]*: Merge made by `)
	rewroteCommit = text.Lazy(`^cherry-pick: |^(?:rebase|pull)[^:]*\((?:pick|reword|edit|squash|fixup|continue|merge)\): `)
)

// authorship is what a commit keeps when it is rebased or amended.
const authorship = "%ae %at"

// ForeignPaths lists the paths that those of the commits change which the user
// did not write in this clone. That goes by the reflog, since anybody can put
// the user's name on a commit.
func (r *Repo) ForeignPaths(ctx context.Context, commits []oid.Commit) ([]string, error) {
	own, err := r.writtenHere(ctx)
	if err != nil {
		return nil, err
	}
	var foreign strings.Builder
	for _, commit := range commits {
		if !own[commit] {
			foreign.WriteString(string(commit) + "\n")
		}
	}
	if foreign.Len() == 0 {
		return nil, nil
	}
	out, err := r.do(ctx, call{
		args:  []string{"diff-tree", "--stdin", "--no-commit-id", "--root", "-m", "-r", "--no-renames", "--name-only", "-z"},
		stdin: strings.NewReader(foreign.String()),
	})
	return records(out), err
}

func (r *Repo) writtenHere(ctx context.Context) (map[oid.Commit]bool, error) {
	head, err := r.Resolve("HEAD")
	if err != nil || head.Commit == "" { // as in the repository of a worker on Temporal
		return nil, err
	}
	user, _ := r.Identity(ctx) // a user without one has written nothing
	out, err := r.run(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%H%x00"+authorship+"%x00%gs", "HEAD", "--branches", "--")
	authored := map[string]bool{}
	made := map[oid.Commit]string{}
	for line := range strings.Lines(out) {
		hash, rest, _ := strings.Cut(line, "\x00")
		author, action, _ := strings.Cut(rest, "\x00")
		wrote := wroteCommit().MatchString(action)
		if wrote && strings.HasPrefix(author, user.Email+" ") {
			authored[author] = true
		}
		if wrote || rewroteCommit().MatchString(action) {
			made[oid.Commit(hash)] = author
		}
	}
	own := map[oid.Commit]bool{}
	for commit, author := range made {
		own[commit] = authored[author]
	}
	return own, err
}
