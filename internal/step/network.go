package step

import "github.com/ralph/ralph/internal/config"

// NetworkClosed reports whether confined code reaches only the hosts and ports that it is allowed.
func (m *Machine) NetworkClosed() bool {
	return m.Sandbox.ClosesNetwork() && m.Start.Config.Sandbox.Network != config.NetworkOpen
}
