package text

import (
	"slices"
	"unicode/utf8"
)

// Tail is a writer that keeps only the end of what it is given.
type Tail struct {
	limit int
	buf   []byte
}

// NewTail returns a Tail that keeps the last limit bytes.
func NewTail(limit int) *Tail { return &Tail{limit: limit} }

func (t *Tail) Write(p []byte) (int, error) {
	kept := p[max(0, len(p)-t.limit-1):]
	if len(kept) > cap(t.buf)-len(t.buf) {
		t.buf = slices.Grow(t.buf, len(kept)+len(t.buf)) // append's smaller steps leave much more garbage
	}
	t.buf = append(t.buf, kept...)
	if len(t.buf) > 2*t.limit+1 {
		// One spare byte stays, by which String knows that there was a cut.
		t.buf = append(t.buf[:0], t.buf[len(t.buf)-t.limit-1:]...)
	}
	return len(p), nil
}

// String returns what was kept, starting on a rune boundary.
func (t *Tail) String() string {
	if len(t.buf) <= t.limit {
		return string(t.buf)
	}
	kept := t.buf[len(t.buf)-t.limit:]
	for range utf8.UTFMax - 1 {
		if len(kept) > 0 && !utf8.RuneStart(kept[0]) {
			kept = kept[1:]
		}
	}
	return string(kept)
}

// End returns the last limit bytes of s, starting on a rune boundary.
func End(s string, limit int) string {
	t := Tail{limit: limit, buf: []byte(s[max(0, len(s)-limit-1):])}
	return t.String()
}
