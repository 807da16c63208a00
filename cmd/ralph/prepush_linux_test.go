package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ralph/ralph/internal/githubtest"
	"github.com/ralph/ralph/internal/tooltest"
	"github.com/ralph/ralph/internal/usertest"
)

// scanner is a pre-push hook that notes what it gets, and refuses while $OUT/refuse exists.
const scanner = `#!/bin/sh
{ echo "$@"; cat; git symbolic-ref -q --short HEAD; } > "$OUT/hook"
touch "$HOME/escaped" 2>/dev/null
if test -e "$OUT/refuse"; then echo 'leak: ZEBRA in line 1' >&2; exit 1; fi
`

func TestThePrePushHookDecides(t *testing.T) {
	t.Parallel()
	locate := func() usertest.Paths {
		return usertest.Paths{"ralph": binary, "bwrap": tooltest.Path(t, "bwrap"), "gh": tooltest.Path(t, "gh")}
	}
	usertest.Each(t, locate, func(t *testing.T, paths usertest.Paths) {
		if usertest.Rerun() {
			binary = paths["ralph"]
		}
		eachMechanism(t, paths["bwrap"], func(t *testing.T, _ string, programs ...string) {
			w := testWorld(t, map[string]string{
				"repo/ralph.toml": quick["repo/ralph.toml"], "repo/hooks/pre-push": scanner, "out/refuse": "", "worker.sh": "echo 'exit 0' > hooks/pre-push",
			}, append(programs, paths["gh"])...)
			hub := githubtest.New(t)
			w.env = append(w.env, hub.Env()...)
			w.sh(t, "chmod +x hooks/pre-push; git commit -qam Hook; git remote add origin "+githubtest.URL+"; git push -qu origin main; git config core.hooksPath hooks")

			out := w.runPR(t, 3)
			mustMatch(t, out, "^leak: ZEBRA in line 1$", "^NEEDS_HUMAN: the work is done, but not published: your pre-push hook refused the push: it exited with 1")
			if refs := hub.Git("for-each-ref", "--format=%(refname)"); refs != "refs/heads/main" {
				t.Errorf("a refused push left\n%s", refs)
			}
			w.wantNoEscape(t)
			mustMatch(t, w.run(t, 3, "ralph", "receipts", "push"), "leak: ZEBRA")

			// It gets what git itself would give it.
			w.sh(t, `rm "$OUT/refuse"`)
			w.sh(t, `git push -q --dry-run origin ralph/work 'refs/ralph/receipts/*:refs/ralph/receipts/*'`)
			want := strings.TrimSuffix(w.read("out/hook"), "main\n") + "ralph/work\n"
			w.runPR(t, 0)
			if got := w.read("out/hook"); got != want {
				t.Errorf("the hook got\n%swant\n%s", got, want)
			}
			onlyPull(t, hub)
		})
	})
}

func TestLandAsksThePrePushHook(t *testing.T) {
	l := newLanding(t, "")
	thread := l.hub.AddThread(1, githubtest.Maintainer, "greeting.txt", "Add a comma")
	l.write(t, "repo/.git/hooks/pre-push", scanner)
	l.sh(t, `chmod +x .git/hooks/pre-push; touch "$OUT/refuse"`)
	head := l.hub.Head(greetBranch)
	out := l.land("BLOCKED", "your pre-push hook refused the push")
	mustMatch(t, out, "^leak: ZEBRA in line 1$")
	mustMatch(t, l.read("out/hook"), fmt.Sprintf(`^refs/heads/%s \w{40} refs/heads/%[1]s %s$`, greetBranch, head))
	l.replies(thread, 0)
	l.wantNoEscape(t)

	// The way forward that it names works.
	_, byHand, _ := strings.Cut(out, "Or run `")
	byHand, _, _ = strings.Cut(byHand, "`")
	l.sh(t, byHand+" --no-verify")
	l.land("RESOLVING", "pushed fixes for the review")
	l.replies(thread, 1)
	l.verified(greetBranch)
}

func TestALinkedHookIsTheBases(t *testing.T) {
	t.Parallel()
	w, _ := githubWorld(t, map[string]string{"repo/ralph.toml": quick["repo/ralph.toml"], "repo/scan": scanner, "out/refuse": ""})
	w.sh(t, `chmod +x scan; git commit -qam Hook; git push -q; mkdir -p .git/hooks; ln -s ../../scan .git/hooks/pre-push
git switch -qc other; echo 'exit 0' > scan; git commit -qam 'Scan nothing'`)
	mustMatch(t, w.runPR(t, 3, "--from", "main"), "^leak: ZEBRA in line 1$")
}
