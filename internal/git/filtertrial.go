package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/ralph/ralph/internal/text"
)

// FilterError reports a filter that cannot do its job.
type FilterError struct {
	Filter, Path string
	Cause        string // "" if the user has not set it up
}

func (e *FilterError) Error() string {
	if e.Cause != "" {
		return fmt.Sprintf("your git filter %s fails on %s: %s; make %s work in your checkout, or change filter.%[1]s in git's config",
			e.Filter, e.Path, e.Cause, "`"+text.Command("git", "hash-object", e.Path)+"` and `"+text.Command("git", "cat-file", "--filters", "HEAD:"+e.Path)+"`")
	}
	fix := "set it up as the project describes"
	if strings.HasPrefix(e.Filter, "git-crypt") {
		fix = "run `git-crypt unlock`"
	}
	return fmt.Sprintf("%s is stored through the git filter %s, which your checkout has not set up, so new files like it "+
		"would be committed as plain text; %s. To go on without it, put `* -filter` in .git/info/attributes", e.Path, e.Filter, fix)
}

// TryFilters takes one stored file of each filter out of git and back, and
// stores nothing. It returns a *FilterError for one that fails, or that is needed and not set up.
func (r *Repo) TryFilters(ctx context.Context) error {
	used := r.usedFilters()
	if len(used.rules) == 0 {
		return nil
	}
	dir, err := r.tempDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	f, err := r.Folder(filepath.Join(dir, "files"), filepath.Join(dir, "git"))
	if err != nil {
		return err
	}
	files, err := f.filteredIn(ctx, used.tree)
	if err != nil {
		return err
	}
	tried := map[string]bool{}
	for _, file := range files {
		if tried[file.filter] {
			continue
		}
		tried[file.filter] = true
		if !used.has(file.filter) {
			return &FilterError{Filter: file.filter, Path: file.Path}
		}
		err := f.try(ctx, file.Entry)
		if failed, ok := errors.AsType[*Error](err); ok {
			return &FilterError{Filter: file.filter, Path: file.Path, Cause: failed.filterSaid()}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *Folder) try(ctx context.Context, file Entry) error {
	plain, err := os.CreateTemp(f.dir, "")
	if err != nil {
		return err
	}
	defer plain.Close()
	if err := f.smudge(ctx, file, plain); err != nil {
		return err
	}
	_, err = f.do(ctx, call{args: []string{"hash-object", "--path=" + file.Path, plain.Name()}, timeout: trialTimeout})
	return err
}

// smudge writes a stored file as a checkout has it.
func (f *Folder) smudge(ctx context.Context, file Entry, to io.Writer) error {
	_, err := f.do(ctx, call{args: []string{"cat-file", "--filters", "--path=" + file.Path, file.Hash}, stdout: to, timeout: trialTimeout})
	return err
}

// filterSaid returns a filter's own words, without git's, which quote the whole command.
func (e *Error) filterSaid() string {
	said, _, _ := strings.Cut(e.Stderr, "error: external filter")
	said, _, _ = strings.Cut(said, "error: cannot feed")
	if said = text.Line(said, 300); said == "" {
		return "it exits with an error"
	}
	return said
}
