package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"

	"github.com/coder/acp-go-sdk"

	"github.com/ralph/ralph/internal/proc"
	"github.com/ralph/ralph/internal/text"
)

// acpAgent is a program that speaks the Agent Client Protocol on stdin and stdout.
type acpAgent struct{ command }

func (a acpAgent) profile() profile {
	p := a.command.profile()
	p.reviewsCopy = true // which also takes the writes of an agent that never asks for permission
	return p
}

func (a acpAgent) launch(s *session) (launch, error) {
	l, err := a.command.launch(s)
	c := &acpClient{session: s, kinds: map[string]acp.ToolKind{}}
	l.event, l.exec = c.route, c.exec
	return l, err
}

// acpClient is ralph's side of one conversation. It offers no files and no
// terminal, so the agent uses its own, inside the sandbox.
type acpClient struct {
	mu sync.Mutex // the session hears from the stream, the conversation and the agent's requests
	*session

	incoming *io.PipeWriter
	kinds    map[string]acp.ToolKind // of the tool calls under way
	refused  bool                    // it answered a request with an error
	notice   string                  // its latest piece of a message, if that is an error of the CLI's own
}

func (c *acpClient) exec(ctx context.Context, cmd proc.Cmd) (proc.Result, error) {
	stdin, outgoing := io.Pipe()
	replies, incoming := io.Pipe()
	cmd.Stdin, c.incoming = stdin, incoming
	conn := acp.NewConnection(c.handle, outgoing, replies)
	conn.SetLogger(slog.New(slog.DiscardHandler))

	var talking sync.WaitGroup
	talking.Go(func() {
		response, err := c.converse(ctx, conn)
		c.finish(response, err)
		_ = outgoing.Close() // which tells the agent to exit
		<-conn.Done()
		_ = replies.Close()
	})
	exit, err := c.Exec(ctx, cmd)
	_, _ = stdin.Close(), incoming.Close()
	talking.Wait()
	return exit, err
}

func (c *acpClient) converse(ctx context.Context, conn *acp.Connection) (none acp.PromptResponse, err error) {
	hello := acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber}
	if err := conn.SendRequestNoResult(ctx, acp.AgentMethodInitialize, hello); err != nil {
		return none, err
	}
	opened, err := acp.SendRequest[acp.NewSessionResponse](conn, ctx, acp.AgentMethodSessionNew,
		acp.NewSessionRequest{Cwd: c.Dir, McpServers: []acp.McpServer{}})
	if err == nil {
		err = choose(ctx, conn, opened, acp.SessionConfigOptionCategoryModel, c.spec.Model)
	}
	if err == nil {
		err = choose(ctx, conn, opened, acp.SessionConfigOptionCategoryThoughtLevel, c.spec.Effort)
	}
	if err != nil {
		return none, err
	}
	return acp.SendRequest[acp.PromptResponse](conn, ctx, acp.AgentMethodSessionPrompt,
		acp.PromptRequest{SessionId: opened.SessionId, Prompt: []acp.ContentBlock{acp.TextBlock(c.Prompt)}})
}

// choose sets a session's option. A model that cannot be set is an error, since a receipt will name it.
func choose(ctx context.Context, conn *acp.Connection, opened acp.NewSessionResponse, category acp.SessionConfigOptionCategory, value string) error {
	if value == "" {
		return nil
	}
	for _, option := range opened.ConfigOptions {
		if o := option.Select; o != nil && o.Category != nil && *o.Category == category {
			return conn.SendRequestNoResult(ctx, acp.AgentMethodSessionSetConfigOption, acp.SetSessionConfigOptionRequest{
				ValueId: &acp.SetSessionConfigOptionValueId{SessionId: opened.SessionId, ConfigId: o.Id, Value: acp.SessionConfigValueId(value)},
			})
		}
	}
	return fmt.Errorf("%w of %s over ACP: pass %q in its command instead", errNoChoice, category, value)
}

var errNoChoice = errors.New("offers no choice")

const acpAuthRequired = -32000

func (c *acpClient) finish(response acp.PromptResponse, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if u := response.Usage; u != nil {
		c.usage.InputTokens, c.usage.OutputTokens = max(u.InputTokens, u.TotalTokens-u.OutputTokens), u.OutputTokens
	}
	refusal, _ := errors.AsType[*acp.RequestError](err)
	switch {
	case err == nil && c.notice != "":
		c.fail(diagnose(0, c.notice))
	case err == nil && response.StopReason == acp.StopReasonEndTurn:
		c.succeed()
	case err == nil && response.StopReason == acp.StopReasonRefusal:
		c.fail(fault{class: Refused, message: "the model refused to go on"})
	case err == nil:
		c.fail(fault{class: Crash, message: "stopped early: " + string(response.StopReason)})
	case errors.Is(err, errNoChoice):
		c.fail(fault{class: Unusable, message: err.Error()})
	case refusal == nil || !c.refused: // the process ended or was ended, which tells more
	case refusal.Code == acpAuthRequired:
		c.fail(fault{class: LoggedOut, message: refusal.Message})
	default:
		c.fail(diagnose(0, fmt.Sprintf("%s (code %d) %s", refusal.Message, refusal.Code, refusal.Data)))
	}
}

// copilotNotice is how Copilot reports an error: as one piece of a message,
// before an ordinary end. The model's own words come in smaller pieces.
var copilotNotice = text.Lazy(`^Error: .{20}`)

type acpMessage struct {
	Method string
	Error  *struct{}
	Params struct {
		Update struct {
			SessionUpdate, ToolCallID, Title, Status string

			Kind    acp.ToolKind
			Content struct{ Text string }
			Cost    acp.Cost
		}
	}
}

// route takes updates at once, so that a flood of them is never queued, and
// hands the rest to the connection.
func (c *acpClient) route(line []byte) {
	decoded(func(m acpMessage) {
		c.note(m)
		if m.Method != acp.ClientMethodSessionUpdate {
			_, _ = c.incoming.Write(append(slices.Clip(line), '\n')) // fails once the conversation is over
		}
	})(line)
}

func (c *acpClient) note(m acpMessage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refused = c.refused || m.Error != nil
	switch u := m.Params.Update; u.SessionUpdate {
	case "agent_message_chunk":
		c.hear(u.Content.Text)
		if c.notice = ""; filepath.Base(c.spec.Command[0]) == "copilot" && copilotNotice().MatchString(u.Content.Text) {
			c.notice = u.Content.Text
		}
	case "usage_update":
		if u.Cost.Currency == "USD" && u.Cost.Amount > 0 {
			c.usage.CostUSD = &u.Cost.Amount
		}
	case "tool_call", "tool_call_update":
		if c.notice = ""; u.SessionUpdate == "tool_call" {
			c.use(string(cmp.Or(u.Kind, acp.ToolKindOther)), u.Title)
		}
		kind := cmp.Or(u.Kind, c.kinds[u.ToolCallID])
		delete(c.kinds, u.ToolCallID)
		if u.Status != "completed" && u.Status != "failed" && len(c.kinds) < maxNames && len(u.ToolCallID)+len(kind) < maxSaying {
			c.kinds[u.ToolCallID] = kind
		}
	}
}

// handle answers requests for permission: a worker may do anything, and others may only read.
func (c *acpClient) handle(_ context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	var request struct {
		Options  []acp.PermissionOption
		ToolCall struct {
			ToolCallID, Title string
			Kind              acp.ToolKind
		}
	}
	if method != acp.ClientMethodSessionRequestPermission || json.Unmarshal(params, &request) != nil {
		return nil, acp.NewMethodNotFound(method)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	kind, want := cmp.Or(request.ToolCall.Kind, c.kinds[request.ToolCall.ToolCallID]), acp.PermissionOptionKindAllowOnce
	if !c.works() && kind != acp.ToolKindRead && kind != acp.ToolKindSearch {
		want = acp.PermissionOptionKindRejectOnce
		c.deny(string(kind), request.ToolCall.Title)
	}
	for _, option := range request.Options {
		if option.Kind == want { // never "always", which an agent would save in the user's settings
			return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeSelected(option.OptionId)}, nil
		}
	}
	return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeCancelled()}, nil
}
