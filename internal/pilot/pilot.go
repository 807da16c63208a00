// Package pilot owns `ralph pilot`: which ready spec is next, and what follows
// from the way its runs stop. The planning and the work are ordinary runs. How
// far a spec has come is in their journals and on GitHub, so the pilot itself
// keeps only what people have been asked, and the strikes.
package pilot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ralph/ralph/internal/disk"
	"github.com/ralph/ralph/internal/forge"
	"github.com/ralph/ralph/internal/journal"
	"github.com/ralph/ralph/internal/loop"
	"github.com/ralph/ralph/internal/runner"
	"github.com/ralph/ralph/internal/spec"
	"github.com/ralph/ralph/internal/text"
)

// Options is a call of `ralph pilot`.
type Options struct {
	// Spec is "" for the first that is ready.
	Spec            string
	Backlog, DryRun bool
	// Retry has a parked spec go on, and Answer does so with words for its agents.
	Retry          bool
	Answer         string
	Remote, Config string

	// Conduct shows a run that is ready, asks, and drives it to its stop.
	Conduct func(context.Context, *runner.Run) (*loop.State, error)
	// Say prints a line about a spec.
	Say func(spec, line string)
}

// tick is one call of the pilot.
type tick struct {
	Options
	project *runner.Project
	hub     *forge.Client
	label   string
	dir     string

	// The remote's default branch, and its specs with the labelled issues, as of the latest fetch.
	base  string
	shelf *spec.Shelf
}

// ErrDeclined is what Conduct returns when the user says no.
var ErrDeclined = errors.New("nothing was started")

// Fly takes ready specs to draft pull requests. Trouble with GitHub is an
// outcome. With an error, the outcome says only where it happened.
func Fly(ctx context.Context, p *runner.Project, o Options) (Outcome, error) {
	outcome, err := fly(ctx, p, o)
	if _, remote := errors.AsType[*forge.Error](err); remote || errors.Is(err, ErrDeclined) {
		return Failed(outcome, err), nil
	}
	return outcome, err
}

func fly(ctx context.Context, p *runner.Project, o Options) (Outcome, error) {
	t := &tick{Options: o, project: p, dir: filepath.Join(journal.Root(p.Repo.CommonDir), "pilot")}
	request := loop.Request{Config: o.Config}
	settings, err := p.Settings(&request, o.DryRun)
	if err := cmp.Or(o.check(), err); err != nil {
		return Outcome{}, err
	}
	t.Config = request.Config
	t.label = settings.Pilot.ReadyLabel()
	if !o.DryRun {
		lock, err := t.lock()
		switch busy := errors.Is(err, disk.ErrLocked); {
		case busy && (o.Retry || o.Answer != ""):
			return Outcome{Verdict: Blocked, Reason: "another pilot is at work in this repository, so nothing was kept; try again when it has ended"}, nil
		case busy:
			return Outcome{Verdict: NoWork, Reason: "another pilot is at work in this repository"}, nil
		case err != nil:
			return Outcome{}, err
		}
		defer lock.Close()
	}
	if t.hub, err = forge.Open(ctx, p.Repo, p.Env, o.Remote); err != nil {
		return Outcome{}, err
	}
	return t.drain(ctx)
}

func (o Options) check() error {
	switch decides := o.Retry || o.Answer != ""; {
	case decides && o.Spec == "":
		return runner.Usage(errors.New("--retry and --answer are about one spec; name it, as in `ralph pilot issue-12 --retry`"))
	case o.Backlog && o.Spec != "":
		return runner.Usage(errors.New("--backlog takes every spec that is ready, so it cannot go with the name of one"))
	}
	return nil
}

func (t *tick) lock() (*os.File, error) {
	if err := os.MkdirAll(t.dir, 0o700); err != nil {
		return nil, err
	}
	return disk.Lock(filepath.Join(t.dir, ".lock"), false)
}

// drain looks at each ready spec once, until one has been taken up or, for a backlog, none is left.
func (t *tick) drain(ctx context.Context) (Outcome, error) {
	var outcomes []Outcome
	var queue []*spec.Spec
	for stale := true; ; {
		if stale {
			if err := t.survey(ctx); err != nil {
				return Outcome{}, err
			}
			var err error
			if queue, err = t.queue(ctx); err != nil {
				return Outcome{}, err
			}
		}
		at := slices.IndexFunc(queue, func(s *spec.Spec) bool {
			return !slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Spec == s.ID })
		})
		if at < 0 {
			break
		}
		f := &flight{tick: t, spec: queue[at]}
		o, err := f.consider(ctx)
		if o.Spec, o.Stage = f.spec.ID, f.stage; err != nil {
			return o, err
		}
		t.Say(o.Spec, o.Reason)
		if outcomes, stale = append(outcomes, o), o.taken && !t.DryRun; o.final || o.taken && !t.Backlog {
			break
		}
	}
	if len(outcomes) == 0 {
		return Outcome{Verdict: NoWork, Reason: "no spec is ready in " + t.base + t.orIssue()}, nil
	}
	return worst(outcomes), nil
}

func (t *tick) orIssue() string {
	if t.label == "" {
		return ""
	}
	return ", and no open issue has the label " + t.label
}

// survey fetches the base, and reads the specs. A mark in a file counts once it
// is in the remote's default branch, which only write access can put it in.
func (t *tick) survey(ctx context.Context) error {
	repo, remote, branch := t.project.Repo, t.hub.Remote, t.hub.DefaultBranch
	t.base = remote + "/" + branch
	tips, err := t.hub.Tips(ctx, branch)
	if err != nil {
		return err
	}
	if tips[0].Commit == "" {
		return runner.Usage(fmt.Errorf("%s has no branch %s yet; push it", remote, branch))
	}
	if ref := "refs/remotes/" + t.base; !t.DryRun {
		_ = repo.BreakLocks(ref) // git names one that stays
		if err := repo.SetRef(ctx, ref, tips[0].Commit); err != nil {
			return err
		}
	}
	if t.shelf, err = spec.Read(ctx, repo, tips[0].Tree); err != nil || t.label == "" {
		return err
	}
	issues, err := t.hub.Issues(ctx, t.label)
	for _, issue := range issues {
		s := spec.OfIssue(issue)
		s.Ready, t.shelf.Specs = true, append(t.shelf.Specs, s)
	}
	return err
}

// queue lists the specs to look at, each after those that it waits for.
func (t *tick) queue(ctx context.Context) ([]*spec.Spec, error) {
	if t.Spec != "" {
		s, err := t.find(ctx, t.Spec)
		if s == nil && err == nil && t.project.Dir != t.project.Repo.Root {
			if rel, outside := filepath.Rel(t.project.Repo.Root, filepath.Join(t.project.Dir, t.Spec)); outside == nil {
				s = t.shelf.Find(filepath.ToSlash(rel))
			}
		}
		if s == nil && err == nil {
			err = runner.Usage(fmt.Errorf("%s has no spec %q; name a file in docs/plans, a Flow spec or an issue, and push a file first", t.base, text.Line(t.Spec, 100)))
		}
		return []*spec.Spec{s}, err
	}
	var queue []*spec.Spec
	seen := map[*spec.Spec]bool{}
	var visit func(*spec.Spec)
	visit = func(s *spec.Spec) {
		if s == nil || seen[s] || !s.Ready || s.Done {
			return
		}
		seen[s] = true
		for _, name := range s.After {
			visit(t.shelf.Find(name))
		}
		queue = append(queue, s)
	}
	for _, s := range t.shelf.Specs {
		visit(s)
	}
	return queue, nil
}

// find returns the spec with a name, or nil. An issue without the label is read on demand.
func (t *tick) find(ctx context.Context, name string) (*spec.Spec, error) {
	s := t.shelf.Find(name)
	if s == nil || s.Kind != spec.Issue || s.Ready {
		return s, nil
	}
	issue, err := t.hub.Issue(ctx, s.Issue)
	if forge.Is(err, forge.NotFound) {
		return nil, nil
	}
	return spec.OfIssue(issue), err
}

// cycle returns a chain of edges that leads from a spec back to it, or "".
func (t *tick) cycle(s *spec.Spec) string {
	seen := map[*spec.Spec]bool{}
	var walk func(*spec.Spec) []string
	walk = func(from *spec.Spec) []string {
		for _, name := range from.After {
			switch next := t.shelf.Find(name); {
			case next == s:
				return []string{from.ID, s.ID}
			case next != nil && !next.Done && !seen[next]:
				seen[next] = true
				if rest := walk(next); rest != nil {
					return append([]string{from.ID}, rest...)
				}
			}
		}
		return nil
	}
	return strings.Join(walk(s), " -> ")
}
