package cli

import (
	"context"
	"runtime"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/internal/buildinfo"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/store"
)

func versionCommand(a *kit.App) *cobra.Command {
	type build struct {
		Version string `json:"version"`
		Go      string `json:"go"`
		Format  int    `json:"store_format"`
	}
	shown := kit.NewTable("version,go,store format", func(b build) []string { return []string{b.Version, b.Go, strconv.Itoa(b.Format)} })
	return kit.Local(kit.Doc("version", "Show the version", "parley version"), func(context.Context, []string) error {
		return shown.PrintOne(a, build{buildinfo.Version(), runtime.Version(), store.Format})
	})
}
