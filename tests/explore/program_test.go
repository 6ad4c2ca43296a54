package explore

import (
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/poolactor"
)

// program is everything that is drawn.
type program struct {
	settings
	rounds []round
}

type settings struct {
	// native gives the bare engine a lock and an eval loop that act like CPython's.
	native bool
	// staged leaves the runtime's start to the steps.
	staged bool
	// layout chooses the placements and threads of the first interpreters.
	layout   int
	interval time.Duration
	capacity int
	// limits has Size 0 if there is no pool.
	limits poolactor.Config
}

// A round's steps race. The next round starts once all goroutines are blocked and rest has passed.
type round struct {
	steps []step
	rest  time.Duration
}

// step is what one goroutine does.
type step struct {
	op              string
	target, variant int
	// The goroutine first sleeps for delay and then yields.
	delay  time.Duration
	yields int
	// patience is the context's timeout, or 0 for none.
	patience time.Duration
	span     time.Duration
	body     []action
}

// action is one thing that a step does with the GIL held.
type action struct {
	op     string
	target int
	span   time.Duration
}

// GoString implements fmt.GoStringer.
func (p program) GoString() string {
	var b strings.Builder
	fmt.Fprintf(&b, "native=%v staged=%v layout=%d interval=%v capacity=%d pool=%+v\n", p.native, p.staged, p.layout, p.interval, p.capacity, p.limits)
	for _, r := range p.rounds {
		for _, s := range r.steps {
			fmt.Fprintf(&b, "  %s target=%d variant=%d delay=%v yields=%d patience=%v span=%v", s.op, s.target, s.variant, s.delay, s.yields, s.patience, s.span)
			for _, a := range s.body {
				fmt.Fprintf(&b, " [%s %d %v]", a.op, a.target, a.span)
			}
			b.WriteString("\n")
		}
		fmt.Fprintf(&b, "rest %v\n", r.rest)
	}
	return b.String()
}

const (
	ms = time.Millisecond
	// tooLong outlasts the patience of Close.
	tooLong = 3 * actors.StuckAfter
)

// uniform draws below n without rapid's bias for small numbers, and still shrinks to 0.
func uniform(t *rapid.T, n int) (v int) {
	for range bits.Len(uint(n)) + 2 {
		if v *= 2; rapid.Bool().Draw(t, "") {
			v++
		}
	}
	return v % n
}

func oneOf[T any](t *rapid.T, choices ...T) T { return choices[uniform(t, len(choices))] }

// The times are few and round, so that deadlines, grants and releases coincide.
func span(t *rapid.T) time.Duration { return oneOf(t, 0, 0, ms, ms, 2*ms, 3*ms, 5*ms, 12*ms) }

// theme weights the ops of one program, and leaves some out: races need the same few ops together.
func theme[F any](t *rapid.T, ops map[string]weighted[F], allowed func(string) bool, always string) []string {
	bag := []string{always}
	for _, name := range slices.Sorted(maps.Keys(ops)) {
		if allowed(name) {
			bag = append(bag, slices.Repeat([]string{name}, ops[name].weight*oneOf(t, 0, 1, 1, 3))...)
		}
	}
	return bag
}

type weighted[F any] struct {
	weight int
	do     F
}

func drawSettings(t *rapid.T) settings {
	s := settings{
		native: oneOf(t, false, false, true), staged: uniform(t, 8) == 7, layout: uniform(t, 144),
		interval: oneOf(t, 5*ms, ms), capacity: oneOf(t, 64, 1, 3),
	}
	if !s.staged && oneOf(t, false, false, true) {
		s.limits = poolactor.Config{
			Size: oneOf(t, 1, 2), Spares: oneOf(t, 0, 1), MaxInFlight: oneOf(t, 0, 0, 3), MaxCalls: oneOf(t, 0, 1, 3),
			MaxRestarts: oneOf(t, 3, 0), MaxAbandoned: oneOf(t, 0, 2), MaxAge: oneOf(t, 0, 0, 10*ms),
			StuckAfter: oneOf(t, time.Minute, 2*ms), Backoff: ms, StartTimeout: 4 * ms,
		}
	}
	return s
}

var programs = rapid.Custom(func(t *rapid.T) program {
	p := program{settings: drawSettings(t)}
	stepOps := theme(t, steps, func(op string) bool {
		return (p.limits.Size > 0 || !strings.HasPrefix(op, "pool")) && (p.native || op != "eval") && (p.staged || op != "advance")
	}, "call")
	// Under a native lock, runtime.Goexit in a callback strands its thread by design.
	actionOps := theme(t, actions, func(op string) bool { return !p.native || !strings.HasSuffix(op, "goexit") }, "work")
	targets := oneOf(t, []int{1}, []int{0, 1}, []int{1, 2}, []int{0, 1, 2})

	anyAction := rapid.Custom(func(t *rapid.T) action {
		return action{op: oneOf(t, actionOps...), target: oneOf(t, targets...), span: span(t)}
	})
	anyStep := rapid.Custom(func(t *rapid.T) step {
		return step{
			op: oneOf(t, stepOps...), target: oneOf(t, targets...), variant: uniform(t, 60),
			delay: oneOf(t, 0, 0, 0, ms), yields: oneOf(t, 0, 0, 1, 3), patience: oneOf(t, 0, 0, 0, 0, ms, 2*ms, 5*ms, -ms),
			span: span(t), body: rapid.SliceOfN(anyAction, 0, 3).Draw(t, ""),
		}
	})
	anyRound := rapid.Custom(func(t *rapid.T) round {
		return round{rapid.SliceOfN(anyStep, 1, 6).Draw(t, ""), oneOf(t, 0, 0, ms, ms, 2*ms, 5*ms, 30*ms)}
	})
	for range 3 { // rapid's slices are short
		p.rounds = append(p.rounds, rapid.SliceOfN(anyRound, 0, 8).Draw(t, "")...)
	}
	return p
})
