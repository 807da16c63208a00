// Command ralph runs coding agents in a loop until the work is verified.
package main

import (
	"os"

	"github.com/ralph/ralph/internal/cli"
)

func main() { os.Exit(cli.Main()) }
