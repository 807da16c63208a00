package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/ralph/ralph/internal/agent"
	"github.com/ralph/ralph/internal/config"
	"github.com/ralph/ralph/internal/loop"
	"github.com/ralph/ralph/internal/text"
)

// Status says what a diagnosis means for a run.
type Status string

// The statuses. Only a problem would stop a run.
const (
	Fine    Status = "ok"
	Warning Status = "warning"
	Problem Status = "problem"
	Skipped Status = "skipped"
)

// Diagnosis is the state of one thing that a run needs. Where that is not
// fine, Detail says what mends it.
type Diagnosis struct {
	Subject     string
	Status      Status
	Detail      string
	Output, Log string // of a check that failed
}

// Doctor examines all that a run in dir needs, as far as it can get, and
// reports each diagnosis when it has it. It starts no session of an agent.
// The error is ctx's.
func Doctor(ctx context.Context, dir string, env []string, o Options, report func(Diagnosis)) error {
	d := &doctor{sources: config.Sources{Root: dir, Env: env, Flags: o.Request.Settings}, secrets: text.FindSecrets(env), named: o.Work != nil}
	d.report = func(found Diagnosis) {
		if ctx.Err() == nil {
			report(found)
		}
	}
	p, err := Open(ctx, dir, env)
	if d.failed("git", err) {
		p = nil
	} else {
		defer p.Close()
		d.sources.Root, d.project = p.Repo.Root, p
		d.git(ctx)
	}
	if path := o.Request.Config; path != "" {
		d.sources.File = config.Sources{Root: dir}.Abs(path)
	}
	stop := d.configure(ctx, o)
	for _, examine := range []func(context.Context){d.sandbox, d.agents, d.checkout, d.checks, d.signing, d.disk} {
		examine(ctx)
	}
	// What only the preparation of a run found comes last.
	d.failed("run", stop)
	if d.run != nil {
		for _, note := range d.run.Notes {
			if !slices.ContainsFunc(d.told, func(told string) bool { return overlaps(note, told) }) {
				d.say("run", Warning, "%s", note)
			}
		}
	}
	return ctx.Err()
}

type doctor struct {
	report  func(Diagnosis)
	told    []string
	secrets text.Secrets
	named   bool // the user named the work

	sources  config.Sources
	settings config.Settings // empty if they cannot be read
	project  *Project        // nil outside a repository
	run      *Run            // nil if none could be put together
}

func (d *doctor) say(subject string, status Status, format string, args ...any) {
	detail := fmt.Sprintf(format, args...)
	d.told = append(d.told, detail)
	d.report(Diagnosis{Subject: subject, Status: status, Detail: d.secrets.Hide(detail)})
}

// failed reports an error as a problem, unless that has been told already.
func (d *doctor) failed(subject string, err error) bool {
	if err != nil && !slices.ContainsFunc(d.told, func(told string) bool { return overlaps(err.Error(), told) }) {
		d.say(subject, Problem, "%s", err)
	}
	return err != nil
}

func (d *doctor) git(ctx context.Context) {
	repo := d.project.Repo
	d.say("git", Fine, "%s, in %s", repo.Version, repo.Root)
	if user, err := repo.Identity(ctx); !d.failed("identity", err) {
		d.say("identity", Fine, "%s", user)
	}
}

// configure prepares a run, and returns what would stop it.
func (d *doctor) configure(ctx context.Context, o Options) (stop error) {
	settings, err := config.Load(d.sources)
	if d.failed("config", err) {
		return nil
	}
	d.settings = settings
	if d.project != nil {
		var r *Run
		if r, stop = d.project.preview(ctx, o); r.Preview != nil {
			d.run = r
		}
	}
	path := cmp.Or(d.sources.File, filepath.Join(d.sources.Root, config.FileName))
	_, missing := os.Stat(path)
	switch {
	case d.run == nil && stop != nil:
		d.failed("config", stop)
	case missing != nil:
		d.say("config", Fine, "there is no %s, and none is needed; `ralph init` writes one", config.FileName)
	default:
		d.say("config", Fine, "%s", path)
	}
	return stop
}

// exampleTask stands in where the user names no work and the repository has none waiting.
const exampleTask = "The task will be here."

// preview prepares a run as a dry run does. Beside an error it returns the run
// as far as it came, which has a Preview once its config is resolved.
func (p *Project) preview(ctx context.Context, o Options) (*Run, error) {
	if o.DryRun = true; o.Request.Config != "" {
		o.Request.Config = p.abs(o.Request.Config)
	}
	r := &Run{project: p, Start: &loop.Started{}}
	var err error
	if r.Start.Request, err = p.request(ctx, o); err == nil {
		err = r.prepare(ctx, o)
	} else if o.Work == nil {
		err = nil
	}
	refusal, _ := errors.AsType[*RefusalError](err)
	switch {
	case o.Work == nil && err == nil && !r.Spends:
		o.Work = new(exampleTask)
		return p.preview(ctx, o)
	case refusal != nil && refusal.Stop.Detail == config.ErrNoAgent.Error() && o.Request.Settings.Worker == "":
		// All else can still be examined, with the agent that the error recommends.
		o.Request.Settings.Worker = "claude"
		r, _ = p.preview(ctx, o)
	}
	return r, cmp.Or(refuseNesting(p.Env), err)
}

func (d *doctor) agents(ctx context.Context) {
	installed := agent.Installed(d.sources.Env)
	switch {
	case len(installed) == 0 && d.settings.Worker == "" && (d.run == nil || d.run.Start.Accounts[d.run.Start.Config.Worker.String()] == agent.Account{}):
		d.failed("agent", config.ErrNoAgent)
	case d.run != nil:
		for _, use := range d.run.Start.Config.Agents() {
			account, known := d.run.Start.Accounts[use.Agent.String()]
			var err error
			if !known {
				account, err = d.run.machine.Probe(ctx, use.Agent, use.Role)
			}
			d.account(string(use.Role), Problem, use.Agent, account, err)
		}
	default:
		d.agentsWithoutRun(ctx, installed)
	}
}

// agentsWithoutRun examines the agents that the settings name, else those that are installed.
func (d *doctor) agentsWithoutRun(ctx context.Context, names []string) {
	ifUnusable := Warning
	if d.settings.Worker != "" {
		names, ifUnusable = []string{d.settings.Worker}, Problem
	}
	for _, name := range names {
		if spec, err := agent.ParseSpec(name, d.settings.Agent); !d.failed("agent", err) {
			account, err := probeUnconfined(ctx, spec, d.sources.Root, d.sources.Env)
			d.account("agent", ifUnusable, spec, account, err)
		}
	}
}

func (d *doctor) account(subject string, ifUnusable Status, spec agent.Spec, account agent.Account, err error) {
	if err != nil {
		d.say(subject, ifUnusable, "%s", err)
		return
	}
	version := ""
	if account.Version != "" {
		version = ", version " + account.Version
	}
	d.say(subject, Fine, "%s%s; paid by: %s", spec, version, account.Description)
	if account.Doubt != "" {
		d.say(subject, Warning, "%s", account.Doubt)
	}
}
