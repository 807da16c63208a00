package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ralph/ralph/internal/tooltest"
)

// A terminal is a shell in a world's repository, in a tmux server of its own.
type terminal struct {
	t      *testing.T
	w      world
	socket string
}

func (w world) terminal(t *testing.T, width, height int) *terminal {
	t.Helper()
	tooltest.Path(t, "tmux")
	dir, err := os.MkdirTemp("", "tmux") // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	term := &terminal{t: t, w: w, socket: filepath.Join(dir, "s")}
	t.Cleanup(func() {
		term.close()
		os.RemoveAll(dir)
	})
	term.tmux("new-session", "-d", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height), "-c", w.path("repo"), "env", "PS1=$ ", "sh", "-i")
	term.sees(`^\$`)
	return term
}

func (term *terminal) command(args ...string) *exec.Cmd {
	cmd := exec.Command(tooltest.Path(term.t, "tmux"), append([]string{"-u", "-f", os.DevNull, "-S", term.socket}, args...)...)
	cmd.Env = append(slices.Clip(term.w.env), "LANG=C.UTF-8")
	return cmd
}

func (term *terminal) tmux(args ...string) string {
	term.t.Helper()
	out, err := term.command(args...).CombinedOutput()
	if err != nil {
		term.t.Fatalf("tmux %q: %v\n%s", args, err, out)
	}
	return string(out)
}

// close hangs up, as closing a window does.
func (term *terminal) close() { _ = term.command("kill-server").Run() }

func (term *terminal) press(keys ...string) {
	term.t.Helper()
	term.tmux(append([]string{"send-keys"}, keys...)...)
}

// run types a command, after which the shell shows its exit code.
func (term *terminal) run(command string) {
	term.t.Helper()
	term.press("-l", `printf '\033[H\033[2J'; `+command+`; echo "exit $?"`)
	term.press("Enter")
}

// sees waits until the screen matches every pattern, and returns it. Its limit
// only ends a test that would hang.
func (term *terminal) sees(patterns ...string) string {
	term.t.Helper()
	for limit := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		screen := term.tmux("capture-pane", "-p")
		missing := slices.IndexFunc(patterns, func(p string) bool { return !regexp.MustCompile("(?m)" + p).MatchString(screen) })
		if missing < 0 {
			return screen
		}
		if time.Now().After(limit) {
			term.t.Fatalf("no match for %q on the screen:\n%s", patterns[missing], screen)
		}
	}
}

// wantShell demands that the terminal is as a shell needs it.
func (term *terminal) wantShell() {
	term.t.Helper()
	if got := term.tmux("display-message", "-p", "#{alternate_on} #{cursor_flag}"); got != "0 1\n" {
		term.t.Errorf("got %q for the second screen and the cursor, want 0 1", got)
	}
	modes, err := exec.Command("stty", "-a", "-F", strings.TrimSpace(term.tmux("display-message", "-p", "#{pane_tty}"))).Output()
	if err != nil {
		term.t.Fatal(err)
	}
	mustMatch(term.t, string(modes), `(^| )icanon `, `(^| )echo `, `(^| )isig `)
}

func (term *terminal) hasColour() bool {
	term.t.Helper()
	return regexp.MustCompile(`\x1b\[(\d+;)*[349][0-8][;m]`).MatchString(term.tmux("capture-pane", "-p", "-e"))
}
