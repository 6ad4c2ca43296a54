package threadactor

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/messages"
)

// Bouncer is a worker that answers each call of a queue with the error that it
// returns. Emptying the queue once would miss the callers that have yet to join it.
type Bouncer func() error

// Prepare implements actors.Worker.
func (Bouncer) Prepare() {}

// Idle implements actors.Worker.
func (Bouncer) Idle(bool) {}

// Receive implements actor.Actor.
func (b Bouncer) Receive(ctx actor.Context) {
	c, ok := ctx.Message().(*messages.Call)
	if !ok {
		actors.Unhandled(ctx.Message())
		return
	}
	if c.Worker = nil; c.Slot.Begin() {
		c.Err = b()
		c.Slot.Finish()
	}
}
