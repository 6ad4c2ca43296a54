package actors

import (
	"context"
	"fmt"

	"github.com/pyhost/pyhost/messages"
)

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

// Wait returns the outcome. If ctx ends first, it calls abort with the error
// for the requests that are still in flight.
func (o *Outcome) Wait(ctx context.Context, abort func(cause error)) error {
	select {
	case <-o.ended:
	case <-o.stuck:
	case <-ctx.Done():
	}
	select {
	case <-o.ended:
		return o.endErr
	default:
	}
	select {
	case <-o.stuck:
		return o.stuckErr
	default:
	}
	abort(fmt.Errorf("%w: Close gave up waiting", messages.ErrClosed))
	return fmt.Errorf("pyhost: closing goes on in the background: %w", ctx.Err())
}
