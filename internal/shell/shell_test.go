package shell

import (
	"strings"
	"testing"
)

func TestCalls(t *testing.T) {
	for script, want := range map[string]string{
		`A=1 env -u B C=2 timeout -k 1 5s /bin/nice -n 3 make "a b"`: "make,a b",
		`bash -lc "cd x && eval 'g\it push'"`:                        "cd,x git,push",
		`uv run --with x pytest | tee log`:                           "pytest tee,log",
		`./a | grep x; test "$(./b)" = "$X/y"; ./c >out; ./d 2>err`:  "(./a) grep,x test,?,=,?/y (./b) (./c) ./d",
		`echo "git push" # git push`:                                 "echo,git push",
		`env -i`:                                                     "",
		`if then "`:                                                  "",
		strings.Repeat("eval ", 50) + "x":                            "",
	} {
		var got []string
		for _, call := range Calls(script) {
			text := strings.ReplaceAll(strings.Join(call.Args, ","), Unknown, "?")
			if call.Captured {
				text = "(" + text + ")"
			}
			got = append(got, text)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}
