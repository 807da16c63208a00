package obstacle

import (
	"strings"
	"testing"
)

func TestInOutput(t *testing.T) {
	const toolchain, download, service = "needs a toolchain", "cannot download", "needs a database"
	for output, want := range map[string]string{
		"/bin/sh: 1: mvn: not found":                                                "needs mvn, which",
		".git/hooks/pre-commit: 2: exec: lefthook: not found":                       "needs lefthook, which",
		"make: cargo: No such file or directory":                                    "needs cargo, which",
		"/usr/bin/python3: No module named pytest":                                  "needs pytest, which",
		"error: no such command: `clippy`":                                          toolchain,
		"go: go.mod requires go >= 1.30 (running go 1.26)":                          toolchain,
		"[ERROR] Fatal error compiling: invalid target release: 25":                 toolchain,
		"[ERROR] Detected Maven Version: 3.8.7 is not in the allowed range [3.9,).": toolchain,
		"a.go:3:8: example.com/b@v1.0.0: Get \"https://p/b\": EOF":                  download,
		"[ERROR] Could not transfer artifact a:b:pom:1 from/to c":                   download,
		"Cannot connect to the Docker daemon at unix:///docker.sock.":               "needs Docker",
		"ok\nError: connect ECONNREFUSED 127.0.0.1:5432\n  at x":                    service,
		"dial tcp [::1]:6379: connect: connection refused":                          service,
		"E   KeyError: 'DATABASE_URL'":                                              service,
		"panic: DATABASE_URL must be set":                                           service,

		"ok 1 - retries on ECONNREFUSED 127.0.0.1:80\nnot ok 2": "",
		"test_connection_refused (connection refused)":          "",
		"/bin/sh: 1: ./check.sh: not found":                     "",
		"ModuleNotFoundError: No module named 'shop'":           "",
		"--- FAIL: TestDatabaseURL\n  got 2, want 3":            "",
		"AssertionError: DATABASE_URL parsed as 'a/b'":          "",
	} {
		found, ok := InOutput(output, 127)
		if ok != (want != "") || !strings.HasPrefix(found.Cause, want) || ok == (found.Fix == "") {
			t.Errorf("%q: got %+v, want %q", output, found, want)
		}
	}
}

func TestAScriptThatGoesOnAfterAMissingProgramHasAnotherFault(t *testing.T) {
	if program := MissingProgram("test.sh: 1: tput: not found\nFAIL: 2 is not 3", 1); program != "" {
		t.Errorf("got %q", program)
	}
}
