package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/parley-relay/parley/api"
)

const megabyte = 1e6

// resident returns the relay's memory in bytes, mapped files aside. It needs Linux.
func (r *relay) resident() float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.Pid)) // elsewhere the figures show as 0
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	var kibibytes float64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024
}

// peakDuring runs fn with the targets' workers running, and returns the most memory that the relay held.
func (r *relay) peakDuring(ctx context.Context, fn func() error) (peak float64, err error) {
	ctx, stop := context.WithCancel(ctx)
	var background errgroup.Group
	background.Go(func() error { return r.work(ctx) })
	background.Go(func() error {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			peak = max(peak, r.resident())
		}
		return nil
	})
	err = fn()
	stop()
	err = errors.Join(err, background.Wait())
	time.Sleep(settleTime)
	return peak, err
}

func idlePolls(l *lab, o options, r *relay) ([]figure, error) {
	// A new process has no garbage from the set-up, whose room the polls could take unseen.
	if err := errors.Join(r.Stop(syscall.SIGTERM), r.serve(l)); err != nil {
		return nil, err
	}
	conns, before := make([]net.Conn, o.size(10_000)), r.resident()
	for i := range conns {
		conn, err := net.Dial("tcp", strings.TrimPrefix(r.URL, "http://"))
		if err != nil {
			return nil, err
		}
		defer conn.Close() //nolint:errcheck // nothing is read from it
		fmt.Fprintf(conn, "GET /v1/inbox?wait=25 HTTP/1.1\r\nHost: relay\r\nAuthorization: Bearer %s\r\n\r\n", r.targets[i%agents].key)
		conns[i] = conn
	}
	time.Sleep(8 * time.Second) // so that each has looked again twice
	each := (r.resident() - before) / 1e3 / float64(len(conns))
	for _, conn := range []net.Conn{conns[0], conns[len(conns)-1]} {
		_ = conn.SetReadDeadline(time.Now().Add(settleTime)) // if this fails, so does the read
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, errors.New("a poll was not left waiting")
		}
	}
	return []figure{{fmt.Sprintf("KB for each of %d idle long polls", len(conns)), each, "≤ 25"}}, nil
}

func (r *relay) onDisk() (size float64, err error) {
	err = filepath.WalkDir(r.dir, func(_ string, entry fs.DirEntry, _ error) error {
		info, err := entry.Info()
		if err == nil {
			size += float64(info.Sys().(*syscall.Stat_t).Blocks * 512)
		}
		return err
	})
	return size, err
}

func diskUse(l *lab, o options, r *relay) ([]figure, error) {
	calls, r := o.size(100_000), r.overSockets(l)
	before, err := r.onDisk()
	if err == nil {
		_, err = r.peakDuring(l.ctx, func() error {
			return inParallel(calls, func(i int) error { return checked(l.ctx, r.keyedTrip, i, payloadSize) })
		})
	}
	after, statErr := r.onDisk()
	return []figure{{"disk bytes for each payload byte", (after - before) / float64(2*payloadSize*calls), "≤ 2"}}, errors.Join(err, statErr)
}

func flood(l *lab, o options, r *relay) ([]figure, error) {
	// The relay limits what one user has in flight, so it takes several to fill it.
	for i := range 8 {
		if err := r.newOwners(l, fmt.Sprint("flood", i)); err != nil {
			return nil, err
		}
		if err := inParallel(callers/8, func(n int) error {
			if err := r.newCaller(l, 8*n+i); err != nil {
				return err
			}
			return r.newTarget(l, 8*n+i, "target", api.AgentEdit{})
		}); err != nil {
			return nil, err
		}
	}
	senders := o.size(200)
	r.targets = r.targets[:callers]
	peak, err := r.peakDuring(l.ctx, func() error {
		var calls errgroup.Group
		for i := range senders {
			calls.Go(func() error { return checked(l.ctx, r.keyedTrip, i, 10*megabyte) })
		}
		return calls.Wait()
	})
	return []figure{{fmt.Sprintf("peak MB with %d callers of 10 MB at once", senders), peak / megabyte, "< 1000"}}, err
}

func soak(l *lab, o options, r *relay) ([]figure, error) {
	var peaks [5]float64
	sockets := r.overSockets(l)
	trips := []roundTrip{sockets.roundTrip, sockets.keyedTrip, r.roundTrip, r.a2aTrip, r.mcpTrip}
	everyDoor := func(ctx context.Context, target int, input []byte) ([]byte, error) {
		return trips[serial.Add(1)%int64(len(trips))](ctx, target, input)
	}
	for i := range peaks {
		var err error
		if peaks[i], err = sockets.peakDuring(l.ctx, func() error {
			_, err := measure(l.ctx, everyDoor, callers, o.soak/time.Duration(len(peaks)))
			return err
		}); err != nil {
			return nil, err
		}
	}
	return []figure{
		{fmt.Sprintf("peak MB in the last fifth of a soak of %s", o.soak), peaks[4] / megabyte, ""},
		{"the same, against the second fifth", peaks[4] / peaks[1], "≈ 1"},
	}, nil
}
