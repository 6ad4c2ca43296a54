package actors

import (
	"fmt"
	"runtime/debug"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/pyhost/pyhost/messages"
)

// Parent is an actor that fails when a child of its own panics.
type Parent interface {
	// ChildFailed runs inside the actor, before it hears that the child has stopped.
	ChildFailed(ctx actor.Context, cause error)
}

// supervisor never restarts: a new instance would forget its waiters and its
// thread state. It tells the actor's Parent, or else sends the actor Failed, so
// that what is in flight fails and then all closes in good order.
type supervisor struct{ system *System }

func (s supervisor) HandleFailure(sys *actor.ActorSystem, parent actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, reason, msg any) {
	var stack []byte
	if p, ok := reason.(tracedPanic); ok {
		reason, stack = p.reason, p.stack
	}
	cause := fmt.Errorf("%w: handling %T: %v", messages.ErrFailed, msg, reason)
	s.system.Report("pyhost: actor failed", "actor", child.Id, "error", cause, "stack", string(stack))

	// Not by way of the child, which may be blocked or have stopped.
	if ctx, ok := parent.(actor.Context); ok {
		if p, ok := ctx.Actor().(Parent); ok {
			p.ChildFailed(ctx, cause)
			return
		}
	}
	if _, again := msg.(messages.Failed); !again {
		refOf(sys, child).Send(messages.Failed{Cause: cause})
	}
}

// suspends reports whether msg is what the library sends an actor that has
// panicked. Our mailboxes drop it, so that none has to be resumed.
func suspends(msg any) bool {
	_, ok := msg.(*actor.SuspendMailbox)
	return ok
}

// envelope is a message in one of our mailboxes.
type envelope struct {
	msg    any
	system bool
}

// tracedPanic keeps the stack, which the library would discard.
type tracedPanic struct {
	reason any
	stack  []byte
}

// deliver hands the message to its actor, and a panic to the actor's supervisor.
func (e envelope) deliver(invoker actor.MessageInvoker) {
	defer func() {
		if r := recover(); r != nil {
			invoker.EscalateFailure(tracedPanic{r, debug.Stack()}, e.msg)
		}
	}()
	if e.system {
		invoker.InvokeSystemMessage(e.msg)
	} else {
		invoker.InvokeUserMessage(e.msg)
	}
}

// Unhandled is for the default case of an actor's Receive. A message outside
// the protocols is a failure, not something to drop.
func Unhandled(msg any) {
	switch msg.(type) {
	case actor.SystemMessage, actor.AutoReceiveMessage:
	default:
		panic("unexpected message")
	}
}
