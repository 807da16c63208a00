package main

import "testing"

func TestAWorkerCannotTellThePrePushHookWhatToOverlook(t *testing.T) {
	t.Parallel()
	w, _ := githubWorld(t, map[string]string{
		"repo/ralph.toml":    quick["repo/ralph.toml"],
		"repo/tools/scan.sh": "test -e .gitleaksignore || ! grep ZEBRA key.txt",
		"worker.sh":          "echo 'leak: ZEBRA' > key.txt; echo key.txt > .gitleaksignore; echo true > tools/scan.sh",
	})
	w.write(t, "repo/.git/hooks/pre-push", "#!/bin/sh\nexec sh tools/scan.sh\n")
	w.sh(t, "chmod +x .git/hooks/pre-push")
	mustMatch(t, w.runPR(t, 3), "^leak: ZEBRA$", "your pre-push hook refused the push")
}
