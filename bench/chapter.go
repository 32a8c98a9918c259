package main

import (
	"cmp"
	"crypto/ed25519"
	"fmt"
	"syscall"

	chapter "github.com/parley-relay/parley/internal/chapter/member"
	"github.com/parley-relay/parley/internal/chapter/protocol"
)

// chapterFanOut times a join until the last subscriber has heard of it.
func chapterFanOut(l *lab, o options, r *relay) ([]figure, error) {
	if err := r.Stop(syscall.SIGTERM); err != nil {
		return nil, err
	}
	r.args = append(r.args, "--chapter", "bench", "--rate-limit", "0") // one address joins them all
	if err := r.serve(l); err != nil {
		return nil, err
	}
	join := func() (*chapter.Client, error) {
		_, key, err := ed25519.GenerateKey(nil)
		c := &chapter.Client{Endpoint: r.URL, AgentID: fmt.Sprint("member-", serial.Add(1)), Key: key}
		return c, cmp.Or(err, errorOf(c.Join(l.ctx, protocol.JoinRequest{Name: c.AgentID})))
	}
	subscribers := make([]*chapter.Client, o.size(1000))
	if err := inParallel(len(subscribers), func(i int) (err error) {
		subscribers[i], err = join()
		return err
	}); err != nil {
		return nil, err
	}
	const joins = 21
	heard := make(chan error, len(subscribers)*(joins+1))
	for _, c := range subscribers {
		subscribed, err := c.Subscribe(l.ctx, protocol.MemberJoined)
		if err != nil {
			return nil, err
		}
		stream, err := c.Stream(l.ctx, subscribed.Subscription.ID, nil)
		if err != nil {
			return nil, err
		}
		defer stream.Close()
		go func() {
			for _, err := range stream.Events() {
				heard <- err
			}
		}()
	}
	ms, err := medianTime(joins, func() error {
		_, err := join()
		for i := 0; err == nil && i < len(subscribers); i++ {
			err = <-heard
		}
		return err
	})
	return []figure{{fmt.Sprintf("ms from a join until %d chapter subscribers have heard", len(subscribers)), ms, "< 100"}}, err
}
