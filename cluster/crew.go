package cluster

import (
	"sync"
	"sync/atomic"
)

// maxIdle is how many goroutines a crew keeps between jobs.
const maxIdle = 64

// crew runs each job at once, on a goroutine that it reuses: growing a new one's stack
// costs more than a short call. Any goroutine may use it.
type crew struct {
	jobs chan func()
	idle atomic.Int32
	all  sync.WaitGroup
}

func newCrew() *crew { return &crew{jobs: make(chan func())} }

func (c *crew) do(job func()) {
	select {
	case c.jobs <- job:
	default:
		c.all.Go(func() {
			for ; job != nil; job = c.next() {
				job()
			}
		})
	}
}

func (c *crew) next() func() {
	defer c.idle.Add(-1)
	if c.idle.Add(1) > maxIdle {
		return nil
	}
	return <-c.jobs
}

// dismiss waits for the jobs. No more may follow.
func (c *crew) dismiss() {
	close(c.jobs)
	c.all.Wait()
}
