package runner

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ralph/ralph/internal/agent"
	"github.com/ralph/ralph/internal/config"
	"github.com/ralph/ralph/internal/detect"
	"github.com/ralph/ralph/internal/step"
)

// Init writes the repository's first ralph.toml. It returns what it wrote, and
// what the user should know besides.
func (p *Project) Init(ctx context.Context) (content string, notes []string, err error) {
	path := filepath.Join(p.Repo.Root, config.FileName)
	exists := usagef("%s exists, and is left as it is; edit it, or move it away first. `ralph doctor` checks it", path)
	if _, err := os.Lstat(path); err == nil {
		return "", nil, exists
	}
	sources := config.Sources{Root: p.Repo.Root, Env: p.Env}
	user, err := config.Load(sources)
	if err != nil {
		return "", nil, Usage(err)
	}
	flow, err := config.ReadFlowEnv(sources)
	if err != nil {
		return "", nil, Usage(err)
	}
	if p.exists(sources.Abs(config.FlowEnvFile)) {
		notes = append(notes, "imported "+config.FlowEnvFile+"; a run of Flow specs still reads its scope and its branch mode from there")
	}
	found, err := p.detect(ctx)
	if err != nil {
		return "", nil, err
	}
	var available, passedOver []string
	if user.Worker == "" || user.Reviewer == "" && user.Review == nil {
		available, passedOver = usableAgents(ctx, p.Repo.Root, p.Env)
	}
	if ctx.Err() != nil {
		return "", nil, ctx.Err()
	}
	settings := config.Starter(flow.Settings, user, found, available)
	if notes = append(append(notes, flow.Warnings...), passedOver...); settings.Worker+user.Worker == "" && len(passedOver) == 0 {
		notes = append(notes, config.ErrNoAgent.Error())
	}
	content = config.StarterFile(settings)
	if err = createFile(path, content); errors.Is(err, fs.ErrExist) {
		err = exists
	}
	return content, notes, err
}

// createFile writes a file that must be new, and leaves no part of it if that fails.
func createFile(path, content string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.WriteString(content)
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}

// maxUncommitted bounds the search of a repository that has no commit yet.
const maxUncommitted = 20_000

// detect looks at the files that a run would see: the committed ones, or
// before the first commit those in the checkout.
func (p *Project) detect(ctx context.Context) (detect.Result, error) {
	head, err := p.Repo.Resolve("HEAD")
	if err != nil {
		return detect.Result{}, err
	}
	if head.Commit != "" {
		return step.Detect(ctx, p.Repo, head.Tree)
	}
	root := os.DirFS(p.Repo.Root)
	files := detect.Tree{Read: func(path string) ([]byte, error) { return fs.ReadFile(root, path) }}
	err = fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, len(files.Paths) > maxUncommitted && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir() && path != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			return fs.SkipDir
		case entry.Type().IsRegular():
			files.Paths = append(files.Paths, path)
		}
		return nil
	})
	return detect.Find(files, detect.Options{}), err
}

// usableAgents returns a worker and a reviewer, as far as the installed agents
// can start, and why it passed over any.
func usableAgents(ctx context.Context, checkout string, env []string) (names, notes []string) {
	for _, name := range agent.Installed(env) {
		if _, err := probeUnconfined(ctx, agent.Spec{Name: name}, checkout, env); err != nil {
			notes = append(notes, name+" is passed over: "+err.Error())
		} else if names = append(names, name); len(names) == 2 {
			break
		}
	}
	return names, notes
}
