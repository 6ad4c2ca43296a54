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

// traced keeps the stack of a panic, which the library discards.
type traced struct{ actor.Actor }

type tracedPanic struct {
	reason any
	stack  []byte
}

func (t traced) Receive(ctx actor.Context) {
	defer func() {
		if r := recover(); r != nil {
			panic(tracedPanic{r, debug.Stack()})
		}
	}()
	t.Actor.Receive(ctx)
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
