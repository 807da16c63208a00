package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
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
func testWorld(t *testing.T, files map[string]string, programs ...string) world {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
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
func (w world) run(t *testing.T, code int, name string, args ...string) string {
	t.Helper()
	cmd := w.command(name, args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		t.Fatalf("%s %q: got %v, want exit %d\n%s", name, args, err, code, out)
	}
	return string(out)
}
