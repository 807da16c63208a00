package sandbox

import (
	"fmt"
	"os"
	"syscall"

	"github.com/ralph/ralph/internal/proc"
)

const remedy = "Seatbelt does not nest: start ralph outside any other sandbox."

func candidates([]string) (sandboxes []Sandbox, missing []string) {
	return []Sandbox{{Mechanism: Seatbelt, program: "/usr/bin/sandbox-exec", Gaps: []string{
		"reaching system services, the keychain among them",
		"outliving the call in another process group",
		"and perhaps more, since ralph's Seatbelt profile has not been run on a Mac",
	}}}, nil
}

func (s Sandbox) wrap(l *layout, program string, c proc.Cmd) (proc.Cmd, error) {
	const announce = `printf ` + started + ` >&3 && exec "$@" 3>&-`
	c.Args = append([]string{s.program, "-p", seatbeltProfile(l), "/bin/sh", "-c", announce, "sh", program}, c.Args[1:]...)
	return c, nil
}

func changeStamp(info os.FileInfo) string {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return fmt.Sprint(stat.Ino, stat.Ctimespec)
}
