package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/parley-relay/parley/internal/format/wire"
)

type echoJob struct {
	Call  string          `json:"call"`
	Agent int             `json:"agent"`
	Input json.RawMessage `json:"input"`
}

func (echoJob) Kind() string { return "echo" }

// startRiver runs River's workers in this process. Each commits its own result and then
// tells the caller directly, which spares River the timer of its batch completer.
func startRiver(l *lab) (*contender, error) {
	url, err := l.database("river")
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.New(l.ctx, url+"&pool_max_conns=8")
	if err != nil {
		return nil, err
	}
	driver := riverpgxv5.New(pool)
	migrator, err := rivermigrate.New(driver, nil)
	if err == nil {
		_, err = migrator.Migrate(l.ctx, rivermigrate.DirectionUp, nil)
	}
	if err == nil { // RecordOutput would have River write each job's row once more
		_, err = pool.Exec(l.ctx, "CREATE TABLE outputs (job bigint PRIMARY KEY, body bytea NOT NULL)")
	}
	if err != nil {
		return nil, err
	}
	workers, replies := river.NewWorkers(), new(answers)
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[echoJob]) error {
		err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, "INSERT INTO outputs VALUES ($1, $2)", job.ID, []byte(job.Args.Input)); err != nil {
				return err
			}
			return errorOf(river.JobCompleteTx[*riverpgxv5.Driver](ctx, tx, job))
		})
		if err == nil {
			output, _ := wire.Compact(job.Args.Input) // jsonb has added spaces
			replies.deliver(job.Args.Call, output)
		}
		return err
	}))
	queue, err := river.NewClient(driver, &river.Config{
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 2 * callers}}, Workers: workers,
		FetchCooldown: time.Millisecond, FetchPollInterval: time.Millisecond, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return nil, err
	}
	l.cleanup(func() error {
		pool.Close()
		return nil
	})
	work := func(ctx context.Context) error {
		if err := queue.Start(ctx); err != nil {
			return err
		}
		<-queue.Stopped()
		return nil
	}
	return &contender{work: work, trip: func(ctx context.Context, agent int, input []byte) ([]byte, error) {
		return replies.await(ctx, func(id string) error {
			_, err := queue.Insert(ctx, echoJob{id, agent, input}, nil)
			return err
		})
	}}, nil
}
