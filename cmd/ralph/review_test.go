package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ralph/ralph/internal/githubtest"
	"github.com/ralph/ralph/internal/modeltest"
	"github.com/ralph/ralph/internal/tooltest"
)

const featureBranch = "git switch -qc feature && echo 42 > answer.txt && git add -A && git commit -qm 'Give the answer'"

func TestReviewReadsAnIssueThroughGH(t *testing.T) {
	t.Parallel()
	w, hub := githubWorld(t, nil)
	hub.AddIssue(githubtest.Maintainer, "Answer the question", "It must be\r\n[forty-two](ZEBRA).<!-- ZEBRA -->")
	w.env = append(w.env, "GH_FORCE_TTY=1", "CLICOLOR_FORCE=1", "GH_DEBUG=api")
	w.sh(t, featureBranch+" && git branch -m fix/issue-1-answer")

	out := w.run(t, 0, "ralph", "review", "--yes")
	prompt := w.read("out/reviewer.1")
	if !strings.Contains(out, "against issue #1") || !strings.Contains(prompt, "# Answer the question\n\nIt must be\nforty-two.") || strings.Contains(prompt, "ZEBRA") {
		t.Errorf("the issue is not the requirement:\n%s\n%s", out, prompt)
	}
	w.run(t, 0, "ralph", "review", "--issue", "1") // the same question, so it does not ask
	if out := w.run(t, 2, "ralph", "review", "--issue", "8"); !strings.Contains(out, "read issue #8: acme/app has no issue #8") {
		t.Errorf("got %s", out)
	}
}

func TestReviewByTheTrioInClaudeCode(t *testing.T) {
	t.Parallel()
	w := testWorld(t, nil, tooltest.Path(t, "claude"))
	w.serve(t, []string{"claude"}, modeltest.Tool("Glob", map[string]any{"pattern": "*.txt"}), modeltest.Answer(`{"verdict": "SHIP"}`))
	w.sh(t, featureBranch)
	w.sh(t, "ralph review --reviewer trio --yes --json > ../out/review.json")

	var report struct {
		Gates []struct {
			Name, Verdict, Agent string
			Input                int `json:"input_tokens"`
			Output               int `json:"output_tokens"`
			Tools                int `json:"tool_uses"`
			Seconds              float64
		}
	}
	if err := json.Unmarshal([]byte(w.read("out/review.json")), &report); err != nil {
		t.Fatal(err)
	}
	var got string
	for _, g := range report.Gates[1:] {
		got += fmt.Sprintln(g.Name, g.Verdict, g.Agent, g.Input/modeltest.InputTokens, g.Output/modeltest.OutputTokens, g.Tools, g.Seconds > 0)
	}
	if want := "surface pass claude:haiku 2 2 1 true\nlogic pass claude:sonnet 1 1 0 true\narchitecture pass claude:opus 1 1 0 true\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

// BenchmarkEager reviews a new tree with --eager and then another without, by
// three tiers that sleep for a tenth of 101, 352 and 176 seconds. Each
// metric is the whole command's time over the sum of those sleeps. The slowest
// tier alone is 0.56 of it.
func BenchmarkEager(b *testing.B) {
	var config, reviewer string
	var sum time.Duration
	for i, seconds := range []int{101, 352, 176} {
		sleep := time.Duration(seconds) * time.Second / 10
		config += fmt.Sprintf("[[review]]\nname = \"tier%d\"\nagent = \"r\"\n", i)
		reviewer += fmt.Sprintf("[ $RALPH_GATE = tier%d ] && sleep %.2f\n", i, sleep.Seconds())
		sum += sleep
	}
	w := testWorld(b, map[string]string{"repo/ralph.toml": config, "reviewer.sh": reviewer + `echo '{"verdict": "SHIP"}'`})
	w.sh(b, featureBranch)
	review := func(flags ...string) time.Duration {
		w.sh(b, "echo more >> answer.txt && git commit -qam More")
		began := time.Now()
		w.run(b, 0, "ralph", append([]string{"review", "--yes"}, flags...)...)
		return time.Since(began)
	}
	var eager, inTurn, slept time.Duration
	for b.Loop() {
		eager, inTurn, slept = eager+review("--eager"), inTurn+review(), slept+sum
	}
	b.ReportMetric(eager.Seconds()/slept.Seconds(), "eager/sum")
	b.ReportMetric(inTurn.Seconds()/slept.Seconds(), "in-turn/sum")
	b.ReportMetric(0, "ns/op")
}
