package cpython

// #include "glue.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/pymem"
)

// locate finds and checks the loaded library's _Py_DebugOffsets.
func locate() (pymem.Runtime, error) {
	mem, err := pymem.OpenSelf()
	if err != nil {
		return pymem.Runtime{}, err
	}
	rt := pymem.Runtime{Address: address(unsafe.Pointer(C.pyhost_api._PyRuntime)), CodeType: address(unsafe.Pointer(C.pyhost_api.PyCode_Type))}
	rt.Offsets, err = pymem.ReadOffsets(mem, rt.Address, version())
	if at := rt.Entries["thread_state.thread_id"]; err == nil && at != C.PYHOST_THREAD_ID_OFFSET {
		err = fmt.Errorf("its thread states have an unknown layout, with thread_id at %d", at)
	}
	return rt, errors.Join(err, mem.Close())
}

func address(p unsafe.Pointer) uint64 { return uint64(uintptr(p)) }

// DebugOffsets returns the table of the library that the process has loaded.
// Any goroutine may call it, and must not change the result.
func DebugOffsets() pymem.Offsets { return loaded().Offsets }

func loaded() pymem.Runtime {
	process.Lock()
	defer process.Unlock()
	return process.runtime
}

func (t *thread) Frames() []engine.Frame {
	return loaded().Frames(stillMemory{}, address(unsafe.Pointer(t.state)))
}

// stillMemory is for a thread's own stack, which cannot change under it.
type stillMemory struct{}

func (stillMemory) Read(address uint64, buf []byte) bool {
	C.pyhost_copy(chars(buf), C.uintptr_t(address), C.size_t(len(buf)))
	return true
}

// NewSampler implements engine.Sampled.
func (*cpython) NewSampler(_ time.Duration, emit func(engine.Sample)) (engine.Sampler, error) {
	sampler, err := loaded().NewSampler(emit)
	if err != nil {
		return nil, fmt.Errorf("pyhost: %w", err)
	}
	return sampler, nil
}

func (e *cpython) Inspect(context.Context) ([]engine.InterpreterState, error) {
	mem, err := pymem.OpenSelf()
	if err != nil {
		return nil, fmt.Errorf("pyhost: %w", err)
	}
	owners := map[uint64]engine.Breaker{}
	for _, found := range interpreters.Range {
		in := found.(*interpreter)
		in.mu.Lock()
		for state, t := range in.threads {
			if !t.foreign {
				owners[address(unsafe.Pointer(state))] = t.breaker
			}
		}
		in.mu.Unlock()
	}
	states, err := loaded().Walk(mem, func(state uint64) engine.Breaker { return owners[state] })
	return states, errors.Join(err, mem.Close())
}
