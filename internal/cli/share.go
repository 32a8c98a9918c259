package cli

import "github.com/spf13/cobra"

func (a *app) sharingCommands() []*cobra.Command { return nil }
