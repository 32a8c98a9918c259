package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/parley-relay/parley/internal/testing/testenv"
)

type system struct {
	name  string
	start func(*lab) (*contender, error)
}

type ratio struct {
	name, of, to, target string
	figure               func(result) float64
}

// comparison is a set of systems, and the ratios between them that matter.
type comparison struct {
	systems []system
	ratios  []ratio
}

var peers = comparison{systems: []system{
	{"parley-pull", startPull},
	{"parley-pull-http", startRESTPull},
	{"nats", func(l *lab) (*contender, error) { return startNATS(l, "always") }},
	{"nats-default", func(l *lab) (*contender, error) { return startNATS(l, "2m") }},
	{"parley-postgres-pull", startPostgresPull},
	{"river", startRiver},
	{"parley-push", startPush},
	{"proxy", startProxy},
}, ratios: []ratio{
	{"pull_vs_nats", "parley-pull", "nats", "≥ 2.5", rate},
	{"pull_http_vs_nats", "parley-pull-http", "nats", "", rate},
	{"pull_vs_nats_default", "parley-pull", "nats-default", "", rate},
	{"pull_vs_river", "parley-pull", "river", "≥ 5", rate},
	{"pull_latency_vs_nats", "parley-pull", "nats", "≤ 1.4", func(r result) float64 { return r.One.P50 }},
	{"push_vs_proxy", "parley-push", "proxy", "≥ 0.25", rate},
	{"postgres_vs_river", "parley-postgres-pull", "river", "≥ 2", rate},
}}

// result holds the medians of a system's rounds.
type result struct {
	Many sample `json:"64_callers"`
	One  sample `json:"1_caller"`
}

func rate(r result) float64 { return r.Many.PerSecond }

func (set comparison) run(l *lab, o options) error {
	var names []string
	contenders := map[string]*contender{}
	for _, s := range set.systems {
		if !o.only.MatchString(s.name) {
			continue
		}
		progress("starting %s", s.name)
		c, err := s.start(l)
		if errors.Is(err, testenv.ErrNoPostgres) && !o.json { // a program would not notice the gap
			progress("skipped: %v", err)
			continue
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		names, contenders[s.name] = append(names, s.name), c
	}
	results, err := interleave(l, names, contenders, o.rounds, o.round)
	if err != nil {
		return err
	}
	return set.report(o, names, results)
}

// interleave takes turns between contenders, so that a slow minute on the machine costs all
// alike. Every other round runs backwards, so that none always follows the same one.
func interleave(l *lab, names []string, contenders map[string]*contender, rounds int, length time.Duration) (map[string]result, error) {
	many, one, order := map[string][]sample{}, map[string][]sample{}, slices.Clone(names)
	for round := range rounds {
		progress("round %d of %d", round+1, rounds)
		for _, name := range order {
			syscall.Sync() // or what one left unsynced would be written in the next one's time
			r, err := contenders[name].round(l.ctx, length)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			many[name], one[name] = append(many[name], r.Many), append(one[name], r.One)
		}
		slices.Reverse(order)
	}
	results := map[string]result{}
	for _, name := range names {
		results[name] = result{medianOf(many[name]), medianOf(one[name])}
	}
	return results, nil
}

// rateAgainst returns one contender's rate as a share of another's.
func rateAgainst(l *lab, of, to *contender, rounds int, length time.Duration) (float64, error) {
	results, err := interleave(l, []string{"of", "to"}, map[string]*contender{"of": of, "to": to}, rounds, length)
	return rate(results["of"]) / rate(results["to"]), err
}

func (set comparison) report(o options, names []string, results map[string]result) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	var table strings.Builder
	table.WriteString("SYSTEM\t64 CALLERS: PER SECOND\tP50 MS\tP99 MS\t1 CALLER: P50 MS\tP99 MS\n")
	for _, name := range names {
		r := results[name]
		fmt.Fprintf(&table, "%s\t%.0f\t%.2f\t%.2f\t%.2f\t%.2f\n", name, r.Many.PerSecond, r.Many.P50, r.Many.P99, r.One.P50, r.One.P99)
	}
	table.WriteString("\nRATIO\tMEASURED\tTARGET\n")
	measured := map[string]float64{}
	for _, ratio := range set.ratios {
		if of, to := ratio.figure(results[ratio.of]), ratio.figure(results[ratio.to]); of > 0 && to > 0 {
			measured[ratio.name] = of / to
			fmt.Fprintf(&table, "%s\t%.2f\t%s\n", ratio.name, of/to, ratio.target)
		}
	}
	if o.json {
		return json.NewEncoder(os.Stdout).Encode(map[string]any{"systems": results, "ratios": measured})
	}
	fmt.Fprint(w, &table)
	return w.Flush()
}
