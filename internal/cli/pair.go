package cli

import "github.com/spf13/cobra"

func (a *app) connectionCommands() []*cobra.Command { return nil }
