//go:build unix

package sandbox

import (
	"fmt"
	"strings"
)

// seatbeltProfile renders a layout for macOS's sandbox-exec, where the last
// rule that matches wins. It follows Apple's profiles and has not been run.
func seatbeltProfile(l *layout) string {
	var b strings.Builder
	b.WriteString(`(version 1)
(allow default)
(deny file-write*)
(deny signal)
(allow signal (target same-sandbox))
(deny appleevent-send)
(deny lsopen)
(deny job-creation)
(deny network-outbound (remote unix-socket (subpath "/")))
`)
	rule := func(format, path string) {
		fmt.Fprintf(&b, format+"\n", `"`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path)+`"`)
	}
	for _, path := range l.paths() {
		switch a := l.Access[path]; {
		case a == writable:
			rule("(allow file-read-data file-read-xattr file-write* (subpath %s))", path)
			rule("(allow network-outbound (remote unix-socket (subpath %s)))", path)
		case a >= readable:
			rule("(allow file-read-data file-read-xattr (subpath %s))", path)
			rule("(deny file-write* (subpath %s))", path)
		default: // metadata stays readable, since programs resolve paths through these folders
			rule("(deny file-read-data file-read-xattr file-write* (subpath %s))", path)
			rule("(deny network-outbound (remote unix-socket (subpath %s)))", path)
		}
	}
	for _, dir := range l.anchors() {
		rule("(deny file-write-unlink (literal %s))", dir)
	}
	for _, path := range l.Sockets {
		rule("(allow network-outbound (remote unix-socket (subpath %s)))", path)
	}
	b.WriteString(`(allow file-write* (regex #"^/dev/(null|zero|tty|ptmx|dtracehelper|stdout|stderr|fd/[0-9]+|ttys[0-9]+)$"))` + "\n")
	return b.String()
}
