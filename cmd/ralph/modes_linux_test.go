package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ralph/ralph/internal/sandbox"
	"github.com/ralph/ralph/internal/tooltest"
)

// withhold stands in for a kernel that lacks something. For the rest of the
// test, and for what it starts, a system call fails if its first argument has
// one of the flags, or with no flags always.
func withhold(t *testing.T, call, flags uint32, errno unix.Errno) {
	runtime.LockOSThread() // for good: the thread ends with the test, and the filter with it
	hasFlag := unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: flags, Jf: 1}
	if flags == 0 {
		hasFlag.Jf = 0
	}
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 3},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: 16},
		hasFlag,
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	if _, _, err := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); err != 0 {
		t.Skipf("no seccomp: %v", err)
	}
}

func (w world) setSandbox(t *testing.T, lines string) {
	if err := os.WriteFile(filepath.Join(w.dir, "repo/ralph.toml"), []byte("[sandbox]\n"+lines+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestModesWhereNoSandboxCanStart(t *testing.T) {
	w := testWorld(t, nil)
	withhold(t, unix.SYS_LANDLOCK_CREATE_RULESET, 0, unix.ENOSYS)
	for _, c := range []struct {
		mode           string
		exit, messages int
	}{{"required", 3, 1}, {"auto", 3, 1}, {"off", 0, 0}} {
		w.setSandbox(t, fmt.Sprintf("mode = %q", c.mode))
		out := w.run(t, c.exit, "ralph", "run", c.mode, "--yes")
		if strings.Count(out, "no sandbox can start") != c.messages || strings.Count(out, "Install bubblewrap") != c.messages {
			t.Errorf("%s: want the cause and the fix %d times:\n%s", c.mode, c.messages, out)
		}
		if c.exit != 0 {
			if calls := w.run(t, 0, "cat", "../out/calls"); calls != "" {
				t.Errorf("%s: agents ran: %s", c.mode, calls)
			}
		} else if verified := w.run(t, 0, "ralph", "verify", "ralph/"+c.mode); !strings.Contains(out, "Sandbox   none\n") || !strings.Contains(verified, "sandbox: none;") {
			t.Errorf("%s: the summary or the receipts claim a sandbox:\n%s%s", c.mode, out, verified)
		}
	}
}

func TestLandlockTakesOverWithoutUserNamespaces(t *testing.T) {
	if sandbox.Detect(t.Context(), nil).Mechanism != sandbox.Landlock {
		t.Skip("this kernel has no Landlock")
	}
	w := testWorld(t, map[string]string{"worker.sh": `echo > "$OUT/../repo/planted"; echo done > done.txt`}, tooltest.Path(t, "bwrap"))
	withhold(t, unix.SYS_CLONE, unix.CLONE_NEWUSER, unix.EPERM)
	w.setSandbox(t, fmt.Sprintf("network = 'open'\nwritable = [%q]", w.dir))
	out := w.run(t, 0, "ralph", "run", "Work", "--yes")
	if !strings.Contains(out, "Sandbox   landlock") || !strings.Contains(out, "no new file can be made directly in "+w.dir) {
		t.Errorf("got:\n%s", out)
	}
	w.run(t, 1, "test", "-e", "planted")
	for _, out := range []string{out, w.run(t, 0, "ralph", "doctor")} {
		if strings.Count(out, "bwrap: ") != 1 || strings.Contains(strings.ToLower(out), "install bubblewrap") {
			t.Errorf("want bubblewrap's own error once, and no advice to install it:\n%s", out)
		}
	}
}

func TestACheckReachesASocketOnceItIsNamed(t *testing.T) {
	eachMechanism(t, tooltest.Path(t, "bwrap"), func(t *testing.T, mechanism string, programs ...string) {
		dir, err := os.MkdirTemp("", "service")
		if err != nil {
			t.Fatal(err)
		}
		defer os.RemoveAll(dir)
		socket := filepath.Join(dir, "db.sock")
		listener, err := net.Listen("unix", socket)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		go func() { _ = http.Serve(listener, http.NotFoundHandler()) }()

		client := fmt.Sprintf("require('net').connect(%q, () => process.exit(0))", socket)
		w := testWorld(t, map[string]string{"repo/client.js": client}, append(programs, tooltest.Path(t, "node"))...)
		line := fmt.Sprintf("sockets = [%q]", socket)
		if summary := w.run(t, 0, "ralph", "run", "Work", "--dry-run"); !strings.Contains(summary, "reaching your unix sockets") {
			if out := w.run(t, 3, "ralph", "run", "Work", "--yes", "--check", "node client.js"); !strings.Contains(out, line) {
				t.Errorf("the denial does not name %s:\n%s", line, out)
			}
		}
		w.setSandbox(t, line)
		w.run(t, 0, "ralph", "run", "Work", "--yes", "--check", "node client.js")
		if out := w.run(t, 0, "ralph", "verify"); !strings.Contains(out, "sandbox: "+mechanism) || !strings.Contains(out, "with "+socket) {
			t.Errorf("the receipts do not name the socket:\n%s", out)
		}
	})
}
