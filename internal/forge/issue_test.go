package forge

import "testing"

func TestIssueOf(t *testing.T) {
	for branch, want := range map[string]int{
		"issue-123": 123, "solo/issue-45-slow-start": 45, "fix_Issue_7": 7, "issues/12": 12, "issue9": 9, "issue-#3": 3,
		"main": 0, "tissue-12": 0, "issue-1.2": 0, "issue-2fa": 0, "release-2024": 0, "issue-99999999999999999999": 0, "": 0,
	} {
		if got := IssueOf(branch); got != want {
			t.Errorf("IssueOf(%q) = %d, want %d", branch, got, want)
		}
	}
}
