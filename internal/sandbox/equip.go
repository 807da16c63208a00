package sandbox

import (
	"fmt"
	"os"

	"github.com/ralph/ralph/internal/proc"
)

// Equip completes the environment that Environment made of user for cache, and
// the policy, with what only holds inside s: builds start warm from the user's
// caches, which they cannot write. has reports whether the project has a file.
func (s Sandbox) Equip(p *Policy, env, user []string, cache string, has func(path string) bool) ([]string, error) {
	root, err := os.OpenRoot(cache)
	if err != nil {
		return nil, fmt.Errorf("open the build caches: %w", err)
	}
	defer root.Close()
	c := caches{root: root, user: variables(user)}
	env = c.readUsersGoBuilds(p, env)
	if s.Mounts() {
		env, err = c.swapGoModules(p, env)
	}
	if err == nil && c.hasOldMaven() && has("pom.xml") {
		err = c.seedMaven()
	}
	if err != nil {
		return nil, fmt.Errorf("prepare the build caches in %s, which is safe to delete: %w", cache, err)
	}
	// The JVM takes no notice of TMPDIR, and only bubblewrap has a /tmp to write.
	if s.Mechanism != Bubblewrap {
		env = withJavaProperty(env, "java.io.tmpdir", proc.Getenv(env, "TMPDIR"))
	}
	return env, nil
}

// swap is a cache of the user's and a private one, which change places in a mount namespace.
type swap struct{ theirs, ours string }

func (l *layout) mountSwap(s swap) {
	theirs, found := l.follow(s.theirs)
	ours, made := l.follow(s.ours)
	if found && made {
		l.Access[theirs], l.Sources[theirs] = writable, ours
		l.Access[ours], l.Sources[ours] = readable, theirs
	}
}
