// Command parley is the relay and its command-line client.
package main

import (
	"os"

	"github.com/parley-relay/parley/internal/cli"
)

func main() { os.Exit(cli.Main()) }
