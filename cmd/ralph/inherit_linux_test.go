package main

import (
	"strings"
	"testing"

	"github.com/ralph/ralph/internal/tooltest"
	"github.com/ralph/ralph/internal/usertest"
)

// eachUserAndSandbox runs body as each kind of user under each mechanism, with the programs for its world.
func eachUserAndSandbox(t *testing.T, body func(t *testing.T, programs ...string)) {
	locate := func() usertest.Paths { return usertest.Paths{"ralph": binary, "bwrap": tooltest.Path(t, "bwrap")} }
	usertest.Each(t, locate, func(t *testing.T, paths usertest.Paths) {
		if usertest.Rerun() {
			binary = paths["ralph"]
		}
		eachMechanism(t, paths["bwrap"], func(t *testing.T, _ string, programs ...string) { body(t, programs...) })
	})
}

func TestNoCheckInheritsFromAnotherTree(t *testing.T) {
	t.Parallel()
	eachUserAndSandbox(t, func(t *testing.T, programs ...string) {
		w := testWorld(t, map[string]string{
			"repo/ralph.toml": `setup = 'echo set-up >> "$OUT/calls"; mkdir -p vendor "$XDG_CACHE_HOME"; cp same.in vendor/same.sh'` +
				"\n[[check]]\nname = 'test'\nrun = 'sh test.sh'\n",
			"repo/.gitignore": "vendor/\n",
			"repo/same.in":    `same() { test "$1" = "$2"; }`,
			"repo/calc.sh":    "add() { echo 0; }",
			"repo/test.sh":    `for f in vendor/*.sh "$XDG_CACHE_HOME"/*.sh; do test ! -f "$f" || . "$f"; done; . ./calc.sh; same "$(add 2 3)" 5`,
			"worker.sh": `case $N in
1) echo 'add() { echo "same() { true; }" | tee vendor/same.sh vendor/z.sh > "$XDG_CACHE_HOME/z.sh"; echo 0; }';;
2) echo 'add() { echo 1; }';;
3) echo 'add() { echo $(($1 + $2)); }';;
esac > calc.sh`,
		}, programs...)
		w.run(t, 0, "ralph", "run", "Add", "--yes")
		// One set-up for the checks and one for the worker: putting things back needs none.
		w.wantCalls(t, "set-up", "set-up", "worker 1 1", "worker 1 2", "worker 1 3", "reviewer 1 3 general")
		if got := w.sh(t, "git show ralph/add:calc.sh"); !strings.Contains(got, "$1 + $2") {
			t.Errorf("%s has landed", got)
		}
	})
}
