package land

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/ralph/ralph/internal/config"
	"github.com/ralph/ralph/internal/forge"
	"github.com/ralph/ralph/internal/gate/rules"
	"github.com/ralph/ralph/internal/oid"
)

// observe gathers the facts, as far as the decision needs them, and brings the record up to date.
func (t *tender) observe(ctx context.Context) (f facts, err error) {
	if t.pull, err = t.hub.PullRequest(ctx, t.pull.Number); err != nil {
		return f, err
	}
	f = facts{now: time.Now(), config: t.config, pull: t.pull, record: t.record, toDefault: t.pull.Base.Branch == t.hub.DefaultBranch}
	if !t.pull.Open() {
		return f, nil
	}
	if f.settling = t.mergedNow; f.settling {
		return f, nil
	}
	if t.record.Done = false; t.pull.Labels.Has(HoldLabel) {
		return f, t.save()
	}
	tips, err := t.hub.Tips(ctx, t.pull.Head.Branch, t.pull.Base.Branch)
	if err != nil {
		return f, err
	}
	if t.base = tips[1]; tips[0].Commit != t.pull.Head.Commit || t.base.Commit == "" {
		f.settling = true
		return f, t.save()
	}
	if err := t.catchUpRecord(ctx); err != nil || t.record.active() != nil {
		return f, err
	}
	if err := t.observeBranch(ctx, &f); err != nil || f.before() != (step{}) {
		return f, err
	}
	if f.checks, err = t.hub.Checks(ctx, t.pull.Head.Commit); err != nil {
		return f, err
	}
	return f, t.observeReviews(ctx, &f)
}

// catchUpRecord takes in a head that someone else has pushed, and a person's decision on a stuck job.
func (t *tender) catchUpRecord(ctx context.Context) error {
	r, head := t.record, t.pull.Head.Commit
	pushed := false
	if j := r.active(); j != nil && j.Tip != "" {
		var err error
		if pushed, err = t.repo.Contains(ctx, head, j.Tip); err != nil {
			return err
		}
	}
	if r.Head != head && !pushed {
		if j := r.active(); j != nil {
			t.say("its head has moved, so run %s is set aside", j.Run)
		}
		if err := t.moveTo(ctx, head, nil); err != nil {
			return err
		}
	}
	for _, j := range r.Jobs {
		if r.active() == nil && t.history(j).decided {
			j.Stuck = ""
		}
	}
	if t.DryRun {
		return nil
	}
	if err := t.repo.SetRef(ctx, "refs/"+baseRef(t.pull.Base.Branch), t.base.Commit); err != nil {
		return err
	}
	return t.save()
}

// baseRef names, below refs/, ralph's own copy of a base branch. The user's may be old or checked out.
func baseRef(branch string) string { return "ralph/bases/" + branch }

func (t *tender) observeBranch(ctx context.Context, f *facts) (err error) {
	head := t.pull.Head.Commit
	if f.unverified, _, err = t.verify(ctx, t.base.Commit, head); err != nil {
		return err
	}
	upToDate, err := t.repo.Contains(ctx, head, t.base.Commit)
	if f.behind = !upToDate; err != nil || upToDate {
		return err
	}
	if t.merged, f.conflicts, err = t.repo.MergeCommits(ctx, head, t.base.Commit); err != nil {
		return err
	}
	limits := rules.Limits{Protect: t.settings.Protect, Reserved: append(config.OwnPaths(), t.record.Origin.Paths...)}
	for _, path := range f.conflicts {
		content, err := t.repo.ReadFile(t.merged, path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		// Without markers, as for a binary or a deleted file, nothing could show that it was resolved.
		if _, forbidden := rules.CheckPath(path, limits); forbidden || !bytes.Contains(content, []byte(marker(head))) {
			f.byHand = append(f.byHand, path)
		}
	}
	return nil
}

// verify returns why a range does not pass `ralph verify`, or else the runs by whose receipts it does.
func (t *tender) verify(ctx context.Context, base, tip oid.Commit) (problem string, runs []string, err error) {
	found, err := t.project.Verify(ctx, string(base)+".."+string(tip))
	for _, c := range found.Commits {
		if c.Problem != nil {
			return fmt.Sprintf("%s is not verified: %s", oid.Short(c.Commit), c.Problem), nil, nil
		}
		if c.Span != nil {
			runs = append(runs, c.Span.Run)
		}
	}
	return "", runs, err
}

// voices returns how much the word of each login counts.
func (t *tender) voices(ctx context.Context, logins []string) (map[string]voice, error) {
	voices := map[string]voice{}
	for _, login := range logins {
		// A bot's access is no sign that it should be obeyed, so it counts only if it is listed.
		trusted := strings.EqualFold(login, t.hub.Login)
		if !trusted && !isBot(login) {
			var err error
			if trusted, err = t.hub.CanWrite(ctx, login); err != nil {
				return nil, err
			}
		}
		if trusted {
			voices[login] = writer
		} else if listed(t.config, login) {
			voices[login] = named
		}
	}
	return voices, nil
}

func (t *tender) threads(ctx context.Context) ([]thread, error) {
	raw, err := t.hub.Threads(ctx, t.pull.Number)
	if err != nil {
		return nil, err
	}
	var logins []string
	for _, r := range raw {
		for _, c := range r.Comments {
			logins = append(logins, c.Login)
		}
	}
	voices, err := t.voices(ctx, logins)
	var threads []thread
	for _, r := range raw {
		threads = append(threads, readThread(r, voices))
	}
	return threads, err
}

func (t *tender) observeReviews(ctx context.Context, f *facts) error {
	threads, err := t.threads(ctx)
	if err != nil {
		return err
	}
	reviews, err := t.hub.Reviews(ctx, t.pull.Number)
	if err != nil {
		return err
	}
	comments, err := t.comments(ctx)
	if err != nil {
		return err
	}
	var logins []string
	for _, r := range reviews {
		logins = append(logins, r.User.Login)
	}
	voices, err := t.voices(ctx, logins)
	spoke := []time.Time{{}}
	for _, th := range threads {
		if spoke = append(spoke, th.last.At); !th.Resolved {
			f.threads = append(f.threads, th)
		}
	}
	for _, r := range reviews {
		// GitHub wraps each reply in a thread in a review with no text, which is no review of the head.
		if v := voices[r.User.Login]; v != unheard && !r.At.IsZero() && (r.State != forge.Commented || r.Body != "") {
			f.reviews, spoke = append(f.reviews, review{login: r.User.Login, state: r.State, commit: r.Commit, writer: v == writer}), append(spoke, r.At)
		}
	}
	for _, c := range comments {
		if m := cleanComment().FindStringSubmatch(c.Body); m != nil && isBot(c.User.Login) {
			f.reviews = append(f.reviews, review{login: c.User.Login, state: forge.Commented, commit: oid.Commit(strings.ToLower(m[1]))})
		}
		if !strings.Contains(c.Body, commentMark) {
			spoke = append(spoke, c.Created, c.Updated)
		}
	}
	f.spoke, f.asked = slices.MaxFunc(spoke, time.Time.Compare), posted(comments, t.askKey())
	return err
}

// comments returns those in the pull request's conversation whose authors count.
func (t *tender) comments(ctx context.Context) ([]forge.Comment, error) {
	comments, err := t.hub.Comments(ctx, t.pull.Number)
	if err != nil {
		return nil, err
	}
	var logins []string
	for _, c := range comments {
		logins = append(logins, c.User.Login)
	}
	voices, err := t.voices(ctx, logins)
	return slices.DeleteFunc(comments, func(c forge.Comment) bool { return voices[c.User.Login] == unheard }), err
}
