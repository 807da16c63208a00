package agent

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/ralph/ralph/internal/text"
)

// fault is an error from a CLI's error channel.
type fault struct {
	class   Class
	message string
	resetAt time.Time // from a structured field
}

func anyOf(patterns ...string) text.Pattern {
	return text.Lazy(`(?i)` + strings.Join(patterns, "|"))
}

// Wording drifts, so these are loose. They only ever see errors.
var (
	overflowWords = anyOf(`(prompt|input) (is|as) too long`, `context[ _]?(length|window|overflow)`, `prompt budget`,
		`input token count.*exceeds`, `request too large`)
	limitWords = anyOf(`(hit|reached|exceeded|exceed|exhausted) (your|a|the) [^.]{0,40}(limit|quota|capacity)`,
		`(usage|rate|spend|hour|daily|weekly|monthly|session)[ _-]?limit`, `out of (\w+ )?(usage|credits)`, `usage allocation`,
		`quota[ _](exceeded|exhausted)`, `insufficient[ _](quota|credits|balance)`, `credit balance`, `resource_exhausted`)
	loginWords = anyOf(`not (logged|signed) in`, `(log|sign) ?in again`, `run /login`, `unauthori[sz]ed`, `unauthenticated`, `not authenticated`,
		`authentication[ _](failed|error|required)`, `failed to authenticate`, `no authentication`, `(invalid|set an) auth method`,
		`(invalid|incorrect|missing) (x-)?api[ _-]?key`, `api key (is )?(not valid|missing|expired)`,
		`token (has |is |was )?(expired|revoked|could not be refreshed)`, `missing environment variable`,
		`no provider configured`, `configuration value not found`,
		`(plan|subscription) (has |is |was )?(ended|expired|cancell?ed|inactive)`, `no active (\w+ )?subscription`, `payment is past due`,
		`oauth authentication is currently not allowed`, `oauth_org_not_allowed`, `(account|organi[sz]ation) (has been|is|was) (disabled|deactivated|suspended)`)
	refusalWords = anyOf(`content[ _]?(filter|(management )?policy|moderation)`, `(output|response|prompt|content|request) (was|has been) (filtered|flagged)`,
		`safeguards flagged`, `flagged (as|for|by)\b`, `violat\w+ [^.]{0,30}polic(y|ies)`, `policy[ _]violation`, `(cyber|bio)_policy`, `invalid_prompt`,
		`blocked (due to|by|for) [^.]{0,30}(safety|polic(y|ies)|guardrail|recitation|copyright|prohibited)`, `prohibited_content`)
	tooOldWords = anyOf(`requires a (newer|later) version`, `or (newer|later) is required`, `(older than|below) the minimum version`,
		`version of [^.]{0,40}\([\d.]+\) needs an update`, `version_too_old`)
	// notInPlanWords say that no wait helps. A limit's message can also suggest an upgrade.
	notInPlanWords = anyOf(`requires usage credits`, `with your \w+ plan, upgrade`, `^\W*(error: )?upgrade to plus`, `usage[ _]not[ _]included`)
	passingWords   = anyOf(`overloaded`, `high demand`, `at capacity`, `server[ _]error`, `temporarily`, `service unavailable`, `bad gateway`,
		`(unable to|could not|cannot|failed to) connect`, `connection ?(refused|reset|closed|error|failed)`, `network`, `timed out`,
		`\bE(CONN[A-Z]+|TIMEDOUT|NOTFOUND|AI_AGAIN|PIPE)\b`, `stream (disconnected|closed|error)`, `error sending request`, `fetch failed`, `socket hang up`)
	modelWords = anyOf(`model.{0,100}(not[ _]?found|not exist|not (available|supported))`, `(unknown|invalid|unsupported) (model|provider)`,
		`issue with the selected model`, `requested entity was not found`, `cannot use this model`)
	flagWords = anyOf(`(unknown|unexpected|unrecognized) (option|argument|flag)`)

	// plainFault is a provider's error as a program that has no events passes it on.
	plainFault = anyOf(`(hit|reached) your [^.]{0,40}limit`, `usage limit reached`, `out of (\w+ )?usage`, `^\W*(error: )?not logged in`, `^API Error: \d{3}\b`,
		`your (plan|subscription) has (ended|expired)`)

	statusInText = text.Lazy(`(?i)\b(?:status|error|code|http)\W{0,4}([45]\d\d)\b`)
)

// diagnose classes an error by its HTTP status, if it has one, and its wording.
func diagnose(status int, message string) fault {
	if m := statusInText().FindStringSubmatch(message); status == 0 && m != nil {
		status, _ = strconv.Atoi(m[1]) // three digits
	}
	class := Crash
	switch {
	case status == http.StatusUnauthorized:
		class = LoggedOut
	case tooOldWords().MatchString(message), notInPlanWords().MatchString(message):
		class = Unusable
	case status == http.StatusTooManyRequests, status == http.StatusPaymentRequired:
		class = UsageLimit
	case status == http.StatusRequestEntityTooLarge, overflowWords().MatchString(message):
		class = Overflow
	case status >= 500, status == http.StatusRequestTimeout:
		class = Transient
	case refusalWords().MatchString(message):
		class = Refused
	case limitWords().MatchString(message):
		class = UsageLimit
	case loginWords().MatchString(message):
		class = LoggedOut
	case status == 0 && passingWords().MatchString(message):
		class = Transient
	}
	return fault{class: class, message: message}
}

// diagnosePlain classes the last line of stderr of a program that has no events.
// That may be any tool's output, so only a provider's own phrases count.
func diagnosePlain(line string) fault {
	f := diagnose(0, line)
	if f.class != Refused && f.class != Unusable && !plainFault().MatchString(line) {
		f.class = Crash
	}
	return f
}

// advise says what mends a fault, where that is known. A crash with such a
// cause, before the model has said anything, would only happen again.
func (s *session) advise(f fault) (Class, string) {
	p := s.profile
	atStart := f.class == Crash && s.untouched()
	switch {
	case f.class == LoggedOut:
		return LoggedOut, "To mend it: " + p.login
	case f.class == Unusable && tooOldWords().MatchString(f.message):
		return Unusable, fmt.Sprintf("This %s is too old: %s", p.name, p.install)
	case f.class == Unusable && notInPlanWords().MatchString(f.message):
		return Unusable, fmt.Sprintf("The account's plan does not include this: change the plan, or name another model as %s:MODEL, or another agent", p.name)
	case f.class == Unusable && s.calls.noCommandStarted():
		return Unusable, "To see what it lacks, run `ralph doctor --live`"
	case s.opaque:
	case atStart && modelWords().MatchString(f.message):
		advice := fmt.Sprintf("Unknown model %q: name one that this account can use, as %s:MODEL", cmp.Or(s.spec.Model, s.model, "(the default)"), p.name)
		return Unusable, strings.TrimSuffix(advice+"; "+p.models, "; ")
	case atStart && p.tested != "" && flagWords().MatchString(f.message):
		return Unusable, fmt.Sprintf("Version %s of %s is known to work: %s", p.tested, p.name, p.install)
	}
	return f.class, ""
}
