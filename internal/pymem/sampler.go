package pymem

import (
	"slices"
	"time"

	"github.com/pyhost/pyhost/engine"
)

// maxOwed bounds the CPU time that waits to be charged, which may have been spent outside Python.
const maxOwed = 100 * time.Millisecond

// Sampler is the engine.Sampler of this process. It keeps its lists from look to look,
// and reads a stack only if its thread has run.
type Sampler struct {
	*reader
	self Self
	emit func(engine.Sample)

	facts   []fact
	rosters []*roster
	looks   int

	// These are kept only for their memory.
	spans   []span
	words   []byte
	chosen  []*roster
	running []*tracked
}

type identity struct{ address, osThread uint64 }

// tracked is a thread state that has been seen running Python.
type tracked struct {
	identity
	// held is its latest stack, which is emitted when that changes.
	held     engine.Sample
	attached bool
	// owed is the part of its CPU clock that no stack has been charged with, and charge this look's part of that.
	clock, owed, charge time.Duration
}

// NewSampler returns a Sampler, which is to be closed.
func (rt Runtime) NewSampler(emit func(engine.Sample)) (*Sampler, error) {
	self, err := OpenSelf()
	return &Sampler{reader: rt.newReader(self), self: self, emit: emit}, err
}

// Look implements engine.Sampler.
//
// CPU time is charged only to a stack that is seen running. Charging whichever comes
// next would make a sleep pay for the work before it.
func (s *Sampler) Look(elapsed time.Duration) {
	s.choose(elapsed)
	s.refresh(elapsed)
	s.running = s.running[:0]
	for _, in := range s.chosen {
		for _, t := range in.inPython {
			if s.follow(in, t, in.unseen) {
				t.charge = min(t.owed, in.unseen)
				s.running = append(s.running, t)
			}
			if in.unseen > 0 {
				t.held.Count++
				t.held.Wall += in.unseen
			}
		}
		in.unseen = 0
	}
	for _, t := range s.running {
		t.owed -= t.charge
		// An OS thread that has gone on into another interpreter is charged there.
		if t.attached || !slices.ContainsFunc(s.running, func(u *tracked) bool { return u.attached && u.osThread == t.osThread }) {
			t.held.CPU += t.charge
		}
	}
}

// follow brings t up to date, and reports whether it is running.
func (s *Sampler) follow(in *roster, t *tracked, elapsed time.Duration) bool {
	clock, known := cpuClock(t.osThread)
	switch {
	case !known:
		t.owed = elapsed
		s.readStack(in, t)
		return t.attached
	case clock == t.clock: // so its stack is the same
		in.stale = in.stale || len(t.held.Frames) == 0
		return false
	}
	// Only a thread that is on a core has a clock that moves between two readings.
	again, _ := cpuClock(t.osThread)
	onCore, flatOut := again > clock, t.clock > 0 && clock-t.clock > elapsed*9/10
	switch {
	case t.clock > 0:
		t.owed = min(t.owed+clock-t.clock, max(maxOwed, elapsed))
	case onCore: // it also stands for the threads that come and go between two looks
		t.owed = elapsed
	default:
		t.owed = min(clock, elapsed)
	}
	t.clock = clock
	moved := s.readStack(in, t)
	if onCore || len(t.held.Frames) == 0 {
		return onCore
	}
	if t.attached && flatOut { // so the sampler has taken its core, and need not ask
		return true
	}
	// It may be waiting for a core. If it has no GIL and is somewhere new, it is likelier to be just waking.
	return (t.attached || !moved) && !asleep(t.osThread)
}

// readStack reports whether the stack has changed.
func (s *Sampler) readStack(in *roster, t *tracked) bool {
	var frames []engine.Frame
	s.codes, in.awake = in.codes, dozeAfter
	partial := !s.retry(func() {
		if now := s.word(in.address + s.at["interpreter_state.code_object_generation"]); now != in.generation {
			in.generation = now
			clear(in.codes)
		}
		t.attached = s.attached(t.address)
		frames = s.frames(t.address)
	}) || len(frames) == maxFrames
	if partial == t.held.Partial && slices.Equal(frames, t.held.Frames) {
		return false
	}
	s.flush(t)
	t.held.Frames, t.held.Partial = frames, partial
	return true
}

func (s *Sampler) flush(threads ...*tracked) {
	for _, t := range threads {
		if t.held.Count > 0 && len(t.held.Frames) > 0 {
			s.emit(t.held)
		}
		t.held.Count, t.held.CPU, t.held.Wall = 0, 0, 0
	}
}

// Close implements engine.Sampler.
func (s *Sampler) Close() error {
	for _, in := range s.rosters {
		s.flush(in.inPython...)
	}
	return s.self.Close()
}
