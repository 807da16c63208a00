package version

import (
	"runtime/debug"
	"testing"
)

func TestTheMostExactNameWins(t *testing.T) {
	build := func(module, modified string) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Version: module}, Settings: []debug.BuildSetting{
			{Key: "vcs.revision", Value: "0123456789abcdef0123456789abcdef01234567"},
			{Key: "vcs.modified", Value: modified},
		}}
	}
	for _, c := range []struct {
		release string
		info    *debug.BuildInfo
		want    string
	}{
		{"v1.2.0", build("v1.1.0", "false"), "v1.2.0"},
		{"", build("v1.1.0", "false"), "v1.1.0"},
		{"", build("(devel)", "false"), "devel-0123456789ab"},
		{"", build("(devel)", "true"), "devel-0123456789ab+dirty"},
		{"", &debug.BuildInfo{Main: debug.Module{Version: "(devel)"}}, "devel"},
		{"", nil, "devel"},
	} {
		if got := of(c.release, c.info); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
