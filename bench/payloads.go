package main

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"

	"github.com/dustin/go-humanize"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

// payloadSizes times one caller's round trip through each interface, at each size.
func payloadSizes(l *lab, _ options, r *relay) (figures []figure, err error) {
	const pulled, pushed = 0, 1
	if err := r.pushTarget(l, pushed, startGateway(l)); err != nil {
		return nil, err
	}
	worker := *r
	worker.targets = r.targets[:1]
	_, err = worker.peakDuring(l.ctx, func() error {
		for _, way := range []struct {
			name   string
			trip   roundTrip
			target int
		}{
			{"REST", r.roundTrip, pulled}, {"a socket", r.overSockets(l).roundTrip, pulled}, {"A2A", r.a2aTrip, pulled},
			{"MCP", r.mcpTrip, pulled}, {"the CLI", r.cliTrip(l), pulled}, {"REST, to a gateway", r.roundTrip, pushed},
		} {
			for _, size := range []int{100, 100_000, 1_000_000, 10_000_000} {
				ms, err := medianTime(max(9, min(50, 2e7/size)), func() error { return checked(l.ctx, way.trip, way.target, size) })
				if err != nil {
					return fmt.Errorf("%s: %w", way.name, err)
				}
				figures = append(figures, figure{Name: fmt.Sprintf("ms for %s each way by %s", humanize.Bytes(uint64(size)), way.name), Value: ms})
			}
		}
		return nil
	})
	return figures, err
}

func (r *relay) cliTrip(l *lab) roundTrip {
	return func(ctx context.Context, target int, input []byte) ([]byte, error) {
		caller, req := r.request(target, input)
		cmd := exec.CommandContext(ctx, l.parley, "invoke", req.Agent, req.Capability, "@-", "--wait")
		cmd.Env, cmd.Stdin = []string{"PARLEY_URL=" + r.URL, "PARLEY_API_KEY=" + caller.key}, bytes.NewReader(input)
		var call api.Invocation
		printed, err := cmd.Output()
		if err == nil {
			err = wire.Unmarshal(printed, &call)
		}
		if err != nil {
			return nil, err
		}
		return wire.Compact(call.Output)
	}
}
