package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// Bare is the engine without Python. Its threads run Go code, and the GIL
// protocol's grant is the only lock. The zero value is ready for one runtime,
// from any goroutine.
type Bare struct {
	host Host

	// mu guards the lists, for Inspect.
	mu           sync.Mutex
	nextID       int64
	interpreters []*bareInterpreter // oldest first
}

// ErrBare is the bare engine's answer to what needs Python. Any goroutine may use it.
var ErrBare = fmt.Errorf("pyhost: the bare engine runs no Python: %w", errors.ErrUnsupported)

// Preinitialize implements Engine.
func (b *Bare) Preinitialize(host Host) error {
	b.host = host
	return nil
}

// Abandon implements Engine.
func (*Bare) Abandon() error { return nil }

// Initialize implements Engine.
func (b *Bare) Initialize(breaker Breaker) (Thread, error) { return b.NewInterpreter(false, breaker) }

// Finish implements Engine.
func (*Bare) Finish() error { return nil }

// NewInterpreter implements Engine.
func (b *Bare) NewInterpreter(_ bool, breaker Breaker) (Thread, error) {
	b.mu.Lock()
	in := &bareInterpreter{engine: b, id: b.nextID, threads: map[uint64]*BareThread{}}
	b.nextID++
	b.interpreters = append(b.interpreters, in)
	b.mu.Unlock()
	return in.NewThread(breaker)
}

// NativeLock implements Engine.
func (*Bare) NativeLock() bool { return false }

// OSThread implements Engine. A bare thread state fits any OS thread.
func (*Bare) OSThread() uint64 { return 0 }

// Listen implements Engine. The host sees every event anyway.
func (*Bare) Listen(context.Context, int64, []string) error { return nil }

// Inspect implements Engine.
func (b *Bare) Inspect(context.Context) ([]InterpreterState, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var all []InterpreterState
	for _, in := range slices.Backward(b.interpreters) {
		state := InterpreterState{ID: in.id}
		for _, id := range slices.Backward(slices.Sorted(maps.Keys(in.threads))) {
			state.Threads = append(state.Threads, in.threads[id].inspect())
		}
		all = append(all, state)
	}
	return all, nil
}

type bareInterpreter struct {
	engine  *Bare
	id      int64
	threads map[uint64]*BareThread
	// tracers are for all threads. The GIL guards them.
	tracers [TraceSlots]*Tracer
}

var lastBareThread atomic.Uint64

func (in *bareInterpreter) ID() int64 { return in.id }
func (*bareInterpreter) Poke(bool)    {}
func (*bareInterpreter) StopThreads() {}

func (in *bareInterpreter) NewThread(b Breaker) (Thread, error) {
	t := &BareThread{in: in, id: lastBareThread.Add(1), breaker: b}
	in.engine.mu.Lock()
	defer in.engine.mu.Unlock()
	in.threads[t.id] = t
	return bareThread{t}, nil
}

// bareThread keeps Thread's methods out of BareThread's. Go code finds its
// doorbell through Checkpoint, in the thread actor.
type bareThread struct{ *BareThread }

// AsBare returns t's stacks, or nil if it belongs to another engine.
func AsBare(t Thread) *BareThread {
	bare, _ := t.(bareThread)
	return bare.BareThread
}

func (t bareThread) Interpreter() Interpreter { return t.in }
func (t bareThread) Attach()                  { t.attached.Store(true) }
func (t bareThread) Detach()                  { t.attached.Store(false) }
func (bareThread) Run(*Request) error         { return ErrBare }
func (t bareThread) ID() uint64               { return t.id }
func (bareThread) Ring() bool                 { return true }
func (bareThread) Relay()                     {}
func (t bareThread) Delete()                  { t.Discard() }
func (bareThread) RunExitHooks() error        { return nil }

func (t bareThread) Discard() {
	t.in.engine.mu.Lock()
	defer t.in.engine.mu.Unlock()
	delete(t.in.threads, t.id)
}

func (t bareThread) End() error {
	b := t.in.engine
	b.mu.Lock()
	defer b.mu.Unlock()
	b.interpreters = slices.DeleteFunc(b.interpreters, func(in *bareInterpreter) bool { return in == t.in })
	return nil
}
