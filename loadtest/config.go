// Package loadtest puts pending-call queues under load, and checks that every
// accepted call runs once and in order. Any goroutine may use it.
package loadtest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pyhost/pyhost"
)

// Work is what the interpreters' threads do under the load. It is a plain value.
type Work string

// The kinds of work.
const (
	Busy     Work = "busy"     // a loop that counts its turns
	Idle     Work = "idle"     // nothing
	Sleeping Work = "sleeping" // a sleep without the GIL
	Script   Work = "script"   // Config.Script, again and again
)

// Config describes a run. It is a plain value. Its zero value is one producer that
// adds calls as fast as it can for a second, to one busy interpreter.
type Config struct {
	// Interpreters share the producers between them. Threads is for each.
	Interpreters, Threads, Producers int
	// Batch is how many calls a producer adds at a time.
	Batch int
	// Capacity is each queue's, and 0 for pyhost's default.
	Capacity int

	Work Work
	// Script is the Python source for that kind of Work, which it implies.
	Script string
	// Setup is executed once in each interpreter.
	Setup string

	// Payload is what each call does besides being counted. Cost adds that much computing.
	Payload pyhost.PendingCall
	Cost    time.Duration

	// The run ends after this many calls have been tried, or this long,
	// whichever is set and comes first.
	Calls    int64
	Duration time.Duration
	// Rate is calls a second over all producers, with latency counted from when
	// each was due. 0 is a closed loop, which goes as fast as it can.
	Rate float64
	// NoWait drops a call that finds the queue full, instead of waiting.
	NoWait bool
	// Native uses CPython's own queue instead of pyhost's. That has a fixed
	// capacity and no batches, and a producer retries while it is full.
	Native bool

	// Progress, if set, gets a sample ten times a second, on a goroutine of the run's.
	Progress func(Sample)

	// wrap stands between the producers and a queue, for tests of the ledger.
	wrap func(pyhost.PendingCall) []pyhost.PendingCall
}

// ErrConfig matches the errors that say what is wrong with a Config. Any goroutine may use it.
var ErrConfig = errors.New("loadtest: bad configuration")

func (c Config) resolve(engine pyhost.Engine) (Config, error) {
	c.Interpreters, c.Threads, c.Batch = cmp.Or(c.Interpreters, 1), cmp.Or(c.Threads, 1), cmp.Or(c.Batch, 1)
	c.Producers = cmp.Or(c.Producers, c.Interpreters)
	if c.Script != "" {
		c.Work = cmp.Or(c.Work, Script)
	}
	c.Work = cmp.Or(c.Work, Busy)
	if c.Calls == 0 {
		c.Duration = cmp.Or(c.Duration, time.Second)
	}
	for _, rule := range []struct {
		broken bool
		says   string
	}{
		{c.Interpreters < 1 || c.Interpreters > 256, "interpreters must be from 1 to 256"},
		{c.Threads < 1 || c.Threads > 256, "threads must be from 1 to 256"},
		{c.Producers < c.Interpreters || c.Producers > 100_000, "producers must be from the number of interpreters to 100,000"},
		{c.Batch < 1 || c.Batch > 10_000_000/max(c.Producers, 1), "the batch must be at least 1, and at most 10 million over all producers"},
		{c.Capacity < 0 || c.Capacity > 1<<24, "the capacity must be from 0 to 16,777,216"},
		{c.Calls < 0 || c.Duration < 0 || c.Cost < 0, "calls, duration and cost must not be negative"},
		{c.Rate != 0 && !(c.Rate >= 1e-3 && c.Rate <= 1e12), "the rate must be 0, or from 0.001 to 1e12"},
		{!slices.Contains([]Work{Busy, Idle, Sleeping, Script}, c.Work), fmt.Sprintf("the work is %q; want busy, idle, sleeping or script", c.Work)},
		{(c.Work == Script) != (c.Script != ""), "the work script and a script go together"},
		{c.NoWait && c.Batch > 1, "a batch always waits for room"},
		{engine == pyhost.Bare && (c.Native || c.Script != "" || c.Setup != ""), "the bare engine runs no Python, and has no queue of CPython's"},
		{c.Native && c.Payload != nil, "CPython's queue cannot run a payload"},
	} {
		if rule.broken {
			return c, fmt.Errorf("%w: %s", ErrConfig, rule.says)
		}
	}
	return c, nil
}
