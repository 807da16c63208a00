package step

import (
	"context"
	"fmt"

	"github.com/ralph/ralph/internal/agent"
	"github.com/ralph/ralph/internal/workspace"
)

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
	call.Dir, call.Checkout = ws.Scratch, m.Repo.Root
	account, err := agent.Probe(ctx, spec, call)
	if err != nil && c.denial(err.Error()) != "" {
		err = fmt.Errorf("%w; %s", err, c.denial(err.Error()))
	}
	return account, err
}
