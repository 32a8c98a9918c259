package cli

import "github.com/spf13/cobra"

func (a *app) passwordCommands() []*cobra.Command { return nil }
