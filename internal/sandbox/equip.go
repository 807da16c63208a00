package sandbox

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/ralph/ralph/internal/proc"
)

// Equip completes the environment that Environment made of user for cache, and
// the policy, with what only holds inside s: builds start warm from the user's
// caches, which they cannot write. read returns a file of the project.
func (s Sandbox) Equip(p *Policy, env, user []string, cache string, read func(path string) ([]byte, error)) ([]string, error) {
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
	if _, missing := read("pom.xml"); missing == nil && c.hasOldMaven() {
		err = errors.Join(err, c.seedMaven())
	}
	if lock, missing := read("package-lock.json"); missing == nil {
		err = errors.Join(err, c.seedNpm(string(lock)))
	}
	if err != nil {
		return nil, fmt.Errorf("prepare the build caches in %s, which is safe to delete: %w", cache, err)
	}
	// .NET and the JVM take no notice of TMPDIR.
	p.privateTemp = s.fences
	if !s.Mounts() {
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

func (l *layout) mountTemp() {
	for _, path := range l.paths() {
		if isScratch(l, path) {
			l.Private = append(l.Private, path)
		}
	}
	for link, target := range l.links {
		if l.inPrivate(link) && l.at(link) < diverted {
			l.Links[link] = target
		}
	}
}

func (l *layout) inPrivate(path string) bool {
	return slices.ContainsFunc(l.Private, func(dir string) bool { return within(path, dir) })
}
