package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
)

func TestHugeOutputCostsLittleMemory(t *testing.T) {
	t.Parallel()
	for name, flood := range map[string]string{
		"lines":    `yes 'a line of output, with é and 漢 in it' | head -c 200000000`,
		"one line": `head -c 200000000 /dev/zero | tr '\0' x`,
		"escapes":  `yes "$(printf '\033[31mx\033[0m\377\r')" | head -c 200000000 >&2`,
		"not text": `head -c 200000000 /dev/zero | tr '\0' '\200'`,
	} {
		t.Run(name, func(t *testing.T) {
			w := testWorld(t, map[string]string{
				"out/flood.sh":    flood + "; echo",
				"repo/ralph.toml": "[[check]]\nname = 'test'\nretries = 0\nrun = 'test ! -e n.txt || { sh \"$OUT/flood.sh\"; grep -q 2 n.txt; }'\n",
				"worker.sh":       `echo $N > n.txt; test $N = 1 || sh "$OUT/flood.sh"; echo '{"status": "done", "commit_message": "Heard to the end"}'`,
				"reviewer.sh":     `sh "$OUT/flood.sh"; echo '{"verdict": "SHIP"}'`,
			})
			w.env = append(w.env, "SOME_TOKEN=to-be-kept-out-of-logs")
			l := w.lockstep(t, "Count")
			e := l.next()
			for e.Type != "stop" {
				e = l.next()
			}
			peak := peakMB(t, l.Process.Pid)
			if t.Logf("peak RSS: %.1f MB", peak); e.Reason != "DONE" || peak >= 50 {
				t.Errorf("got %s at a peak of %.1f MB, want DONE under 50 MB", e.Reason, peak)
			}
			mustMatch(t, w.sh(t, "git log -1 --format=%s ralph/count"), `^Heard to the end$`)
			stored, _ := filepath.Glob(filepath.Join(filepath.Dir(w.journalPath()), "*/*"))
			for _, path := range append(stored, w.journalPath()) {
				if info, err := os.Stat(path); err != nil || info.Size() > 4<<20 {
					t.Errorf("%s is not bounded: %v, %v", path, info, err)
				}
			}
			if size := len(w.read("out/worker.2")); size > 32<<10 {
				t.Errorf("the prompt that tells of the failed check has %d bytes", size)
			}
		})
	}
}

func peakMB(t *testing.T, pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	m := regexp.MustCompile(`VmHWM:\s+(\d+) kB`).FindSubmatch(status)
	if m == nil {
		t.Fatalf("no peak in %q: %v", status, err)
	}
	kb, _ := strconv.ParseFloat(string(m[1]), 64)
	return kb * 1024 / 1e6
}
