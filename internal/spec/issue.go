package spec

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ralph/ralph/internal/forge"
	"github.com/ralph/ralph/internal/text"
)

const issuePrefix = "issue-"

var (
	issueName = regexp.MustCompile(`^(?:#|issue-)?(\d{1,9})$`)
	needsLine = regexp.MustCompile(`(?im)^[ \t*_-]*(?:after|depends on|blocked by)[ \t*_:]+((?:#\d{1,9}\b(?:[ \t,]|and\b)*)+)`)
	mention   = regexp.MustCompile(`#\d+`)
	// unseen matches an HTML comment, and the code in which one is shown and stays.
	unseen = regexp.MustCompile("(?ms)^ {0,3}```.*?^ {0,3}```|^ {0,3}~~~.*?^ {0,3}~~~|`[^`\n]+`|<!--.*?(?:-->|\\z)")
)

func issueNumber(name string) int {
	m := issueName.FindStringSubmatch(name)
	if m == nil {
		return 0
	}
	number, _ := strconv.Atoi(m[1]) // nine digits always fit
	return number
}

// OfIssue makes a spec of an issue. Whatever it says is only a goal for the
// planner: no task, check or agent is read from it. It is not ready until the
// caller says so.
func OfIssue(i forge.Issue) *Spec {
	s := &Spec{ID: issuePrefix + strconv.Itoa(i.Number), Kind: Issue, Name: "#" + strconv.Itoa(i.Number), Issue: i.Number, Done: i.State == "closed"}
	s.Text = strings.TrimSpace("# " + cmp.Or(text.Line(i.Title, 200), "Issue "+strconv.Itoa(i.Number)) + "\n\n" + Visible(i.Body))
	s.Version = text.Digest(s.Text)
	for _, m := range needsLine.FindAllStringSubmatch(s.Text, -1) {
		s.After = append(s.After, mention.FindAllString(m[1], -1)...)
	}
	return s
}

// Visible returns Markdown without the HTML comments that GitHub hides, and
// that whoever marked it as ready has not read.
func Visible(body string) string {
	body = text.Clean(strings.ReplaceAll(body, "\r\n", "\n"))
	return strings.TrimSpace(unseen.ReplaceAllStringFunc(body, func(part string) string {
		if strings.HasPrefix(part, "<!--") {
			return ""
		}
		return part
	}))
}

// Vouched returns when an issue was marked as ready. doubt says why that does
// not count: the label, and every edit since, must be by people who may push.
// Call it after reading the issue, so that no edit can slip in between.
func Vouched(ctx context.Context, c *forge.Client, number int, label string) (at time.Time, doubt string, err error) {
	marked, err := c.LabelledBy(ctx, number, label)
	if err != nil {
		return at, "", err
	}
	edits, err := c.Edits(ctx, number)
	if err != nil {
		return at, "", err
	}
	for i, act := range append([]forge.Act{marked}, edits...) {
		if act.At.Before(marked.At) {
			continue
		}
		if may, err := c.CanWrite(ctx, act.Login); err != nil {
			return at, "", err
		} else if !may {
			did := "put its label on"
			if i > 0 {
				did = "edited it after it got its label"
			}
			return at, fmt.Sprintf("%s, who has no write access, %s; someone who has must read it, take %s off and put it on again",
				cmp.Or(act.Login, "someone"), did, label), nil
		}
	}
	return marked.At, "", nil
}
