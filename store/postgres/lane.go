package postgres

import (
	"iter"

	"github.com/jackc/pgx/v5"

	"github.com/parley-relay/parley/store/internal/engine"
)

// A lane is a coroutine that runs the jobs of one scope in order, and pauses at each read.
// Lanes serve batch after batch, since a new one spends a quarter of its time growing its stack.
type lane struct {
	batch *batch
	jobs  []*engine.Job

	resume func() (paused, _ bool)
	stop   func()
}

func newLane() *lane {
	l := new(lane)
	l.resume, l.stop = iter.Pull(func(yield func(paused bool) bool) {
		for wanted := true; wanted; wanted = yield(false) {
			l.run(func() { yield(true) })
		}
	})
	return l
}

func (l *lane) run(pause func()) {
	b, jobs := l.batch, l.jobs
	l.batch, l.jobs = nil, nil
	t := &tx{batch: b}
	t.reader = reader{
		err:   &b.err,
		cache: func() *engine.Cache { return b.cache },
		ask: func(sql string, args []any, read func(pgx.Rows) error) error {
			b.pipeline.Queue(sql, args...).Query(read)
			pause()
			return b.err
		},
	}
	for _, job := range jobs {
		if before := t.writes; !t.Failed() {
			t.fail(job.Run(t, func() bool { return t.writes > before }))
		}
	}
}
