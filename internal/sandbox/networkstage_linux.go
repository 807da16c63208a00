package sandbox

import (
	"errors"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

// networkFD is where a stage in a private network hears from ralph.
const networkFD = selfFD + 1

// noFile leaves a descriptor of a new process closed.
const noFile = ^uintptr(0)

// What ralph asks of that stage.
const (
	askForIPv4 byte = iota
	askForIPv6
	askForDatagrams
	askForIPv4Table
	askForIPv6Table
	askToStart
	askToStay // start, and leave a process that goes on answering
)

// enterNetwork hands out sockets until ralph lets the command start, if this is the stage inside a private network.
func (o order) enterNetwork() error {
	if !o.Closed || o.Step == enterNamespace {
		return nil
	}
	defer unix.Close(networkFD)
	if o.Step == insideNamespace {
		if err := raiseLoopback(); err != nil {
			return fmt.Errorf("start its loopback: %w", err)
		}
	}
	last, err := handOutSockets()
	if err != nil || last == askToStart {
		return err
	}
	args, err := order{Step: keepEntrance}.args(stageName, []string{"entrance"})
	if err != nil {
		return err
	}
	_, err = syscall.ForkExec("/proc/self/exe", args, &syscall.ProcAttr{Files: []uintptr{0, 1, 2, noFile, noFile, networkFD}})
	return err
}

// handOutSockets answers requests for files, and returns the first other request.
func handOutSockets() (byte, error) {
	for request := make([]byte, 1); ; {
		n, err := unix.Read(networkFD, request)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if n <= 0 {
			return 0, errors.New("it was given no network")
		}
		var fd int
		switch request[0] {
		case askForIPv4:
			fd, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		case askForIPv6:
			fd, err = unix.Socket(unix.AF_INET6, unix.SOCK_STREAM, 0)
		case askForDatagrams:
			fd, err = unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
		case askForIPv4Table, askForIPv6Table:
			fd, err = unix.Open(socketTables[request[0]], unix.O_RDONLY, 0)
		default:
			return request[0], nil
		}
		if err != nil {
			_, err = unix.Write(networkFD, []byte(err.Error()))
		} else {
			err = errors.Join(unix.Sendmsg(networkFD, request, unix.UnixRights(fd), nil, 0), unix.Close(fd))
		}
		if err != nil {
			return 0, fmt.Errorf("hand a socket to ralph: %w", err)
		}
	}
}

// raiseLoopback starts the one interface of a new network, as bubblewrap does by itself.
func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}
