package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/ralph/ralph/internal/sandbox"
	"github.com/ralph/ralph/internal/tooltest"
)

// A world is a user's machine in a scratch folder:
//
//	bin/         the whole PATH: ralph, git and a few standard tools
//	home/        HOME, with a git identity and the user's own ralph config
//	repo/        the repository
//	worker.sh    what the agent "w" does; reviewer.sh likewise for "r"
//	out/         $OUT, the one place outside a workspace that agents can write
//
// Each session adds a line to out/calls, such as "worker 1 2" for task 1's
// second attempt or "reviewer 1 2 general", and leaves its prompt in
// out/worker.N or out/reviewer.N. Its script sees that number as $N.
type world struct {
	dir string
	env []string
}

var standardTools = strings.Fields(`git sh env cat cp mv rm ln ls mkdir rmdir touch chmod echo printf true false test sleep
	grep sed awk tr cut sort uniq wc head tail dirname basename mktemp seq yes cmp diff find xargs kill id uname date
	ssh-keygen setsid make tar dd`)

const userConfig = `worker = "w"
reviewer = "r"

[agent.w]
command = ["sh", %[1]q, %[2]q]

[agent.r]
command = ["sh", %[1]q, %[3]q]

[sandbox]
writable = [%[4]q]
env = ["OUT"]
`

const agentScript = `echo $RALPH_ROLE $RALPH_TASK $RALPH_ATTEMPT $RALPH_GATE >> "$OUT/calls"
N=$(grep -c "^$RALPH_ROLE" "$OUT/calls")
cat > "$OUT/$RALPH_ROLE.$N"
. "$1"
`

// newWorld lays a world out in dir, keeping any script that is there already.
// The programs are linked into its PATH beside the standard tools.
func newWorld(dir string, programs ...string) (world, error) {
	at := func(name string) string { return filepath.Join(dir, name) }
	w := world{dir: dir, env: []string{
		"PATH=" + at("bin"), "HOME=" + at("home"), "TMPDIR=" + at("tmp"), "OUT=" + at("out"), "TZ=UTC", "GIT_CONFIG_NOSYSTEM=1",
		"GORACE=halt_on_error=1 atexit_sleep_ms=0",
	}}
	var problems []error
	for _, name := range []string{"bin", "tmp", "out", "repo", "home/.config/ralph"} {
		problems = append(problems, os.MkdirAll(at(name), 0o755))
	}
	for name, content := range map[string]string{
		"home/.gitconfig":                "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n",
		"home/.config/ralph/config.toml": fmt.Sprintf(userConfig, at("agent.sh"), at("worker.sh"), at("reviewer.sh"), at("out")),
		"agent.sh":                       agentScript,
		"worker.sh":                      `echo "$N" > "task-$RALPH_TASK.txt"`,
		"reviewer.sh":                    `echo '{"verdict": "SHIP"}'`,
		"out/calls":                      "",
	} {
		if _, err := os.Stat(at(name)); err != nil {
			problems = append(problems, os.WriteFile(at(name), []byte(content), 0o644))
		}
	}
	for _, name := range standardTools {
		if path, err := exec.LookPath(name); err == nil {
			programs = append(programs, path)
		}
	}
	for _, path := range programs {
		if err := os.Symlink(path, at("bin/"+filepath.Base(path))); !errors.Is(err, os.ErrExist) {
			problems = append(problems, err)
		}
	}
	return w, errors.Join(problems...)
}

// testWorld makes a world for a Go test, with the given files, and commits those in repo/.
func testWorld(t testing.TB, files map[string]string, programs ...string) world {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		world{dir: dir}.write(t, name, content)
	}
	w, err := newWorld(dir, append(programs, binary)...)
	if err != nil {
		t.Fatal(err)
	}
	w.run(t, 0, "sh", "-c", commitAll)
	return w
}

const commitAll = "git init -q && git add -A && git commit -q --allow-empty -m 'Start'"

// command prepares a program of the world's PATH to run in its repository.
func (w world) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(w.dir, "bin", name), args...)
	cmd.Dir, cmd.Env = filepath.Join(w.dir, "repo"), w.env
	return cmd
}

// run runs a program, which must exit with code, and returns both of its streams.
func (w world) run(t testing.TB, code int, name string, args ...string) string {
	t.Helper()
	cmd := w.command(name, args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		t.Fatalf("%s %q: got %v, want exit %d\n%s", name, args, err, code, out)
	}
	return string(out)
}

// path returns the full name of a file of the world.
func (w world) path(name string) string { return filepath.Join(w.dir, name) }

// read returns a file of the world, or "" if there is none.
func (w world) read(name string) string {
	data, _ := os.ReadFile(w.path(name))
	return string(data)
}

// write puts a file into the world.
func (w world) write(t testing.TB, name, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(w.path(name)), 0o755), os.WriteFile(w.path(name), []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
}

// sh runs a shell script, which must succeed, in the world's repository.
func (w world) sh(t testing.TB, script string) string {
	t.Helper()
	return w.run(t, 0, "sh", "-ec", script)
}

// wantCalls demands that these sessions were started, in this order, and no other.
func (w world) wantCalls(t *testing.T, calls ...string) {
	t.Helper()
	if got, want := strings.TrimSpace(w.read("out/calls")), strings.Join(calls, "\n"); got != want {
		t.Errorf("got the sessions\n%s\nwant\n%s", got, want)
	}
}

// eachSandbox runs body under each of this machine's sandboxes, with the
// programs that a world needs for ralph to choose that one.
func eachSandbox(t *testing.T, body func(t *testing.T, mechanism string, programs ...string)) {
	t.Helper()
	mechanisms := []sandbox.Mechanism{sandbox.Bubblewrap, sandbox.Landlock}
	if runtime.GOOS == "darwin" {
		mechanisms = []sandbox.Mechanism{sandbox.Seatbelt}
	}
	for _, mechanism := range mechanisms {
		t.Run(string(mechanism), func(t *testing.T) {
			t.Parallel()
			var programs []string
			if mechanism == sandbox.Bubblewrap {
				programs = []string{tooltest.Path(t, "bwrap")}
			}
			if found := sandbox.Detect(t.Context(), []string{"PATH=" + tooltest.Bin(t, programs...)}); found.Mechanism != mechanism {
				t.Skipf("%s cannot start here. %s", mechanism, found.Why)
			}
			body(t, string(mechanism), programs...)
		})
	}
}

// mustMatch demands that each regular expression matches out, with ^ and $ at its lines.
func mustMatch(t *testing.T, out string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(out) {
			t.Errorf("no match for %q in:\n%s", pattern, out)
		}
	}
}

const twoTasks = "# Greetings\n\n### Task 1: English\n- [ ] Says hello\n\n### Task 2: French\nAfter: none\n- [ ] Says bonjour\n"
