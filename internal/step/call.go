package step

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/ralph/ralph/internal/agent"
	"github.com/ralph/ralph/internal/loop"
	"github.com/ralph/ralph/internal/sandbox"
	"github.com/ralph/ralph/internal/text"
	"github.com/ralph/ralph/internal/workspace"
)

// RoleVariable is set for every agent that ralph starts.
const RoleVariable = "RALPH_ROLE"

// agentCell confines a workspace for an agent, and returns the parts of a call that follow from that.
func (m *Machine) agentCell(ws *workspace.Workspace, spec agent.Spec, role agent.Role) (*cell, agent.Call, error) {
	own := agent.FootprintOf(spec, m.Env)
	own.Readable = append(slices.Clip(own.Readable), m.Self)
	for _, arg := range spec.Command {
		if _, err := os.Stat(arg); err == nil && filepath.IsAbs(arg) {
			own.Readable = append(own.Readable, arg)
		}
	}
	c, err := m.cell(ws, own)
	if err != nil {
		return nil, agent.Call{}, err
	}
	// A custom program may need scratch files to review. If it edits the code, it has no verdict.
	if role == agent.Reviewer && (len(spec.Command) == 0 || spec.ACP) {
		c.policy.Pinned = append(c.policy.Pinned, ws.Dir)
		c.policy.Writable = slices.DeleteFunc(c.policy.Writable, func(path string) bool { return path == ws.Dir })
		c.policy.Readable = append(c.policy.Readable, ws.Dir)
	}
	return c, agent.Call{
		Role: role, Dir: ws.Dir, Scratch: ws.Scratch, Readable: []string{ws.Scratch}, Writable: []string{ws.Temp},
		Env: append(slices.Clip(c.env), RoleVariable+"="+string(role)), Confined: m.confined(), Exec: c.exec,
	}, nil
}

// Probe finds out, inside the sandbox and at no cost, whether an agent can start and who would pay.
func (m *Machine) Probe(ctx context.Context, spec agent.Spec, role agent.Role) (agent.Account, error) {
	ws, err := m.Pool.Acquire(workspace.Review)
	if err != nil {
		return agent.Account{}, err
	}
	defer ws.Release()
	c, call, err := m.agentCell(ws, spec, role)
	if err != nil {
		return agent.Account{}, err
	}
	call.Dir = ws.Scratch
	account, err := agent.Probe(ctx, spec, call)
	if err != nil && c.denial(err.Error()) != "" {
		err = fmt.Errorf("%w; %s", err, c.denial(err.Error()))
	}
	return account, err
}

// reply is what came of one session.
type reply struct {
	Call    loop.Call      `json:"call"`
	Message string         `json:"message,omitempty"`
	Denied  []string       `json:"denied,omitempty"`
	Log     string         `json:"log,omitempty"`
	Graph   agent.GraphUse `json:"graph,omitzero"`
	Alarm   string         `json:"alarm,omitempty"`
}

// call runs one session. When the context ends, it returns that error with the reply so far.
func (j *job) call(ctx context.Context, c *cell, s loop.Session, call agent.Call, part string) (reply, error) {
	call.Session, call.Idle = s.Limit, time.Duration(j.config.Limits.Idle)
	call.Env = append(call.Env, "RALPH_TASK="+j.Task, "RALPH_ATTEMPT="+strconv.Itoa(max(1, j.Attempt)))
	if j.Activity != nil {
		call.Activity = func(a agent.Activity) {
			a.Text = j.Secrets.Hide(a.Text)
			j.Activity(j.Began, a)
		}
	}
	if _, err := j.logged(part+" prompt", func(l *log) error {
		_, err := l.Write([]byte(call.Prompt))
		return err
	}); err != nil {
		return reply{}, err
	}
	pinned := agent.FootprintOf(s.Agent, j.Env).Pinned
	before, err := sandbox.Fingerprint(pinned)
	if err != nil {
		return reply{}, err
	}

	var res agent.Result
	began := time.Now()
	name, err := j.logged(part, func(l *log) (err error) {
		call.Log = l
		res, err = agent.Run(ctx, s.Agent, call)
		return err
	})
	r := reply{Message: j.Secrets.Hide(res.Message), Denied: res.Denied, Graph: res.Graph, Log: name, Call: loop.Call{
		Agent: s.Agent.String(), FallbackFor: s.FallbackFor, Model: res.Model, Class: res.Class, Detail: j.Secrets.Hide(res.Detail),
		ResetAt: res.ResetAt, Usage: res.Usage, Took: text.Duration(time.Since(began).Round(time.Millisecond)),
	}}
	for _, uses := range res.Tools {
		r.Call.ToolUses += uses
	}
	if ctx.Err() != nil && res.Class != agent.Answered {
		r.Call.Class, r.Call.Detail = loop.Interrupted, ""
	}
	if hint := c.denial(r.Call.Detail); hint != "" {
		r.Call.Detail += "; " + hint
	}
	if after, unreadable := sandbox.Fingerprint(pinned); unreadable != nil || len(before.Changed(after)) > 0 {
		r.Alarm = fmt.Sprintf("during the session %s changed, which instructs %s in all your work; make sure that it is yours",
			text.List(before.Changed(after), 5), s.Agent.Name)
	}
	return r, err
}
