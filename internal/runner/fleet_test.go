package runner

import "testing"

func TestNoLoginTravelsWithARemote(t *testing.T) {
	for url, want := range map[string]string{
		"https://me:dummy@example.com/a/b.git": "https://example.com/a/b.git",
		"https://dummy@example.com/a@b":        "https://example.com/a@b",
		"ssh://git:dummy@example.com:22/a":     "ssh://git@example.com:22/a",
		"git@example.com:a/b.git":              "git@example.com:a/b.git",
		"/srv/git/a@b":                         "/srv/git/a@b",
	} {
		if got := withoutLogin(url); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
