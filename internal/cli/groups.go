package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// groups orders the help as a user meets the commands. Those that it leaves out come last.
var groups = []struct{ title, commands string }{
	{"Get started:", "demo init doctor"},
	{"Do work:", "run plan tasks review pilot land"},
	{"See a run:", "status log report watch serve"},
	{"Steer a run:", "pause resume stop tell retry skip accept"},
	{"Receipts:", "verify receipts signer"},
}

func groupCommands(root *cobra.Command) {
	for _, g := range groups {
		root.AddGroup(&cobra.Group{ID: g.title, Title: g.title})
		for _, cmd := range root.Commands() {
			if slices.Contains(strings.Fields(g.commands), cmd.Name()) {
				cmd.GroupID = g.title
			}
		}
	}
}
