package actors

import (
	"context"
	"sync/atomic"

	"github.com/pyhost/pyhost/messages"
)

// Slot is a reusable place for one reply, between one caller and one worker.
// It implements messages.Slot. The zero value is ready.
type Slot struct {
	state atomic.Uint32
	wake  chan struct{}
	woke  *atomic.Bool
	// These belong to the caller.
	running, gaveUp bool
}

// Each flag is added at most once, by one side.
const (
	begun uint32 = 1 << iota
	finished
	parked
	left
)

// Begin implements messages.Slot.
func (s *Slot) Begin() bool { return s.state.Add(begun)&left == 0 }

// Finish implements messages.Slot.
func (s *Slot) Finish() {
	if s.state.Add(finished)&parked != 0 {
		if s.woke != nil && !s.woke.Load() {
			s.woke.Store(true)
		}
		s.wake <- struct{}{}
	}
}

// Reset readies an answered slot for the caller's next request.
func (s *Slot) Reset() { s.state.Store(0) }

func (s *Slot) done() bool { return s.state.Load()&finished != 0 }

// Wait parks the caller until Finish, or until ctx or life ends. After an error
// the slot must not be used again.
func (s *Slot) Wait(ctx, life context.Context) error { return s.park(ctx, life, nil) }

func (s *Slot) park(ctx, life context.Context, woke *atomic.Bool) error {
	s.woke = woke
	if s.wake == nil {
		s.wake = make(chan struct{}, 1)
	}
	if s.state.Add(parked)&finished != 0 {
		return nil
	}
	select {
	case <-s.wake:
		return nil
	case <-ctx.Done():
	case <-life.Done():
	}
	switch state := s.state.Add(left); {
	case state&finished != 0:
		<-s.wake
		return nil
	case state&begun != 0:
		s.running, s.gaveUp = true, true
		return messages.MayHaveRun(messages.Over(ctx, life))
	default:
		s.gaveUp = true
		return messages.NotRun(messages.Over(ctx, life))
	}
}

// Running reports whether the caller left while a worker had the request.
func (s *Slot) Running() bool { return s.running }

// Answered reports, to the caller, whether it has had the worker's answer.
func (s *Slot) Answered() bool { return !s.gaveUp && s.done() }

// Begun reports, to the caller, whether a worker took the request while it was there.
func (s *Slot) Begun() bool { return s.running || s.Answered() }

// Over reports whether the worker is done with a request that it began. Any
// goroutine may call it, until Reset.
func (s *Slot) Over() bool { return s.done() }
