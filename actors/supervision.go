package actors

import (
	"fmt"
	"runtime/debug"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/pyhost/pyhost/messages"
)

// supervisor never restarts: a new instance would forget its waiters and its
// thread state. It resumes the actor with Failed, so that the actor fails what
// is in flight and then closes in good order.
type supervisor struct{ system *System }

func (s supervisor) HandleFailure(sys *actor.ActorSystem, parent actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, reason, msg any) {
	var stack []byte
	if p, ok := reason.(tracedPanic); ok {
		reason, stack = p.reason, p.stack
	}
	cause := fmt.Errorf("%w: handling %T: %v", messages.ErrFailed, msg, reason)
	s.system.log.Error("pyhost: actor failed", "actor", child.Id, "error", cause, "stack", string(stack))

	process, alive := sys.ProcessRegistry.Get(child)
	if !alive {
		return
	}
	if _, again := msg.(messages.Failed); !again {
		process.SendUserMessage(child, messages.Failed{Cause: cause})
	}
	parent.ResumeChildren(child)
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
	if !e.system {
		invoker.InvokeUserMessage(e.msg)
		return
	}
	switch e.msg.(type) {
	case *actor.SuspendMailbox, *actor.ResumeMailbox: // the supervisor always resumes
	default:
		invoker.InvokeSystemMessage(e.msg)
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
