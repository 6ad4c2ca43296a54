package engine

import (
	"errors"
	"fmt"
	"sync/atomic"
)

// Bare is the engine without Python. Its threads run Go code, and the GIL
// protocol's grant is the only lock. The zero value is ready for one runtime,
// from any goroutine.
type Bare struct {
	lastID atomic.Int64
}

var errNoPython = fmt.Errorf("pyhost: the bare engine runs no Python: %w", errors.ErrUnsupported)

// Initialize implements Engine.
func (*Bare) Initialize(Breaker) (Thread, error) { return bareInterpreter(0).NewThread(nil) }

// NewInterpreter implements Engine.
func (b *Bare) NewInterpreter(bool, Breaker) (Thread, error) {
	return bareInterpreter(b.lastID.Add(1)).NewThread(nil)
}

// NativeLock implements Engine.
func (*Bare) NativeLock() bool { return false }

// OSThread implements Engine. A bare thread state fits any OS thread.
func (*Bare) OSThread() uint64 { return 0 }

type bareInterpreter int64

func (i bareInterpreter) ID() int64 { return int64(i) }
func (i bareInterpreter) NewThread(Breaker) (Thread, error) {
	return bareThread{i, lastBareThread.Add(1)}, nil
}
func (bareInterpreter) Poke(bool)    {}
func (bareInterpreter) StopThreads() {}

// bareThread has no state of its own: Go code finds its doorbell through
// Checkpoint, in the thread actor.
type bareThread struct {
	interp bareInterpreter
	id     uint64
}

var lastBareThread atomic.Uint64

func (t bareThread) Interpreter() Interpreter { return t.interp }
func (bareThread) Attach()                    {}
func (bareThread) Detach()                    {}
func (bareThread) Run(*Request) error         { return errNoPython }
func (t bareThread) ID() uint64               { return t.id }
func (bareThread) Ring() bool                 { return true }
func (bareThread) Relay()                     {}
func (bareThread) Delete()                    {}
func (bareThread) Discard()                   {}
func (bareThread) RunExitHooks() error        { return nil }
func (bareThread) End() error                 { return nil }
