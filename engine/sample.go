package engine

import (
	"context"
	"time"
)

// Sample is the time that one thread spent under one stack. It is a plain value.
type Sample struct {
	Interpreter int64
	// Thread is the kernel's id if there is one, and otherwise the engine's.
	Thread  uint64
	Frames  []Frame
	Partial bool
	// Count is how often the thread was seen there.
	Count     int64
	CPU, Wall time.Duration
}

// Sampler looks at the threads again and again. One goroutine uses it at a time.
type Sampler interface {
	// Look charges each stack with the time since the last look, which is 0 for the first.
	Look(elapsed time.Duration)
	// Close emits what has been held back.
	Close() error
}

// Sampled is an Engine that has a better Sampler than its Inspect makes. Any
// goroutine may use it.
type Sampled interface {
	NewSampler(period time.Duration, emit func(Sample)) (Sampler, error)
}

// NewSampler returns a Sampler of e that is to look about once in a period.
// Several goroutines may call emit at once.
func NewSampler(e Engine, period time.Duration, emit func(Sample)) (Sampler, error) {
	if s, ok := e.(Sampled); ok {
		return s.NewSampler(period, emit)
	}
	return inspector{e, emit}, nil
}

// inspector has no clocks, so a thread runs while it holds the GIL.
type inspector struct {
	engine Engine
	emit   func(Sample)
}

func (inspector) Close() error { return nil }

func (i inspector) Look(elapsed time.Duration) {
	states, _ := i.engine.Inspect(context.Background()) // one look fewer
	for _, in := range states {
		for _, t := range in.Threads {
			s := Sample{Interpreter: in.ID, Thread: t.ID, Frames: t.Frames, Partial: t.Partial, Count: 1, Wall: elapsed}
			if t.HoldsGIL {
				s.CPU = elapsed
			}
			if elapsed > 0 && len(s.Frames) > 0 {
				i.emit(s)
			}
		}
	}
}
