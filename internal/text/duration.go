package text

import (
	"fmt"
	"strings"
	"time"
)

// Duration is a length of time that is written as people write it: "1h30m".
type Duration time.Duration

func (d Duration) String() string {
	s := time.Duration(d).String()
	for _, zeros := range []string{"m0s", "h0m"} {
		if strings.HasSuffix(s, zeros) {
			s = s[:len(s)-2]
		}
	}
	return s
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(data []byte) error {
	parsed, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(string(data), " ", "")))
	if err != nil || parsed <= 0 {
		return fmt.Errorf(`%q is not a length of time; write it like "90s", "30m" or "1h30m"`, data)
	}
	*d = Duration(parsed)
	return nil
}
