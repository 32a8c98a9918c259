package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"text/tabwriter"

	"github.com/parley-relay/parley/api"
)

// figure is one measurement of the wide or the scale mode.
type figure struct {
	Name   string  `json:"name"`
	Value  float64 `json:"value"`
	Target string  `json:"target,omitempty"`
}

// Each trial gets a relay of its own, with 64 callers and 1,000 targets.
var trials = []struct {
	name string
	run  func(*lab, options, *relay) ([]figure, error)
}{
	{"idle", idlePolls},
	{"disk", diskUse},
	{"payloads", payloadSizes},
	{"flood", flood},
	{"sealing", sealing},
	{"stall", stalledGateway},
	{"stream", streamEvents},
	{"grants", manyGrants},
	{"agents", manyAgents},
	{"chapter", chapterFanOut},
	{"cli", cliStart},
	{"soak", soak},
}

// wide measures each feature at its usual size and far beyond.
func wide(l *lab, o options) error {
	var all []figure
	for _, trial := range trials {
		if !o.only.MatchString(trial.name) {
			continue
		}
		progress("trial %s", trial.name)
		dir := filepath.Join(l.dir, trial.name)
		r, err := startRelay(l, api.AgentEdit{}, "--data", dir)
		if err != nil {
			return err
		}
		r.dir = dir
		figures, err := trial.run(l, o, r)
		if err = errors.Join(err, r.Stop(syscall.SIGTERM), os.RemoveAll(dir)); err != nil {
			return errors.Join(fmt.Errorf("%s: %w", trial.name, err), printFigures(o, all))
		}
		all = append(all, figures...)
	}
	return printFigures(o, all)
}

func printFigures(o options, all []figure) error {
	if o.json {
		return json.NewEncoder(os.Stdout).Encode(map[string]any{"figures": all})
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "FIGURE\tMEASURED\tTARGET")
	for _, f := range all {
		fmt.Fprintf(w, "%s\t%.2f\t%s\n", f.Name, f.Value, f.Target)
	}
	return w.Flush()
}

// size returns a trial's size, or in a quick run a tenth of it.
func (o options) size(full int) int {
	if o.quick {
		return full / 10
	}
	return full
}
