package postgres

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/parley-relay/parley/store"
	"github.com/parley-relay/parley/store/internal/engine"
)

const (
	channel         = "parley"
	topicsPerNotice = 100 // a notice holds 8,000 bytes
	redialAfter     = 500 * time.Millisecond
)

// gossip carries topics between nodes. NOTIFY takes a lock that all commits would
// queue for, so it is sent after the commit, and may be lost.
type gossip struct {
	pool   *pgxpool.Pool
	hub    *engine.Hub
	node   string
	outbox chan []store.Topic
}

func newGossip(pool *pgxpool.Pool, hub *engine.Hub) *gossip {
	return &gossip{pool: pool, hub: hub, node: store.NewID(), outbox: make(chan []store.Topic, 1024)}
}

func (g *gossip) tell(topics []store.Topic) {
	if len(topics) == 0 {
		return
	}
	select {
	case g.outbox <- topics:
	default:
	}
}

// speak sends notices of the form "node topic topic …".
func (g *gossip) speak(ctx context.Context) {
	for {
		var topics []store.Topic
		select {
		case <-ctx.Done():
			return
		case topics = <-g.outbox:
		}
		for range len(g.outbox) {
			topics = append(topics, <-g.outbox...)
		}
		slices.Sort(topics)
		var notices []string
		for some := range slices.Chunk(slices.Compact(topics), topicsPerNotice) {
			words := []string{g.node}
			for _, topic := range some {
				words = append(words, string(topic))
			}
			notices = append(notices, strings.Join(words, " "))
		}
		sending, cancel := context.WithTimeout(ctx, patience)
		_, _ = g.pool.Exec(sending, "SELECT pg_notify($1, notice) FROM unnest($2::text[]) notice", channel, notices)
		cancel()
	}
}

func (g *gossip) listen(ctx context.Context) {
	for {
		g.listenUntilCut(ctx)
		select {
		case <-ctx.Done():
			return
		case <-time.After(redialAfter):
		}
	}
}

func (g *gossip) listenUntilCut(ctx context.Context) {
	conn, err := pgx.ConnectConfig(ctx, g.pool.Config().ConnConfig)
	if err != nil {
		return
	}
	defer conn.Close(ctx) //nolint:errcheck // it is being abandoned
	if _, err := conn.Exec(ctx, "LISTEN "+channel); err != nil {
		return
	}
	g.hub.WakeAll()
	for err == nil {
		err = g.listenBriefly(ctx, conn)
		if err == nil {
			err = checkPrimary(ctx, conn)
		}
	}
	if ctx.Err() == nil {
		g.pool.Reset() // the server has restarted or is primary no longer, so the pool's connections are of no use either
	}
}

// listenBriefly passes on notices until it is time to check the server again.
func (g *gossip) listenBriefly(ctx context.Context, conn *pgx.Conn) error {
	brief, cancel := context.WithTimeout(ctx, checkEvery)
	defer cancel()
	for {
		notice, err := conn.WaitForNotification(brief)
		if pgconn.Timeout(err) {
			return ctx.Err()
		}
		if err != nil {
			return err
		}
		node, rest, _ := strings.Cut(notice.Payload, " ")
		if node == g.node {
			continue
		}
		var topics []store.Topic
		for topic := range strings.FieldsSeq(rest) {
			topics = append(topics, store.Topic(topic))
		}
		g.hub.Wake(topics)
	}
}
