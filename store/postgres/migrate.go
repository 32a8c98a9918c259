package postgres

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/parley-relay/parley/store"
)

//go:embed migrations/*.sql
var migrations embed.FS

func migrate(ctx context.Context, config *pgx.ConnConfig) error {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx) //nolint:errcheck // closing only frees the lock
	// Nodes may start together.
	if _, err := conn.Exec(ctx, "SELECT pg_advisory_lock($1)", lockID("migration")); err != nil {
		return err
	}
	if err := runMigrations(ctx, config); err != nil {
		return err
	}
	var format int
	if err := conn.QueryRow(ctx, "SELECT format FROM store_meta").Scan(&format); err != nil {
		return fmt.Errorf("read the format: %w", err)
	}
	if err := store.CheckFormat(format, store.Format); err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return ensureTables(ctx, tx) })
}

func runMigrations(ctx context.Context, config *pgx.ConnConfig) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	db := stdlib.OpenDB(*config)
	defer db.Close() //nolint:errcheck // its work is committed
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files, goose.WithTableName("store_migrations"))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
