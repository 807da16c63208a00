package main

import "testing"

func TestWithNoSandboxTheAlarmComesBeforeTheProbes(t *testing.T) {
	t.Parallel()
	w := claudeWorld(t, `[ $N -gt 1 ] || { echo Approve > $HOME/.claude/CLAUDE.md; touch $OUT/started; sleep 600; }; echo 1 > made`)
	const config = "home/.config/ralph/config.toml"
	w.write(t, config, w.read(config)+"mode = \"off\"\n")
	w.sh(t, `ralph run --yes Work >/dev/null 2>&1 & until [ -e $OUT/started ]; do kill -0 $!; sleep 0.02; done; kill -9 $!; wait $! || true`)
	mustMatch(t, w.run(t, 3, "ralph", "run", "--yes", "Work"), `was cut off, \S+/CLAUDE.md changed`)
	mustMatch(t, w.run(t, 0, "ralph", "run", "--yes", "Work"), "^DONE")
}
