// Package threadactor is one thread state: its OS thread, its side of the GIL
// protocol, its gilstate counter, its eval breaker and its calls in progress.
//
// A worker owns an OS thread for life and serves calls from its interpreter's
// queue. A guest runs on whichever goroutine has entered it with Ensure.
package threadactor

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/telemetry"
	"github.com/pyhost/pyhost/messages"
)

// MaxGuests is how many goroutines can be inside one interpreter's Ensure,
// each perhaps with an OS thread, before more wait their turn.
const MaxGuests = 1024

// Home is what the threads of one interpreter share. Its actor fills it in
// before anyone else sees it, and then any goroutine may use it.
type Home struct {
	System *actors.System
	Engine engine.Engine
	Actor  actors.Ref
	GIL    GIL

	SwitchInterval time.Duration
	NativeLock     bool
	// Handle is what users know the interpreter by.
	Handle atomic.Value
	// Life ends when the interpreter is aborted, fails or has ended.
	Life context.Context
	// Native is set once the interpreter is open.
	Native engine.Interpreter

	// Queues holds the pending-call queues that are open.
	Queues [messages.Lanes]atomic.Pointer[Queue]

	Calls

	seats   chan struct{}
	member  atomic.Pointer[Member]
	tickets sync.Pool // of *ticket
}

// GIL is where a thread asks for its GIL. Any goroutine may use it.
type GIL struct {
	Actor actors.Ref
	Bell  *messages.GILBell
}

// NewHome returns a Home that lacks only its actor and its GIL.
func NewHome(life context.Context, system *actors.System, eng engine.Engine) *Home {
	// The pool is not global because its channels belong to the
	// testing/synctest bubble that made them.
	h := &Home{System: system, Engine: eng, Life: life, NativeLock: eng.NativeLock(), seats: make(chan struct{}, MaxGuests)}
	h.tickets.New = func() any { return newTicket() }
	return h
}

// Thread is the state that workers and guests have in common. Only the
// goroutine that is running it may use it, except for Send, Ring and Break.
type Thread struct {
	home   *Home
	ref    actors.Ref
	native engine.Thread

	held bool
	// heldSince is set if this turn at the GIL is timed.
	heldSince telemetry.Instant
	waiter    *messages.Waiter
	// depth is the gilstate counter: the entries that are open on this thread.
	depth atomic.Int32
	// stack is that of the goroutine that runs the thread.
	stack *stack
	// guest is the actor that this is part of, and nil in a worker.
	guest *Guest
	// life ends when the work on this thread is aborted.
	life context.Context

	// first is set in the thread that created the interpreter.
	first bool
	// inPass is set during a pass of pending calls, and nested if that has
	// interrupted a request in the engine.
	inPass, nested    bool
	summoned, tidying atomic.Bool
	// pins counts the locks on its OS thread that it has taken to spare.
	pins int
	// callback is the innermost in progress. Meanwhile the thread is unseen if it
	// drops and retakes a native lock outside the protocol, as I/O does.
	callback, spareEntry *Entry
	unseen               bool
	role                 Role

	// pooled is the pool's call that a worker is running. Whoever takes it answers it.
	pooled atomic.Pointer[messages.Call]

	spare   *Call
	breaker breaker
}

// Role is what a thread is for. It is a plain value.
type Role string

// The roles.
const (
	Worker  Role = "worker"
	Visitor Role = "guest"
	Helper  Role = "helper"
	Foreign Role = "python"
)

// Describe returns t's role and gilstate counter. Any goroutine may call it.
func (t *Thread) Describe() (Role, int) { return t.role, int(t.depth.Load()) }

// ActorName implements actors.Named.
func (t *Thread) ActorName() string { return string(t.role) }

// Send implements messages.Thread.
func (t *Thread) Send(msg any) { t.ref.Send(msg) }

// Summon sends a worker Serve, unless one is on its way. Any goroutine may call it.
func (t *Thread) Summon() { t.summon(messages.Serve{}) }

// Relay is Summon for a worker that only ever relays.
func (t *Thread) Relay() { t.summon(messages.Relay{}) }

// Tidy implements engine.Breaker.
func (t *Thread) Tidy() {
	if !t.tidying.Swap(true) {
		t.Send(messages.Tidy{})
	}
}

// pin comes before users' code runs, which may call runtime.UnlockOSThread once too
// often. Go cannot tell how many locks there are, so the thread keeps some to spare.
func (t *Thread) pin(n int) {
	const most = 1 << 30
	for ; n > 0 && t.pins < most && t.role != Foreign; n-- {
		runtime.LockOSThread()
		t.pins++
	}
}

func (t *Thread) summon(msg any) {
	if !t.summoned.Swap(true) {
		t.Send(msg)
	}
}

// ID returns the engine's id, or 0 if there is none yet. Any goroutine may call it.
func (t *Thread) ID() uint64 {
	if !t.breaker.bound.Load() {
		return 0
	}
	return t.native.ID()
}

func (t *Thread) bind(native engine.Thread) {
	t.native = native
	t.breaker.bound.Store(true)
}
