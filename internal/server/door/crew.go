package door

import "sync/atomic"

const maxIdleHands = 128

// crew runs each job at once, on a goroutine that has done one before if any is idle.
// A new one spends longer growing its stack than a request takes to check.
type crew struct {
	jobs chan func()
	idle atomic.Int32
}

func (c *crew) do(job func()) {
	select {
	case c.jobs <- job:
	default:
		go c.work(job)
	}
}

func (c *crew) work(job func()) {
	for job != nil {
		job()
		job = c.next()
	}
}

// next returns nil if the goroutine is not wanted.
func (c *crew) next() func() {
	defer c.idle.Add(-1)
	if c.idle.Add(1) > maxIdleHands {
		return nil
	}
	return <-c.jobs
}

// dismiss ends the goroutines. No job may follow.
func (c *crew) dismiss() { close(c.jobs) }
