package text

import "testing"

func TestRelative(t *testing.T) {
	for in, want := range map[string]string{
		"/var/w/1/a.go:3 and /private/var/w/1/b.go": "a.go:3 and b.go",
		`"file": "\/var\/w\/1\/a.go"`:               `"file": "a.go"`,
		"[a](file:///var/w/1/a.go)":                 "[a](a.go)",
		"cd /var/w/1 && make -C /var/w/1":           "cd . && make -C .",
		"cd /var/w/1/ && ls":                        "cd . && ls",
		"/var/w/12/a.go /var/w/1-old":               "/var/w/12/a.go /var/w/1-old",
	} {
		if got := Relative(in, "/var/w/1", "", "/private/var/w/1"); got != want {
			t.Errorf("%q: got %q, want %q", in, got, want)
		}
	}
}
