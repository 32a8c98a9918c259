package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	checkEvery   = 2 * time.Second // how often a node checks that its server still takes writes
	answerWithin = 5 * time.Second // after which a server that says nothing counts as gone
)

// requirePrimary makes every connection pass over a server that only reads, whatever the URL
// asks for. After a failover such a server could also hold a grant that has been revoked since.
func requirePrimary(config *pgxpool.Config) {
	config.ConnConfig.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = answerWithin
	}
	if config.PingTimeout == 0 {
		config.PingTimeout = answerWithin
	}
}

// checkPrimary fails if the server of an open connection has turned read-only, or does not answer.
func checkPrimary(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	return pgconn.ValidateConnectTargetSessionAttrsReadWrite(ctx, conn.PgConn())
}

// leaveIfReadOnly drops the pool's connections if a write failed because their server only reads.
func (s *Store) leaveIfReadOnly(err error) {
	const readOnlyTransaction = "25006"
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == readOnlyTransaction {
		s.pool.Reset()
	}
}
