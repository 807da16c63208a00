package rules

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ralph/ralph/internal/text"
)

// CheckPath reports whether any change at all to a path breaks a rule.
// What forbids ignores case, as the user's disk may.
func CheckPath(name string, l Limits) (Violation, bool) {
	v, lower := Violation{Path: name}, strings.ToLower(name)
	reserves := func(reserved string) bool { return under(lower, strings.ToLower(tidy(reserved))) }
	protects := func(glob string) bool { return Match([]string{strings.ToLower(glob)}, lower) }
	switch {
	case entersGit(name):
		v.Rule, v.Message = "git-path", "Git takes this path for its own .git folder. Give the file another name."
	case slices.ContainsFunc(l.Reserved, reserves):
		v.Rule, v.Message = "reserved", "This is ralph's config or plan, and ralph records progress itself. Leave it as it was."
	case slices.ContainsFunc(l.Protect, protects):
		v.Rule, v.Message = "protect", "The config protects this path. Leave it as it was; if the task needs it changed, answer needs_human and say why."
	case len(l.Files) > 0 && !Match(l.Files, name):
		v.Rule, v.Message = "files", "The task may change only "+text.List(l.Files, 10)+
			". Leave this path as it was; if the task needs it changed, answer needs_human and say why."
	}
	return v, v.Rule != ""
}

// ValidGlob reports whether glob is well formed and can match a path of a repository.
func ValidGlob(glob string) bool {
	return strings.TrimSpace(glob) != "" && !under(tidy(glob), "..") && doublestar.ValidatePattern(glob)
}

// Match reports whether a glob matches a path or a folder above it. Globs start
// at the repository's root, and ** crosses folders. A path also matches itself
// whatever it holds, as app/[id] does.
func Match(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = tidy(glob)
		return glob == "." || under(name, glob) || doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
	})
}

func tidy(name string) string { return path.Clean(strings.TrimLeft(name, "/")) }

func under(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

// entersGit knows the spellings that macOS and Windows take for ".git".
func entersGit(name string) bool {
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
	return slices.ContainsFunc(strings.FieldsFunc(visible, func(r rune) bool { return r == '/' || r == '\\' }), func(part string) bool {
		part, _, _ = strings.Cut(part, ":")
		part = strings.TrimRight(part, ". ")
		return part == ".git" || part == "git~1"
	})
}
