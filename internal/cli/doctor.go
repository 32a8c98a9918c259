package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	"github.com/parley-relay/parley/internal/buildinfo"
	"github.com/parley-relay/parley/internal/cli/kit"
	"github.com/parley-relay/parley/store"
)

func doctorCommand(a *kit.App) *cobra.Command {
	return a.Action(kit.Doc("doctor [AGENT]", "Check the relay, your login and an agent of yours, and say what to fix", "parley doctor", "parley doctor kitchen/recipes").
		More("For a push agent, the relay reads its card and asks its gateway for a task that does not exist,\n"+
			"with credentials and without. No capability runs. The exit code is 1 if a check fails."),
		func(ctx context.Context, c *client.Client, args []string) error {
			findings := diagnose(ctx, c, args[0])
			if err := printFindings(a, findings); err != nil {
				return err
			}
			if i := slices.IndexFunc(findings, func(f api.Finding) bool { return f.Status == api.CheckFailed }); i >= 0 {
				return fmt.Errorf("the %s check failed", findings[i].Check)
			}
			return nil
		})
}

// diagnose stops at the first failure, since each check needs those before it.
func diagnose(ctx context.Context, c *client.Client, agent string) (findings []api.Finding) {
	passed := func(check string, err error, fix, detail string) bool {
		finding := api.Finding{Check: check, Status: api.CheckOK, Detail: detail}
		if err != nil {
			finding.Status, finding.Detail, finding.Fix = api.CheckFailed, err.Error(), fix
		}
		if refusal, ok := errors.AsType[*api.Error](err); ok && fix == "" {
			finding.Detail, finding.Fix = refusal.Message, refusal.Hint
		}
		findings = append(findings, finding)
		return err == nil
	}
	brief, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if !passed("relay", c.Ready(brief), "check --url or PARLEY_URL, that `parley serve` is running, and its log", c.URL()+" is ready") {
		return findings
	}
	me, err := c.Me(brief)
	who := me.User.Email
	if me.Agent != nil {
		who = "the agent " + me.Agent.Ref()
	}
	if !passed("login", err, "", "signed in as "+who) || agent == "" {
		return findings
	}
	more, err := c.Diagnose(ctx, agent)
	if err != nil {
		passed("agent", err, "", "")
	}
	return append(findings, more...)
}

// printFindings makes no table, which would cut a fix short.
func printFindings(a *kit.App, findings []api.Finding) error {
	if a.WantsJSON() {
		return kit.PrintJSON(findings)
	}
	for _, f := range findings {
		fmt.Println(kit.Printable(fmt.Sprintf("%-8s %-15s %s", f.Status, f.Check, f.Detail)))
		if f.Fix != "" {
			fmt.Println(kit.Printable(fmt.Sprintf("%-24s fix: %s", "", f.Fix)))
		}
	}
	return nil
}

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
