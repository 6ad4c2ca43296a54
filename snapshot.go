package pyhost

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/bridge"
	"github.com/pyhost/pyhost/internal/cpython"
	"github.com/pyhost/pyhost/internal/process"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/poolactor"
	"github.com/pyhost/pyhost/threadactor"
)

func init() {
	bridge.Insides = func(rt any) bridge.Runtime { return rt.(*Runtime).client }
}

// Snapshot is what a runtime was doing. Its parts are read one after another
// while everything runs on. It is a plain value.
type Snapshot struct {
	Phase Phase
	// Interpreters are newest first, and include those that Python code made.
	Interpreters []InterpreterState
	// Pools are newest first.
	Pools []PoolState
}

// PoolState is one pool of a [Snapshot]. It is a plain value.
type PoolState struct {
	// ID numbers the runtime's pools from 1.
	ID int
	PoolStats
}

// InterpreterState is one interpreter of a [Snapshot]. It is a plain value.
type InterpreterState struct {
	ID        int64
	Placement Placement
	// Pool is the ID of the pool that it belongs to, or 0.
	Pool int
	// SharedGIL means that Paused and GILWaiters are found in the main interpreter.
	SharedGIL bool
	Paused    bool
	// GILWaiters are the ids of the goroutines in the GIL's queue, next first.
	GILWaiters []int64
	// QueuedCalls wait for a thread. PendingCalls are accepted and not yet over.
	QueuedCalls, PendingCalls int
	// Threads are newest first.
	Threads []ThreadState
}

// ThreadState is one thread of an [InterpreterState]. It is a plain value.
type ThreadState struct {
	Interpreter int64
	// ID is [Thread.ID], and OSThread the kernel's id, or 0 in the bare engine.
	ID, OSThread uint64
	// Role is "worker" for a thread that serves calls, "guest" for one that
	// Ensure uses, "helper" for pyhost's others, and "python" for Python's own.
	Role string
	// Depth is the gilstate counter: [Thread.Depth], or CPython's for its own threads.
	Depth    int
	HoldsGIL bool
	// Frames is the stack, innermost last. If Partial, outer frames are missing:
	// there were over 10,000, or they changed every time they were read.
	Frames  []Frame
	Partial bool
	// Handling has the types of the exceptions being handled, innermost last: at
	// most one for the thread, and one for each generator that is running.
	Handling []string
}

// Snapshot takes no GIL and waits for no thread, so it works when an
// interpreter is stuck in C, and while Close waits for that. A child process
// that is silent for a second shows no threads.
func (rt *Runtime) Snapshot(ctx context.Context) (Snapshot, error) {
	phase := rt.Phase()
	states, known, err := rt.client.Inspect(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	pools, err := rt.client.Pools(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	snapshot := Snapshot{Phase: phase}
	poolOf := map[string]int{}
	for _, p := range pools {
		poolOf[p.Actor] = p.Number
		snapshot.Pools = append(snapshot.Pools, PoolState{p.Number, PoolStats(p.Client.(*poolactor.Client).Stats())})
	}
	for _, state := range states {
		actor := known[state.ID]
		in := InterpreterState{ID: state.ID, SharedGIL: actor.SharedGIL, Paused: actor.Paused, GILWaiters: actor.Waiters, QueuedCalls: actor.Calls}
		in.Placement, in.Pool = placementOf(state.ID), poolOf[actor.Pool]
		for lane := range messages.Lanes {
			in.PendingCalls += actor.Pending[lane]
		}
		for _, t := range state.Threads {
			in.Threads = append(in.Threads, threadState(state.ID, t))
		}
		snapshot.Interpreters = append(snapshot.Interpreters, in)
	}
	return snapshot, nil
}

func placementOf(id int64) Placement {
	switch {
	case id == 0:
		return Main
	case process.IsChild(id):
		return Process
	}
	return Subinterpreter
}

func threadState(interpreter int64, t engine.ThreadState) ThreadState {
	role, depth := threadactor.Foreign, t.Counter
	if t.Breaker != nil {
		role, depth = t.Breaker.(*threadactor.Thread).Describe()
	}
	return ThreadState{
		Interpreter: interpreter, ID: t.ID, OSThread: t.OSThread, Role: string(role), Depth: depth,
		HoldsGIL: t.HoldsGIL, Frames: framesOf(t.Frames), Partial: t.Partial, Handling: t.Handling,
	}
}

// Threads returns this interpreter's part of a [Runtime.Snapshot].
func (in *Interpreter) Threads(ctx context.Context) ([]ThreadState, error) {
	snapshot, err := in.rt.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(snapshot.Interpreters, func(s InterpreterState) bool { return s.ID == in.ID() }); i >= 0 {
		return snapshot.Interpreters[i].Threads, nil
	}
	return nil, ErrClosed
}

// Frames returns the thread's Python stack, innermost last. There is one in a
// hook, and in a pending call that has interrupted Python code.
func (th *Thread) Frames(ctx context.Context) (frames []Frame, err error) {
	err = th.entry.WithNative(ctx, func(t engine.Thread) error {
		frames = framesOf(t.Frames())
		return nil
	})
	return frames, err
}

// Exception returns the exception that the thread is handling, like
// sys.exception, or nil. Under CPython it is an [*Error].
func (th *Thread) Exception(ctx context.Context) (handled, err error) {
	err = th.entry.WithNative(ctx, func(t engine.Thread) error {
		handled = fromEngine(t.Handled())
		return nil
	})
	return handled, err
}

// String lists the threads that are doing something, with their stacks as Python prints them.
func (s Snapshot) String() string {
	var b strings.Builder
	for _, in := range s.Interpreters {
		fmt.Fprintf(&b, "Interpreter %d: %d calls queued, %d pending, %d waiting for the GIL\n",
			in.ID, in.QueuedCalls, in.PendingCalls, len(in.GILWaiters))
		for _, t := range in.Threads {
			if t.HoldsGIL || len(t.Frames) > 0 || t.Partial {
				t.print(&b)
			}
		}
	}
	return b.String()
}

func (t ThreadState) print(b *strings.Builder) {
	state := engine.ThreadState{ID: t.ID, HoldsGIL: t.HoldsGIL, Partial: t.Partial}
	for _, f := range t.Frames {
		state.Frames = append(state.Frames, engine.Frame(f))
	}
	state.Print(b, t.Role)
}

// DebugOffsets is _Py_DebugOffsets, the table that tells debuggers where things
// are in CPython's structures. It is a plain value.
type DebugOffsets struct {
	// Version is sys.hexversion.
	Version      uint64
	FreeThreaded bool
	// Entries has CPython's names, such as "thread_state.current_frame".
	Entries map[string]uint64
}

// DebugOffsets returns the table, which was checked when the library was loaded.
func (rt *Runtime) DebugOffsets() (DebugOffsets, error) {
	switch {
	case rt.bare != nil:
		return DebugOffsets{}, engine.ErrBare
	case rt.Phase() < Preinitialized:
		return DebugOffsets{}, ErrNotInitialized
	}
	offsets := DebugOffsets(cpython.DebugOffsets())
	offsets.Entries = maps.Clone(offsets.Entries)
	return offsets, nil
}
