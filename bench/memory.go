package main

import (
	"bytes"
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

// checkedTrip makes one round trip of a size.
func (r *relay) checkedTrip(ctx context.Context, target, size int) error {
	input := newPayload(size)
	output, err := r.keyedTrip(ctx, target, input)
	if err == nil && !bytes.Equal(output, input) {
		return errors.New("a wrong answer")
	}
	return err
}

func idlePolls(_ *lab, o options, r *relay) ([]figure, error) {
	polls, before := o.size(10_000), r.resident()
	for i := range polls {
		conn, err := net.Dial("tcp", strings.TrimPrefix(r.URL, "http://"))
		if err != nil {
			return nil, err
		}
		defer conn.Close() //nolint:errcheck // nothing is read from it
		fmt.Fprintf(conn, "GET /v1/inbox?wait=25 HTTP/1.1\r\nHost: relay\r\nAuthorization: Bearer %s\r\n\r\n", r.targets[i%callers].key)
	}
	time.Sleep(8 * time.Second) // so that each has looked again twice
	return []figure{{fmt.Sprintf("KB for each of %d idle long polls", polls), (r.resident() - before) / 1e3 / float64(polls), "≤ 25"}}, nil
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
	calls := o.size(100_000)
	before, err := r.onDisk()
	if err == nil {
		_, err = r.peakDuring(l.ctx, func() error {
			return inParallel(calls, func(i int) error {
				_, err := r.roundTrip(l.ctx, i, newPayload(payloadSize))
				return err
			})
		})
	}
	after, statErr := r.onDisk()
	return []figure{{"disk bytes for each payload byte", (after - before) / float64(2*payloadSize*calls), "≤ 2"}}, errors.Join(err, statErr)
}

func payloadSizes(l *lab, _ options, r *relay) (figures []figure, err error) {
	_, err = r.peakDuring(l.ctx, func() error {
		for _, size := range []int{100, 100_000, 1_000_000, 10_000_000} {
			ms, err := medianTime(max(5, min(200, 2e7/size)), func() error { return r.checkedTrip(l.ctx, 0, size) })
			if err != nil {
				return err
			}
			figures = append(figures, figure{Name: fmt.Sprintf("ms for a round trip of %d bytes each way", size), Value: ms})
		}
		return nil
	})
	return figures, err
}

func flood(l *lab, o options, r *relay) ([]figure, error) {
	senders := o.size(200)
	peak, err := r.peakDuring(l.ctx, func() error {
		var calls errgroup.Group
		for i := range senders {
			calls.Go(func() error { return r.checkedTrip(l.ctx, i, 10*megabyte) })
		}
		return calls.Wait()
	})
	return []figure{{fmt.Sprintf("peak MB with %d callers of 10 MB at once", senders), peak / megabyte, "< 1000"}}, err
}

func soak(l *lab, o options, r *relay) ([]figure, error) {
	var peaks [5]float64
	for i := range peaks {
		var err error
		if peaks[i], err = r.peakDuring(l.ctx, func() error {
			_, err := measure(l.ctx, r.roundTrip, callers, o.soak/time.Duration(len(peaks)))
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
