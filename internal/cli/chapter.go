package cli

import (
	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/internal/server"
)

func (a *app) chapterCommands() []*cobra.Command { return nil }

func chapterFlags(*cobra.Command, *server.ChapterConfig) {}
