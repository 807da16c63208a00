package cli

import (
	"github.com/spf13/cobra"
)

// addCommands adds the commands in the groups and the order in which a user meets them.
func (a *app) addCommands(root *cobra.Command) {
	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Get started:", a.demo(), a.init(), a.doctor())
	group("Do work:", a.run(), a.plan(), a.tasks(), a.review(), a.pilot(), a.land())
	group("See a run:", a.status(), a.log(), a.watch(), a.report(), a.serve())
	group("Steer a run:", a.pause(), a.resume(), a.stop(), a.tell(), a.retry(), a.skip(), a.accept())
	group("Receipts:", a.verify(), a.receipts(), a.signer())
	const other = "Other:"
	group(other, a.clean(), a.notify())
	root.SetHelpCommandGroupID(other)
	root.SetCompletionCommandGroupID(other)
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, topic []string) error { // cobra's own exits 0 for an unknown one
		_, _, err := root.Find(topic)
		return err
	}
	root.AddCommand(a.demoAgent(), a.guard())
}
