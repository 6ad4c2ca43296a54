package actors

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pyhost/pyhost/messages"
)

// StuckAfter is how long Close waits for threads that have been told to stop.
const StuckAfter = 5 * time.Second

// Outcome is how an actor's closing turned out. One actor at a time settles
// it, and any goroutine may wait for it.
type Outcome struct {
	ended, stuck     chan struct{}
	endErr, stuckErr error
}

// NewOutcome returns an unsettled Outcome.
func NewOutcome() *Outcome {
	return &Outcome{ended: make(chan struct{}), stuck: make(chan struct{})}
}

// End settles the outcome for good. Call it once.
func (o *Outcome) End(err error) {
	o.endErr = err
	close(o.ended)
}

// Stall answers waiters with err until End is called.
func (o *Outcome) Stall(err error) {
	if o.stuckErr == nil {
		o.stuckErr = err
		close(o.stuck)
	}
}

// Ended is closed by End.
func (o *Outcome) Ended() <-chan struct{} { return o.ended }

// Wait returns the outcome. A stall from before the call is given StuckAfter to
// clear. If ctx ends first, Wait calls abort with the error for the requests
// that are still in flight.
func (o *Outcome) Wait(ctx context.Context, abort func(cause error)) error {
	stuck := o.stuck
	var stillStuck <-chan time.Time
	if closed(stuck) {
		stuck, stillStuck = nil, time.After(StuckAfter)
	}
	select {
	case <-o.ended:
	case <-stuck:
	case <-stillStuck:
	case <-ctx.Done():
	}
	if closed(o.ended) {
		return o.endErr
	}
	var err error
	if ctx.Err() != nil {
		abort(fmt.Errorf("%w: Close gave up waiting", messages.ErrClosed))
		err = fmt.Errorf("pyhost: closing goes on in the background: %w", ctx.Err())
	}
	if closed(o.stuck) {
		err = errors.Join(err, o.stuckErr)
	}
	return err
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
