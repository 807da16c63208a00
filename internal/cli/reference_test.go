package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/ralph/ralph/internal/config"
)

var update = flag.Bool("update", false, "write the references in docs again")

// marker divides a page's own text from the part that is made from the code.
const marker = "<!-- Generated from the code: go test ./internal/cli -update -->\n"

func TestReferencesAreCurrent(t *testing.T) {
	for path, generated := range map[string]string{
		"../../docs/commands.md": commandReference((&app{}).root()),
		"../../docs/config.md":   "\n" + config.Reference(),
	} {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		own, _, _ := strings.Cut(string(page), marker)
		want := own + marker + generated
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		} else if string(page) != want {
			t.Errorf("%s is stale; run go test ./internal/cli -update", path)
		}
	}
}

func commandReference(parent *cobra.Command) string {
	var b strings.Builder
	for _, cmd := range parent.Commands() {
		if cmd.Hidden || cmd.Name() == "help" {
			continue
		}
		about := cmd.Long
		if about == "" {
			about = cmd.Short + "."
		}
		fmt.Fprintf(&b, "\n## `%s %s`\n\n%s\n", parent.CommandPath(), cmd.Use, about)
		if flags := cmd.Flags().FlagUsages(); flags != "" {
			fmt.Fprintf(&b, "\n```\n%s```\n", flags)
		}
		b.WriteString(commandReference(cmd))
	}
	return b.String()
}
