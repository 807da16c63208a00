package config

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/ralph/ralph/internal/proc"
)

// WebhookVariable holds the webhook's URL, for those who keep it out of files.
const WebhookVariable = "RALPH_NOTIFY_WEBHOOK"

// The values of notify.format.
const (
	NotifySlack   = "slack"
	NotifyDiscord = "discord"
	NotifyNtfy    = "ntfy"
	NotifyJSON    = "json"
)

// The values of notify.on.
const (
	OnStop  = "stop"
	OnBlock = "block"
	OnWait  = "wait"
)

// Notify is the [notify] table. Its webhook is a secret, so it is in no JSON and no error.
type Notify struct {
	Webhook string   `toml:"webhook" json:"-" doc:"A URL to post notifications to. It is a secret: keep it in your own config file or in RALPH_NOTIFY_WEBHOOK."`
	Format  string   `toml:"format" json:"-" doc:"What the webhook takes: slack, discord, ntfy or json. Default: told from its host, else json."`
	Command string   `toml:"command" json:"-" doc:"A command that sh runs for each notification, outside the sandbox. The text is in RALPH_TITLE and RALPH_MESSAGE, and as JSON on stdin."`
	On      []string `toml:"on" json:"-" doc:"When to notify: any of stop, block and wait. Default: all three."`
}

// Resolve returns the table with the environment's webhook and with every default.
func (n Notify) Resolve(env []string) (Notify, error) {
	given := strings.TrimSpace(proc.Getenv(env, WebhookVariable))
	n.Webhook = cmp.Or(given, strings.TrimSpace(n.Webhook))
	if n.On == nil {
		n.On = []string{OnStop, OnBlock, OnWait}
	}
	problems := []error{oneOf("notify.format", n.Format, NotifySlack, NotifyDiscord, NotifyNtfy, NotifyJSON)}
	for _, event := range n.On {
		problems = append(problems, oneOf("notify.on", event, OnStop, OnBlock, OnWait))
	}
	switch u, err := url.Parse(n.Webhook); {
	case n.Webhook == "":
	case err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != "":
		n.Format = cmp.Or(n.Format, formatAt(strings.ToLower(u.Hostname())))
	case given != "":
		problems = append(problems, errors.New(WebhookVariable+notWebhook))
	default:
		problems = append(problems, errors.New("notify.webhook"+notWebhook))
	}
	return n, errors.Join(problems...)
}

const notWebhook = " is not a URL; write it in full, starting with https://"

func formatAt(host string) string {
	under := func(domain string) bool { return strings.HasSuffix("."+host, "."+domain) }
	switch {
	case under("slack.com"), under("slack-gov.com"):
		return NotifySlack
	case under("discord.com"), under("discordapp.com"):
		return NotifyDiscord
	case strings.HasPrefix(host, "ntfy."):
		return NotifyNtfy
	}
	return NotifyJSON
}

func (c *Config) resolveNotify(s Settings, f Facts) (err error) {
	c.Notify, err = s.Notify.Resolve(f.Env)
	return err
}
