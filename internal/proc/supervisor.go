//go:build unix

package proc

import (
	"bufio"
	"encoding/gob"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

// The supervisor is this program started again, between ralph and a command.
// It adopts the command's orphans, and kills them all when the command ends
// or when its link to ralph closes, which the kernel does however ralph dies.
// Its name does not contain "ralph", so that `pkill -9 ralph` spares it.
const supervisorName = "tree-supervisor"

const (
	linkFD   = 3
	holdFD   = 4
	extraFD  = 5
	askToEnd = 'T'
)

type order struct {
	Path, Dir string
	Args, Env []string
	Extra     int
	Deaf      bool
}

type ending struct {
	Code  int
	Error string
}

// Taking over here makes every binary that links this package, tests
// included, its own supervisor.
func init() {
	if len(os.Args) != 1 || os.Args[0] != supervisorName {
		return
	}
	runtime.LockOSThread() // the command's death signal is tied to this thread
	syscall.CloseOnExec(linkFD)
	syscall.CloseOnExec(holdFD)
	link := os.NewFile(linkFD, "link")
	var end ending
	code, err := supervise(bufio.NewReader(link))
	if end.Code = code; err != nil {
		end.Error = err.Error()
	}
	_ = gob.NewEncoder(link).Encode(end) // ralph may be gone
	syscall.Exit(0)
}

func supervise(link *bufio.Reader) (int, error) {
	var o order
	if err := gob.NewDecoder(link).Decode(&o); err != nil {
		return 0, err
	}
	if err := adoptOrphans(); err != nil {
		return 0, err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	files := []uintptr{0, 1, 2}
	for fd := extraFD; fd < extraFD+o.Extra; fd++ {
		syscall.CloseOnExec(fd)
		files = append(files, uintptr(fd))
	}
	if o.Deaf {
		signal.Ignore(syscall.SIGTERM) // which the command inherits
	}
	pid, err := syscall.ForkExec(o.Path, o.Args, &syscall.ProcAttr{
		Dir: o.Dir, Env: o.Env, Files: files, Sys: ownSession(syscall.SIGKILL),
	})
	if err != nil {
		return 0, err
	}
	signal.Notify(signals, syscall.SIGTERM)
	kill := func() { _ = syscall.Kill(-pid, syscall.SIGKILL) }
	go func() {
		<-signals
		kill()
	}()
	go func() {
		if _, err := link.ReadByte(); err == nil {
			_ = syscall.Kill(-pid, syscall.SIGTERM)
			time.AfterFunc(grace, kill)
			_, _ = link.ReadByte()
		}
		kill()
	}()

	code := await(pid)
	kill()
	sweep()
	return code, nil
}

// await reaps orphans until pid has ended.
func await(pid int) int {
	for {
		var status syscall.WaitStatus
		ended, err := syscall.Wait4(-1, &status, 0, nil)
		if ended == pid || errors.Is(err, syscall.ECHILD) {
			return statusCode(status)
		}
	}
}

// sweep kills children until none is left. Each death may bring new orphans.
// It gives up on a process that it may not signal, such as one run by sudo.
func sweep() {
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); {
		ended, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.ECHILD) {
			return
		}
		if ended > 0 {
			continue
		}
		for _, pid := range children() {
			_ = syscall.Kill(-pid, syscall.SIGKILL) // its group, if it leads one
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		time.Sleep(time.Millisecond)
	}
}
