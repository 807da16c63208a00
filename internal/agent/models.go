package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/ralph/ralph/internal/proc"
	"github.com/ralph/ralph/internal/text"
)

// A cataloguer is an adapter whose CLI can name models at no cost.
type cataloguer interface {
	// catalogue is empty when the CLI has nothing to say about the model asked
	// for, as with a custom provider.
	catalogue(ctx context.Context, p prober) catalogue
}

type catalogue struct {
	names    []string
	complete bool // no other name can work
}

// checkModel refuses a model that cannot work, and doubts one that the CLI
// does not list, since it may be newer than the list.
func (p prober) checkModel(ctx context.Context, a adapter) (doubt string, err error) {
	c, ok := a.(cataloguer)
	if !ok || p.spec.Model == "" || p.version == "" {
		return "", nil
	}
	known := c.catalogue(ctx, p)
	if len(known.names) == 0 || slices.Contains(known.names, p.spec.Model) {
		return "", ctx.Err()
	}
	slices.SortStableFunc(known.names, func(a, b string) int { return distance(a, p.spec.Model) - distance(b, p.spec.Model) })
	names := text.Line(text.List(known.names, 8), maxDetail)
	if known.complete {
		return "", fmt.Errorf("%s has no model %q: it knows %s; %s", p.spec.Name, p.spec.Model, names, p.profile.models)
	}
	return fmt.Sprintf("%s does not list the model %q, so its first session may stop the run; it lists %s", p.spec.Name, p.spec.Model, names), nil
}

func distance(a, b string) int {
	return levenshtein.ComputeDistance(strings.ToLower(text.Cut(a, maxLine)), strings.ToLower(text.Cut(b, maxLine)))
}

// list returns what pattern's group matches in the output of a command, if that succeeds.
func (p prober) list(ctx context.Context, pattern text.Pattern, args ...string) (names []string) {
	output, exit, err := p.ask(ctx, args...)
	if err != nil || exit != (proc.Result{}) {
		return nil
	}
	for _, m := range pattern().FindAllStringSubmatch(output, -1) {
		names = append(names, m[1])
	}
	return names
}

// projectMentions reports whether any of the checkout's files, named with spaces between, matches.
func (p prober) projectMentions(names string, pattern text.Pattern) bool {
	return slices.ContainsFunc(absolute(below(p.Checkout, names)), func(path string) bool { return pattern().Match(readSmall(path)) })
}

var claudeProvider = text.Lazy(`ANTHROPIC_(\w+_)?BASE_URL|ANTHROPIC_CUSTOM_MODEL|CLAUDE_CODE_USE_|modelOverrides`)

// Anthropic's own names all start with "claude-", so any other must be an alias.
func (claude) catalogue(_ context.Context, p prober) catalogue {
	aliases := []string{"opus", "sonnet", "haiku", "fable", "best", "opusplan", "default"}
	model, _, _ := strings.Cut(strings.ToLower(p.spec.Model), "[") // as in opus[1m]
	if strings.HasPrefix(model, "claude-") || slices.Contains(aliases, model) {
		return catalogue{}
	}
	chooses := func(entry string) bool { return claudeProvider().MatchString(entry) && !strings.HasSuffix(entry, "=") }
	custom := slices.ContainsFunc(p.Env, chooses) || claudeProvider().Match(readSmall(claudeDir(p.Env)+"/settings.json")) ||
		p.projectMentions(".claude/settings.json .claude/settings.local.json", claudeProvider) ||
		exists("/etc/claude-code") || exists("/Library/Application Support/ClaudeCode")
	if custom && !slices.ContainsFunc(aliases, func(alias string) bool { return distance(alias, model) <= 2 }) {
		return catalogue{}
	}
	return catalogue{names: aliases, complete: !custom && !older(p.profile.tested, p.version)}
}

func (codex) catalogue(ctx context.Context, p prober) (c catalogue) {
	if provider := readCodexConfig(p.Env).Provider; provider != "" && provider != "openai" || p.getenv("OPENAI_BASE_URL") != "" {
		return c
	}
	output, _, _ := p.ask(ctx, "debug", "models") // a CLI without the command lists none
	var listed struct {
		Models []struct{ Slug, Visibility string }
	}
	_ = json.NewDecoder(strings.NewReader(output[max(0, strings.Index(output, "{")):])).Decode(&listed)
	for _, m := range listed.Models {
		if m.Visibility != "hide" || m.Slug == p.spec.Model {
			c.names = append(c.names, m.Slug)
		}
	}
	return c
}

var (
	copilotModels = text.Lazy("(?m)^ *`model`:.*((?:\n +- \".*\")+)")
	quoted        = text.Lazy(`"(.*)"`)
)

func (copilot) catalogue(ctx context.Context, p prober) (c catalogue) {
	if p.getenv("COPILOT_PROVIDER_BASE_URL") != "" || p.spec.Model == "auto" {
		return c
	}
	for _, m := range quoted().FindAllStringSubmatch(strings.Join(p.list(ctx, copilotModels, "help", "config"), "\n"), -1) {
		c.names = append(c.names, m[1])
	}
	return c
}

var geminiModel = text.Lazy(`(?m)^([\w.-]+) \(.*\)$`)

func (gemini) catalogue(ctx context.Context, p prober) catalogue {
	// An older one takes the command for a prompt, which would cost.
	if p.old() || p.getenv("GOOGLE_GEMINI_BASE_URL") != "" ||
		slices.Contains([]string{"pro", "flash", "flash-lite"}, p.spec.Model) {
		return catalogue{}
	}
	return catalogue{names: p.list(ctx, geminiModel, "models", "list")}
}

var (
	opencodeModel    = text.Lazy(`(?m)^([^\s/]+/\S+)$`)
	opencodeProvider = text.Lazy(`"(provider|plugin)s?"`)
)

// opencode uses only the models that it lists, which are those of the
// providers that it has a login for. Its list of them all is a cache, though,
// which may lack a new model until it is next fetched.
func (opencode) catalogue(ctx context.Context, p prober) catalogue {
	if p.projectMentions("opencode.json opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc", opencodeProvider) {
		return catalogue{}
	}
	names := p.list(ctx, opencodeModel, "models")
	provider, _, _ := strings.Cut(p.spec.Model, "/")
	usable := slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, provider+"/") })
	return catalogue{names: names, complete: !usable || p.getenv("OPENCODE_DISABLE_MODELS_FETCH") != ""}
}
