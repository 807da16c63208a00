package main

import (
	"strings"
	"testing"
)

func TestAWorkersCommitMessageGivesGitHubNoOrder(t *testing.T) {
	t.Parallel()
	w := testWorld(t, map[string]string{
		"repo/ralph.toml": quick["repo/ralph.toml"],
		"worker.sh":       `echo hello > greeting.txt; printf '%s' '{"status": "done", "commit_message": "Greet [skip ci]\n\nCloses #3, and fixes #4.\n\nResolves: acme/other#3"}'`,
	})
	w.run(t, 0, "ralph", "run", "Greet, as #4 has it. Fixes #3", "--branch", "greet", "--yes")
	mustMatch(t, w.sh(t, "git log -1 --format=%B greet"), `\AGreet \(skip ci\)\n\nCloses #3, and refs #4.\n\nRefs: acme/other#3\nRalph-Task`)
}

const (
	lockedKey = "ssh-keygen -q -t ed25519 -N secret -f ../key; git config gpg.format ssh; git config user.signingkey $PWD/../key; git config commit.gpgsign true"
	unlockKey = "ssh-keygen -q -p -P secret -N '' -f ../key"
)

func TestPRWaitsForTheSigningKey(t *testing.T) {
	t.Parallel()
	w, hub := githubWorld(t, quick)
	w.sh(t, lockedKey)
	for range 2 {
		mustMatch(t, w.runPR(t, 3), "^NEEDS_HUMAN: the work is done, but not published: .*unsigned")
	}
	if refs := hub.Git("for-each-ref", "--format=%(refname)"); refs != "refs/heads/main" {
		t.Errorf("these were pushed:\n%s", refs)
	}
	w.sh(t, unlockKey)
	w.runPR(t, 0)
	mustMatch(t, hub.Git("cat-file", "commit", onlyPull(t, hub).Head), "^gpgsig ")
	w.wantCalls(t, "worker 1 1")
}

func TestLandWaitsForTheSigningKey(t *testing.T) {
	l := newLanding(t, "")
	l.sh(t, lockedKey)
	l.hub.Status(l.hub.Head(greetBranch), "scanner", "failure", "")
	l.land("BLOCKED", "unlock your signing key")
	l.wantWorkers(1)
	if record := l.read("repo/.git/ralph/land/github.localhost/acme/app/1.json"); !strings.Contains(record, `"fixes": 0`) {
		t.Errorf("a fix was charged:\n%s", record)
	}
}
