package main

import (
	"context"
	"testing"

	"github.com/parley-relay/parley/api"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

func TestTheWorkerCountsWords(t *testing.T) {
	w := New(t, storetest.Bolt)
	ada, counter := w.Friends("ada", "counter")
	counter.Allow(ada, "count_words")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	stopped := make(chan error, 1)
	go func() { stopped <- run(ctx, w.URL, counter.Key) }()

	Equal(t, string(ada.Await(ada.Send(counter.Request("count_words", `{"text":"one two three"}`))).Output), `{"words":3}`)
	Ended(t, ada.Await(ada.Send(counter.Request("count_words", `7`))), api.Failed, api.AgentFailed, "must be like")

	stop()
	OK(t, Receive(t, stopped))
}
