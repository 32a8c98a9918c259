package cli

import (
	"context"
	"runtime"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/internal/buildinfo"
	"github.com/parley-relay/parley/store"
)

func (a *app) versionCommand() *cobra.Command {
	type build struct {
		Version string `json:"version"`
		Go      string `json:"go"`
		Format  int    `json:"store_format"`
	}
	shown := table[build]{"version,go,store format", func(b build) []string { return []string{b.Version, b.Go, strconv.Itoa(b.Format)} }}
	return local(doc("version", "Show the version", "parley version"), func(context.Context, []string) error {
		return shown.printOne(a, build{buildinfo.Version(), runtime.Version(), store.Format})
	})
}
