//go:build unix && !linux

package proc

import (
	"os"
	"syscall"
)

// These systems have no subreaper, so the supervisor reaches only the
// command's process group.

func selfPath() (string, error) { return os.Executable() }

func ownSession(syscall.Signal) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func adoptOrphans() error { return nil }

func children() []int { return nil }
