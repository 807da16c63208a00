//go:build unix

package sandbox

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/ralph/ralph/internal/disk"
	"github.com/ralph/ralph/internal/proc"
)

// userFolders are the real paths of the temporary folder and the cache that macOS keeps
// for each user in /var/folders. Apple's tools use them whatever TMPDIR says.
type userFolders struct{ temp, cache string }

// lend gives a command a folder of its own in each of the two.
// It returns the environment that leads there, and a function that removes those folders.
func (u userFolders) lend(l *layout, env []string) (inside []string, remove func(), err error) {
	temp, err := os.MkdirTemp(u.temp, "ralph-")
	if err != nil {
		return nil, nil, err
	}
	cache := filepath.Join(u.cache, filepath.Base(temp))
	remove = func() { _ = errors.Join(disk.RemoveAll(temp), disk.RemoveAll(cache)) } // macOS clears what stays
	// The Security framework takes a lock in mds before it reads a keychain or checks a certificate.
	mds := filepath.Join(u.cache, "mds")
	if err := errors.Join(os.Mkdir(cache, 0o700), os.MkdirAll(mds, 0o700)); err != nil {
		remove()
		return nil, nil, err
	}
	for _, dir := range []string{temp, cache, mds} {
		l.Access[dir] = writable
	}
	env = setenv(env, "DIRHELPER_USER_DIR_SUFFIX", filepath.Base(temp))
	// The user's own xcrun_db says which program /usr/bin/git starts, outside the sandbox too.
	if own := proc.Getenv(env, "TMPDIR"); own != "" {
		env = setenv(env, "xcrun_db", filepath.Join(own, "xcrun_db"))
	}
	return env, remove, nil
}
