package git

import (
	"context"

	"github.com/ralph/ralph/internal/oid"
)

// MergeCommits returns the tree that merging two commits gives. Where they
// conflict it holds markers, which are labelled with the two hashes.
func (r *Repo) MergeCommits(ctx context.Context, ours, theirs oid.Commit) (merged oid.Tree, conflicts []string, err error) {
	out, err := r.run(ctx, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", string(ours), string(theirs))
	found := records(out)
	if len(found) == 0 || err != nil && !saidNo(err) {
		return "", nil, err
	}
	if conflicts = found[1:]; err != nil && len(conflicts) == 0 {
		conflicts = []string{"a renamed folder"}
	}
	return oid.Tree(found[0]), conflicts, nil
}

// CommitMerge makes a merge commit in the user's name, with their signature if they sign. It moves no ref.
func (r *Repo) CommitMerge(ctx context.Context, tree oid.Tree, ours, theirs oid.Commit, message string) (oid.Rev, error) {
	return r.commitTree(ctx, tree, []oid.Commit{ours, theirs}, message, r.Signs())
}
