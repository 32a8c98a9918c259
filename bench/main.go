// Command bench measures the real parley binary beside its peers, on this machine.
// See docs/performance.md for the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"syscall"
	"time"

	"github.com/parley-relay/parley/internal/testing/testenv"
)

// heapFloor spares the callers and the proxy as much garbage collection as Parley spares itself.
const heapFloor = 256 << 20

type options struct {
	quick, json bool
	only        *regexp.Regexp
	rounds      int
	round, soak time.Duration
}

func main() {
	var o options
	flag.BoolVar(&o.quick, "quick", false, "take shorter rounds, and finish within a minute")
	flag.BoolVar(&o.json, "json", false, "print one JSON object")
	flag.DurationVar(&o.soak, "soak", 10*time.Minute, "the length of the wide mode's soak")
	only := flag.String("only", "", "run only the systems or probes whose names match this `regexp`")
	proxyTo := flag.String("proxy-to", "", "be the reverse proxy in front of this URL (the benchmark starts this itself)")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, `usage: go run . [flags] [MODE]

With no mode it compares round trips with those of Parley's peers.
  doors    compares REST, A2A and MCP
  scale    compares a store of a million calls with one of a thousand
  wide     measures memory, disk, and each feature at a large size
  greedy   measures the heap, and another account's calls, while guests take all they can
  profile  saves the relay's CPU profile`)
		flag.PrintDefaults()
	}
	flag.Parse()
	o.rounds, o.round = 5, 3*time.Second
	if o.quick {
		o.round, o.soak = 350*time.Millisecond, min(o.soak, 10*time.Second)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	ballast := make([]byte, heapFloor)
	var err error
	if flag.NArg() > 1 {
		err = errors.New("flags go before the mode")
	} else if *proxyTo != "" {
		err = runProxy(ctx, *proxyTo)
	} else if o.only, err = regexp.Compile(*only); err == nil {
		err = run(ctx, o, flag.Arg(0))
	}
	runtime.KeepAlive(ballast)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, mode string) (err error) {
	dir, err := os.MkdirTemp("", "parley-bench-")
	if err != nil {
		return err
	}
	l := &lab{dir: dir}
	l.ctx, l.cancel = context.WithCancel(ctx)
	defer func() { err = errors.Join(err, l.close(), os.RemoveAll(dir)) }()
	if l.parley, err = testenv.Build(dir, "cmd/parley"); err != nil {
		return err
	}
	switch mode {
	case "":
		return peers.run(l, o)
	case "doors":
		return doors.run(l, o)
	case "wide":
		return wide(l, o)
	case "greedy":
		return greedy(l, o)
	case "scale":
		return scale(l, o)
	case "profile":
		return profile(l)
	}
	return fmt.Errorf("unknown mode %q", mode)
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
