package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/ralph/ralph/internal/text"
	"github.com/ralph/ralph/internal/tooltest"
)

// buildTemporal builds ralph-temporal in a folder of its own, so that only a world that links it has it.
func buildTemporal(folder string, flags ...string) (string, error) {
	path := filepath.Join(filepath.Dir(binary), folder, "ralph-temporal")
	out, err := exec.Command("go", append(append([]string{"build", raceFlag()}, flags...), "-o", path, "../ralph-temporal")...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("build ralph-temporal: %w\n%s", err, out)
	}
	return path, nil
}

var (
	temporalBinary = sync.OnceValues(func() (string, error) { return buildTemporal("temporal") })
	olderBinary    = sync.OnceValues(func() (string, error) {
		return buildTemporal("older", "-ldflags=-X github.com/ralph/ralph/internal/version.release=v0.0.1")
	})
)

func built(t testing.TB, build func() (string, error)) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// A daemon is a program that runs in the background of a world, until the test ends.
type daemon struct {
	world
	*exec.Cmd
	log   string
	ended chan struct{}
}

func (w world) spawn(t testing.TB, name string, args ...string) *daemon {
	t.Helper()
	log, err := os.CreateTemp(w.dir, "log-")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	d := &daemon{world: w, Cmd: w.command(name, args...), log: filepath.Base(log.Name()), ended: make(chan struct{})}
	d.Stdout, d.Stderr = log, log
	if err := d.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = d.Wait() // ProcessState has the outcome
		close(d.ended)
	}()
	t.Cleanup(func() {
		if d.end(syscall.SIGKILL); t.Failed() {
			said := d.said()
			t.Logf("%s %q said:\n%s", name, args, said[max(0, len(said)-6000):])
		}
	})
	return d
}

func (d *daemon) said() string { return d.read(d.log) }

func (d *daemon) end(signal syscall.Signal) {
	_ = d.Process.Signal(signal) // it may have ended
	<-d.ended
}

// eventually has the patience for a heartbeat to time out on a busy machine.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for limit := time.Now().Add(4 * time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func (d *daemon) over() bool {
	select {
	case <-d.ended:
		return true
	default:
		return false
	}
}

// says waits until the output matches.
func (d *daemon) says(t testing.TB, pattern string) {
	t.Helper()
	re := regexp.MustCompile("(?m)" + pattern)
	eventually(t, pattern, func() bool { return d.over() || re.MatchString(d.said()) })
	if !re.MatchString(d.said()) {
		t.Fatalf("%q ended without saying %q", d.Args, pattern)
	}
}

// exits waits for the end, which must have this code, and returns the output.
func (d *daemon) exits(t testing.TB, code int) string {
	t.Helper()
	if eventually(t, fmt.Sprintf("the end of %q", d.Args), d.over); d.ProcessState.ExitCode() != code {
		t.Fatalf("%q: got %v, want exit %d", d.Args, d.ProcessState, code)
	}
	return d.said()
}

// A server is a real Temporal server on loopback, on a machine of its own.
type server struct {
	*daemon
	address string
	args    []string
}

func freeAddress(t testing.TB) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	return l.Addr().String()
}

// newServer starts one with further settings, each as KEY=VALUE.
func newServer(t testing.TB, settings ...string) *server {
	t.Helper()
	cli := tooltest.Path(t, "temporal")
	s := &server{daemon: &daemon{world: testWorld(t, nil, cli, built(t, temporalBinary))}, address: freeAddress(t)}
	_, port, _ := net.SplitHostPort(s.address)
	s.args = []string{"server", "--port", port, "--", "--headless"}
	for _, setting := range settings {
		s.args = append(s.args, "--dynamic-config-value", setting)
	}
	s.start(t)
	return s
}

func (s *server) start(t testing.TB) {
	t.Helper()
	s.daemon = s.spawn(t, "ralph-temporal", s.args...)
	s.says(t, `Server: +\S+:\d+`)
}

// cli runs a command of Temporal's own CLI.
func (s *server) cli(t testing.TB, args ...string) string {
	t.Helper()
	return s.run(t, 0, "temporal", append(args, "--address", s.address)...)
}

// A fleet is a user's world whose origin is a bare repository, with a task queue
// of its own. Its agent is the program "agent", which each worker has a copy of.
// The user's $OUT is only the test's view of what agents do, and its hold on them.
type fleet struct {
	world
	server        *server
	queue, remote string
	agent         string
}

// fleetAgent runs the worker's script, and reviews with SHIP. A worker can call hold NAME to wait for the file out/NAME.
const fleetAgent = `#!/bin/sh
echo $RALPH_ROLE $RALPH_TASK $RALPH_ATTEMPT $WHO >> "$OUT/calls"
cat > "$OUT/$RALPH_ROLE.$RALPH_TASK"
[ $RALPH_ROLE = worker ] || { echo '{"verdict": "SHIP"}'; exit; }
hold() { echo $WHO >> "$OUT/held"; until [ -e "$OUT/$1" ]; do sleep 0.1; done; }
`

const writesItsFile = `echo "$WHO" >> task-$RALPH_TASK.txt`

func newFleet(t testing.TB, s *server, work string, files map[string]string) *fleet {
	t.Helper()
	files["repo/ralph.toml"] = "worker = 'a'\nreviewer = 'a'\n" + files["repo/ralph.toml"] + "\n[agent.a]\ncommand = ['agent']\n"
	f := &fleet{world: testWorld(t, files, built(t, temporalBinary)), server: s, agent: fleetAgent + work + "\n"}
	f.remote = f.path("remote.git")
	f.write(t, "home/.config/ralph/config.toml", fmt.Sprintf("[sandbox]\nwritable = [%q]\nenv = ['OUT', 'WHO']\n", f.path("out")))
	f.onQueue(text.Slug(t.Name(), 100))
	f.sh(t, "git init -q --bare ../remote.git && git remote add origin ../remote.git && git push -qu origin main")
	t.Cleanup(f.killMirror)
	return f
}

func (f *fleet) onQueue(name string) {
	f.queue, f.env = name, append(f.env, "TEMPORAL_TASK_QUEUE="+name)
}

// machine makes a worker's world, with a home, a cache and a key of its own.
func (f *fleet) machine(t testing.TB, who string, programs ...string) world {
	t.Helper()
	w := testWorld(t, map[string]string{"bin/agent": f.agent}, append(programs, built(t, temporalBinary))...)
	w.sh(t, `chmod +x ../bin/agent; rm "$HOME/.gitconfig" "$HOME/.config/ralph/config.toml"`)
	w.env = append(w.env, "OUT="+f.path("out"), "WHO="+who)
	return w
}

// serve starts a worker on a machine.
func (f *fleet) serve(t testing.TB, w world, args ...string) *daemon {
	t.Helper()
	d := w.spawn(t, "ralph-temporal", append([]string{"worker", "--address", f.server.address, "--task-queue", f.queue}, args...)...)
	d.says(t, "^Ready")
	return d
}

// hire starts a worker of each name, and lists their keys on main.
func (f *fleet) hire(t testing.TB, names ...string) map[string]*daemon {
	t.Helper()
	workers := map[string]*daemon{}
	for _, who := range names {
		workers[who] = f.serve(t, f.machine(t, who))
	}
	f.trust(t, len(names))
	return workers
}

func (f *fleet) trust(t testing.TB, workers int) {
	t.Helper()
	eventually(t, "the workers' keys", func() bool {
		return strings.Count(f.run(t, 0, "ralph-temporal", "signers", "--add", "--address", f.server.address), "ssh-ed25519") == workers
	})
	f.sh(t, "git add .ralph && git commit -qm 'Trust the workers' && git push -q")
}

func (f *fleet) submit(t testing.TB, args ...string) *daemon {
	t.Helper()
	return f.spawn(t, "ralph", append([]string{"run", "--temporal", f.server.address, "--yes"}, args...)...)
}

// held waits until so many agents have called hold, and returns the workers that they are on.
func (f *fleet) held(t testing.TB, n int) []string {
	t.Helper()
	eventually(t, fmt.Sprint(n, " held agents"), func() bool { return len(strings.Fields(f.read("out/held"))) >= n })
	return strings.Fields(f.read("out/held"))
}

// killMirror ends the process that stands in for the run on the user's machine.
func (f *fleet) killMirror() {
	logs, _ := filepath.Glob(f.path("repo/.git/ralph/runs/*/mirror.log"))
	for _, log := range logs {
		data, _ := os.ReadFile(log)
		if m := regexp.MustCompile(`Process (\d+)`).FindSubmatch(data); m != nil {
			// It is ours only while it stands in this repository.
			if dir, _ := os.Readlink("/proc/" + string(m[1]) + "/cwd"); dir == f.path("repo") {
				pid, _ := strconv.Atoi(string(m[1]))
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
}

// wantLandedOnce demands that a new clone, with no key of its own, finds each task once and verifies the branch.
func (f *fleet) wantLandedOnce(t *testing.T, branch string, tasks int) {
	t.Helper()
	ci := testWorld(t, nil)
	ci.sh(t, "rm -rf .git && git clone -q "+f.remote+" . && ralph receipts fetch")
	mustMatch(t, ci.run(t, 0, "ralph", "verify", "main..origin/"+branch), `^Verified: `)
	landed := ci.sh(t, "git log --format='%(trailers:key=Ralph-Task)' main..origin/"+branch)
	for task := 1; task <= tasks; task++ {
		if n := strings.Count(landed, fmt.Sprintf("Ralph-Task: %d\n", task)); n != 1 {
			t.Errorf("task %d has landed %d times:\n%s", task, n, landed)
		}
	}
	if here, there := f.sh(t, "git rev-parse "+branch), ci.sh(t, "git rev-parse origin/"+branch); here != there {
		t.Errorf("%s is at %s here, and at %s on the remote", branch, here, there)
	}
}

func widePlan(tasks int) string { return benchPlan(tasks, func(int) string { return "none" }) }
