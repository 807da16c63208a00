//go:build unix

package proc

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Run runs c in a session of its own and returns when the process and all of
// its descendants have ended. It never waits for Stdin to end. When ctx is
// cancelled or an output cannot be written, it ends the tree and returns that
// error.
func Run(ctx context.Context, c Cmd) (Result, error) {
	path, err := c.Program()
	if err != nil {
		return Result{}, err
	}
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	out := &outputs{started: time.Now(), failed: make(chan error, 2)}
	tree, err := startSupervisor(c, path, out)
	if err != nil {
		return Result{}, fmt.Errorf("start %s: %w", c.Args[0], err)
	}
	defer tree.link.Close()

	res, cause := watch(ctx, c, out, tree.ended)
	_, _ = tree.link.Write([]byte{askToEnd}) // fails when it has ended already
	<-tree.ended

	var end ending
	if gob.NewDecoder(tree.link).Decode(&end) != nil {
		end.Code = exitCode(tree.cmd.ProcessState) // the supervisor was killed
	}
	res.Code = end.Code
	if cause == nil && len(out.failed) > 0 {
		cause = <-out.failed
	}
	if cause == nil && end.Error != "" {
		cause = fmt.Errorf("start %s: %s", c.Args[0], end.Error)
	}
	return res, cause
}

// watch returns when the tree has ended or has to be ended.
func watch(ctx context.Context, c Cmd, out *outputs, ended <-chan struct{}) (Result, error) {
	timeout, idle := after(c.Timeout), after(c.Idle)
	for {
		select {
		case <-ended:
			return Result{}, nil
		case <-ctx.Done():
			return Result{}, ctx.Err()
		case err := <-out.failed:
			return Result{}, err
		case <-timeout:
			return Result{TimedOut: true}, nil
		case <-idle:
			left := c.Idle - out.silence()
			if left <= 0 {
				return Result{Idle: true}, nil
			}
			idle = after(left)
		}
	}
}

func after(d time.Duration) <-chan time.Time {
	if d == 0 {
		return nil
	}
	return time.After(d)
}

// supervised is ralph's end of a running supervisor.
type supervised struct {
	cmd   *exec.Cmd
	link  *os.File
	ended chan struct{}
}

func startSupervisor(c Cmd, path string, out *outputs) (*supervised, error) {
	self, err := selfPath()
	if err != nil {
		return nil, err
	}
	link, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()

	cmd := &exec.Cmd{
		Path: self, Args: []string{supervisorName}, Env: []string{"GOMAXPROCS=1"}, // it starts faster so
		Stdout: out.to(c.Stdout), ExtraFiles: append([]*os.File{theirs, c.Hold}, c.Extra...),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		WaitDelay:   grace, // for a pipe held by a process that escaped, as one can on macOS
	}
	// One writer for both streams gets one pipe, which keeps their order.
	cmd.Stderr = cmd.Stdout
	if !SameWriter(c.Stdout, c.Stderr) {
		cmd.Stderr = out.to(c.Stderr)
	}
	var stdin io.WriteCloser
	if c.Stdin != nil {
		stdin, err = cmd.StdinPipe()
	}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, link.Close())
	}
	if stdin != nil {
		go func() {
			_, _ = io.Copy(stdin, c.Stdin) // a process need not read its input
			_ = stdin.Close()
		}()
	}
	tree := &supervised{cmd: cmd, link: link, ended: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // the outcome comes over the link
		close(tree.ended)
	}()
	_ = theirs.Close() // so that the write below fails if the supervisor is gone
	env := (&exec.Cmd{Env: append([]string{}, c.Env...), Dir: c.Dir}).Environ()
	_ = gob.NewEncoder(link).Encode(order{Path: path, Args: c.Args, Dir: c.Dir, Env: env, Extra: len(c.Extra), Deaf: c.Deaf})
	return tree, nil
}

func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "link"), os.NewFile(uintptr(fds[1]), "link"), nil
}

// outputs takes turns between a process's two streams and notes when it last spoke.
type outputs struct {
	mu      sync.Mutex
	started time.Time
	spoke   atomic.Int64 // as a time since started
	failed  chan error
}

func (o *outputs) silence() time.Duration {
	return time.Since(o.started) - time.Duration(o.spoke.Load())
}

func (o *outputs) to(w io.Writer) io.Writer {
	if w == nil {
		w = io.Discard
	}
	return &stream{outputs: o, w: w}
}

type stream struct {
	*outputs
	w io.Writer
}

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spoke.Store(int64(time.Since(s.started)))
	if _, err := s.w.Write(p); err != nil {
		s.failed <- err
		s.w = io.Discard // keep draining while the tree ends
	}
	return len(p), nil
}

func tether(cmd *exec.Cmd) {
	cmd.SysProcAttr = ownSession(syscall.SIGTERM)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
}

func exitCode(state *os.ProcessState) int {
	status, _ := state.Sys().(syscall.WaitStatus)
	return statusCode(status)
}

func statusCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
