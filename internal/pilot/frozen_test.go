package pilot

import "testing"

// The file is from a real call, whose planner asked a question. It never changes.
func TestFormat1StaysReadable(t *testing.T) {
	r, err := readRecord("testdata/format1/" + recordFile)
	if err != nil {
		t.Fatal(err)
	}
	h := r.Hold
	if h == nil || r.Thread != 1 || h.Kind != asked || h.Run != "planning-issue-1-4c9d4c" || h.Stage != "plan" ||
		h.Comment != 4294967302 || h.Version == "" || h.Notice == "" || !h.Marked.Before(h.At) || h.Marked.IsZero() {
		t.Errorf("got %+v, with the hold %+v", r, h)
	}
}
