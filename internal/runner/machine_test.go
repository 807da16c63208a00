package runner

import "testing"

func TestTemporaryFoldersLeaveRoomForASocket(t *testing.T) {
	for tmpdir, want := range map[string]string{
		"": "/tmp", "/scratch": "/scratch",
		"/var/folders/np/5y4sgt8x3r13sk7x0n31z_3m0000gn/T/":        "/tmp",
		"/private/var/folders/np/5y4sgt8x3r13sk7x0n31z_3m0000gn/T": "/tmp",
	} {
		if got := tempRoot(tmpdir); got != want {
			t.Errorf("TMPDIR=%s: got %s, want %s", tmpdir, got, want)
		}
	}
}
