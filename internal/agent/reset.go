package agent

import (
	"cmp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // limit messages name zones, and a container may have none

	"github.com/ralph/ralph/internal/text"
)

var (
	resetEpoch   = text.Lazy(`(?i)(?:\||resets_?at\W{1,4})(\d{10})\b`)
	resetSeconds = text.Lazy(`(?i)(?:resets_in_seconds|retry-after|retryDelay)\W{1,5}(\d{1,8})\b`)
	resetPhrase  = text.Lazy(`(?i)\b(?:resets?|try again|retry)\s+([^·∙\n]{1,80})`)

	span    = text.Lazy(`(?i)(\d{1,6}(?:\.\d+)?) ?(ms|d|h|m|s)`)
	zone    = text.Lazy(`\(([A-Za-z][\w/+-]*)\)`)
	clock   = text.Lazy(`(?i)\b(\d{1,2})(?::(\d\d))?[\s\x{202f}]?([ap])m\b|\b(\d{1,2}):(\d\d)\b`)
	year    = text.Lazy(`\b20\d\d\b`)
	weekday = text.Lazy(`(?i)\b(sun|mon|tue|wed|thu|fri|sat)(?:[a-z]*day)?\b`)
	date    = text.Lazy(`(?i)\b(` + monthNames + `)[a-z]*\.? (\d{1,2})(?:st|nd|rd|th)?\b|\b(\d{1,2})\.? (?:de )?(` + monthNames + `)`)
)

const monthNames = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"

// resetTime returns when a limit message says that the limit ends, or the zero
// time. A time without a zone is in now's, as the CLI printed it on this machine.
func resetTime(message string, now time.Time) time.Time {
	if m := resetEpoch().FindStringSubmatch(message); m != nil {
		return time.Unix(int64(number(m[1])), 0)
	}
	if m := resetSeconds().FindStringSubmatch(message); m != nil {
		return now.Add(time.Duration(number(m[1])) * time.Second)
	}
	for _, m := range resetPhrase().FindAllStringSubmatch(message, -1) {
		when := moment
		if strings.HasPrefix(m[1], "in ") || strings.HasPrefix(m[1], "after ") {
			when = later
		}
		if t := when(m[1], now); !t.IsZero() {
			return t
		}
	}
	return time.Time{}
}

// later reads "in 2 days 17 hours" or "after 3h19m30s".
func later(phrase string, now time.Time) time.Time {
	units := map[string]time.Duration{"d": 24 * time.Hour, "h": time.Hour, "m": time.Minute, "s": time.Second, "ms": time.Millisecond}
	phrase, _, _ = strings.Cut(phrase, ". ")
	var wait time.Duration
	for _, m := range span().FindAllStringSubmatch(phrase, -1) {
		n, _ := strconv.ParseFloat(m[1], 64) // the pattern admits only numbers
		wait += time.Duration(n * float64(units[strings.ToLower(m[2])]))
	}
	if wait <= 0 {
		return time.Time{}
	}
	return now.Add(wait)
}

// moment reads a time of day, a date or a weekday, and returns its next occurrence.
func moment(phrase string, now time.Time) time.Time {
	if m := zone().FindStringSubmatch(phrase); m != nil {
		if location, err := time.LoadLocation(m[1]); err == nil {
			now = now.In(location)
		}
	}
	hour, minute, timed := timeOfDay(phrase)
	on := func(year int, month time.Month, day int) time.Time {
		return time.Date(year, month, day, hour, minute, 0, 0, now.Location())
	}
	if m := date().FindStringSubmatch(phrase); m != nil {
		month, day := time.Month(strings.Index(monthNames, strings.ToLower(m[1]+m[4]))/len("jan|")+1), number(m[2]+m[3])
		t := on(cmp.Or(number(year().FindString(phrase)), now.Year()), month, day)
		if !year().MatchString(phrase) && t.Before(now.AddDate(0, -6, 0)) {
			return on(now.Year()+1, month, day)
		}
		return t
	}
	day := weekday().FindStringSubmatch(phrase)
	if day == nil && (!timed || year().MatchString(phrase)) {
		return time.Time{} // nothing, or a date in a language that is not read here
	}
	// Messages round to the minute or the hour, so a time just gone does not mean tomorrow.
	recently := now.Add(-15 * time.Minute)
	for ahead := -1; ; ahead++ {
		t := on(now.Year(), now.Month(), now.Day()+ahead)
		if t.After(recently) && (day == nil || strings.EqualFold(t.Weekday().String()[:3], day[1])) {
			return t
		}
		if ahead > 7 {
			return time.Time{}
		}
	}
}

func timeOfDay(phrase string) (hour, minute int, found bool) {
	m := clock().FindStringSubmatch(phrase)
	switch {
	case m == nil:
		return 0, 0, false
	case m[3] == "":
		return number(m[4]), number(m[5]), true
	case strings.EqualFold(m[3], "p"):
		return number(m[1])%12 + 12, number(m[2]), true
	}
	return number(m[1]) % 12, number(m[2]), true
}

// number returns the value of digits, and 0 for none.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
