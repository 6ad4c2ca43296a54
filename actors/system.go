// Package actors is the plumbing between pyhost and protoactor-go: the system,
// dispatchers, mailboxes, reply slots and supervision. It knows nothing of Python.
package actors

import (
	"log/slog"
	"slices"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
)

// System is one runtime's actor system. Any goroutine may use it.
type System struct {
	inner      *actor.ActorSystem
	log        *slog.Logger
	goroutines sync.WaitGroup
	pace       pace
}

// NewSystem returns a system that reports actor failures to log.
func NewSystem(log *slog.Logger) *System {
	// The library's own log is start-up chatter and payload dumps.
	quiet := actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) })
	inner := actor.NewActorSystem(quiet)
	// Each of the registry's 32,768 maps keeps memory once it is used, so it would grow as actors come and go.
	buckets := inner.ProcessRegistry.LocalPIDs
	only := buckets.LocalPIDs[0]
	for _, name := range []string{"deadletter", "eventstream"} {
		if process, ok := buckets.GetBucket(name).Get(name); ok {
			only.Set(name, process)
		}
	}
	buckets.LocalPIDs = slices.Clone(buckets.LocalPIDs[:1])
	return &System{inner: inner, log: log}
}

// Ref is an actor's address. It goes straight to the mailbox, because the
// library's dead letters start a goroutine that outlives the system. A stopped
// actor drops what it is sent, so every wait for a reply also watches a life
// context. Any goroutine may use a Ref.
type Ref struct {
	PID     *actor.PID
	process actor.Process
}

// Send posts msg, which must not be nil.
func (r Ref) Send(msg any) {
	if r.process != nil {
		r.process.SendUserMessage(r.PID, msg)
	}
}

// Self returns the address of the actor that is handling a message.
func Self(ctx actor.Context) Ref { return refOf(ctx.ActorSystem(), ctx.Self()) }

func refOf(sys *actor.ActorSystem, pid *actor.PID) Ref {
	if process, alive := sys.ProcessRegistry.Get(pid); alive {
		return Ref{pid, process}
	}
	return Ref{PID: pid}
}

// SpawnRoot starts the top-level actor, as SpawnInline does a child.
func (s *System) SpawnRoot(a actor.Actor) Ref {
	return refOf(s.inner, s.inner.Root.SpawnPrefix(s.props(a, new(inline), actor.WithGuardian(supervisor{s})), nameOf(a)))
}

// SpawnInline starts a child that runs on the goroutine of whoever wakes it,
// and so must never block. It has handled Started when SpawnInline returns.
func (s *System) SpawnInline(parent actor.Context, a actor.Actor) Ref {
	return refOf(s.inner, parent.SpawnPrefix(s.props(a, new(inline)), nameOf(a)))
}

// SpawnPinned starts a child that owns one OS thread for life. Besides its own
// messages it takes work from queue, if that is not nil.
func (s *System) SpawnPinned(parent actor.Context, w Worker, queue *Queue) Ref {
	return refOf(s.inner, parent.SpawnPrefix(s.props(w, newPinned(s, w, queue)), nameOf(w)))
}

func (s *System) props(a actor.Actor, box actor.Mailbox, opts ...actor.PropsOption) *actor.Props {
	opts = append(opts, actor.WithMailbox(func() actor.Mailbox { return box }), actor.WithSupervisor(supervisor{s}))
	return actor.PropsFromProducer(func() actor.Actor { return a }, opts...)
}

// Plug enters something that is not a local actor in the registry, until unplug.
func (s *System) Plug(process actor.Process) (ref Ref, unplug func()) {
	registry := s.inner.ProcessRegistry
	pid, _ := registry.Add(process, registry.NextId())
	return refOf(s.inner, pid), func() { registry.Remove(pid) }
}

// Report logs an error for an actor, on a goroutine of its own: the handler is user code.
func (s *System) Report(msg string, args ...any) {
	s.goroutines.Go(func() { s.log.Error(msg, args...) })
}

// Wait returns once the goroutines of a stopped actor tree have ended.
func (s *System) Wait() { s.goroutines.Wait() }
