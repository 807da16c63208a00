package plan

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
)

// BenchmarkRead reads plans from disk. Each task has a sentence of text and,
// where the format has edges, depends on the one before.
func BenchmarkRead(b *testing.B) {
	for _, l := range layouts {
		benchmarkRead(b, l.format, "plan", func(n int) files {
			texts := slices.Repeat([]string{"Refuse requests over the quota in internal/quota/limit.go"}, n)
			return files{"plan": l.render(texts, make([]bool, n))}
		})
	}
	benchmarkRead(b, FormatFlow, ".flow", func(n int) files {
		f := files{}.flowSpec("fn-1", "").flowTask("fn-1.1", "")
		for i := 1; i < n; i++ {
			f.flowTask(fmt.Sprint("fn-1.", i+1), fmt.Sprintf(`, "depends_on": ["fn-1.%d"]`, i))
		}
		return f
	})
}

func benchmarkRead(b *testing.B, format, name string, build func(tasks int) files) {
	for _, n := range []int{1000, 10_000, 40_000} {
		b.Run(fmt.Sprintf("%s/%d", format, n), func(b *testing.B) {
			path := filepath.Join(build(n).write(b, b.TempDir()), name)
			for b.Loop() {
				p, err := Read(path)
				equal(b, err, nil)
				equal(b, []any{p.Format, len(p.Tasks)}, []any{format, n})
			}
		})
	}
}
