package explore

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"
	"testing/synctest"
	"time"

	"github.com/pyhost/pyhost/runtimeactor"
)

// world is one run of a program.
type world struct {
	program
	rt     *runtimeactor.Client
	engine *spyEngine
	slots  [3]atomic.Pointer[interpreter] // the first is the main one
	pool   *pool                          // nil if there is none
	// ending is set before the runtime is closed or made to fail.
	ending atomic.Bool
	// exited is set before any runtime.Goexit, and stuck before any task gets stuck.
	exited, stuck atomic.Bool

	steps sync.WaitGroup
	// clock orders the events of one instant.
	clock atomic.Int64

	// mu guards what follows, and whatever else the checks keep that is not atomic.
	mu         sync.Mutex
	violations []string
	reached    map[string]bool
	unfinished map[*turn]bool
	// whenQuiet are checked after each round, and atLast once the runtime has ended.
	whenQuiet, atLast []func()
	hooks             hookRecords
	pauses            pauseRecords
	phases            phaseRecords
	exitHooks         exitHookRecords
	raised            map[string]int
}

// turn is a step being taken.
type turn struct {
	step
	ctx     context.Context
	cancel  context.CancelFunc
	earlier []*turn
}

type stepFunc = func(*world, *turn)

var steps = map[string]weighted[stepFunc]{
	"call":          {8, (*world).call},
	"eval":          {6, (*world).eval},
	"ensure":        {8, (*world).ensure},
	"cancel":        {5, (*world).cancel},
	"interrupt":     {2, (*world).interrupt},
	"pend":          {6, (*world).pend},
	"pendAndWait":   {3, (*world).pendAndWait},
	"pause":         {2, (*world).pause},
	"pauseAll":      {1, (*world).pauseAll},
	"addHook":       {4, (*world).addHook},
	"atExit":        {2, (*world).atExit},
	"inspect":       {1, (*world).inspect},
	"create":        {3, (*world).create},
	"close":         {1, (*world).close},
	"advance":       {12, (*world).advance},
	"finalize":      {1, (*world).finalize},
	"poison":        {1, (*world).poison},
	"trap":          {1, (*world).trap},
	"poolCall":      {16, (*world).poolCall},
	"poolLease":     {5, (*world).poolLease},
	"poolEach":      {4, (*world).poolEach},
	"poolChange":    {3, (*world).poolChange},
	"poolKill":      {3, (*world).poolKill},
	"poolBadStarts": {2, (*world).poolBadStarts},
	"poolPoison":    {1, (*world).poolPoison},
	"poolClose":     {1, (*world).poolClose},
}

func newWorld(p program) *world {
	return &world{program: p, reached: map[string]bool{}, unfinished: map[*turn]bool{}, raised: map[string]int{}, hooks: hookRecords{adding: map[int64]*hook{}}}
}

func (w *world) run() {
	w.engine = newSpyEngine(w)
	w.rt = runtimeactor.Spawn(w.engine, w.interval, slog.New(slog.DiscardHandler))
	w.watchPhases()
	w.openMain()
	if !w.staged {
		w.setUp()
	}
	var turns []*turn
	for _, r := range w.rounds {
		first := len(turns)
		for _, s := range r.steps {
			t := &turn{step: s, earlier: turns}
			if t.ctx, t.cancel = context.WithCancel(context.Background()); s.patience != 0 {
				t.ctx, t.cancel = context.WithTimeout(t.ctx, s.delay+s.patience)
			}
			defer t.cancel()
			turns = append(turns, t)
		}
		for _, t := range turns[first:] {
			w.launch(t)
		}
		w.rest(r.rest)
	}
	w.finish()
}

// setUp brings the runtime to where most programs start.
func (w *world) setUp() {
	w.start()
	for i, variant := range []int{w.layout % placements, w.layout / placements} {
		w.create(&turn{step: step{target: i + 1, variant: variant}, ctx: context.Background()})
	}
	if w.limits.Size > 0 {
		w.openPool()
	}
}

func (w *world) launch(t *turn) {
	w.locked(func() { w.unfinished[t] = true })
	w.steps.Go(func() {
		defer w.locked(func() { delete(w.unfinished, t) })
		time.Sleep(t.delay)
		for range t.yields {
			runtime.Gosched()
		}
		steps[t.op].do(w, t)
	})
}

// rest always moves the clock, so that an earlier round is an earlier instant.
func (w *world) rest(d time.Duration) {
	time.Sleep(max(d, time.Nanosecond))
	synctest.Wait()
	w.check(&w.whenQuiet)
}

// finish needs no cancellation: every step ends by itself.
func (w *world) finish() {
	for _, stage := range []func(){w.start, w.steps.Wait, w.awaitPending, w.probeHooks, w.probePool, w.closeForGood} {
		if !w.ends(stage) {
			return
		}
	}
	w.rest(tooLong)
	if n := w.rt.System.Live(); n != 0 {
		w.failf("lifecycle: %d actors are left", n)
	}
	w.check(&w.atLast)
}

// forever is longer than all that a program can wait for.
const forever = 20 * time.Minute

func (w *world) ends(fn func()) bool {
	done := make(chan struct{})
	go func() {
		defer close(done)
		fn()
	}()
	select {
	case <-done:
		return true
	case <-time.After(forever):
	}
	var left []step
	w.locked(func() {
		for t := range w.unfinished {
			left = append(left, t.step)
		}
	})
	w.failf("liveness: %s never ends; the unfinished steps are %+v", runtime.FuncForPC(reflect.ValueOf(fn).Pointer()).Name(), left)
	return false
}

func (w *world) locked(fn func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fn()
}

// read returns what fn does, under the lock.
func read[T any](w *world, fn func() T) (v T) {
	w.locked(func() { v = fn() })
	return v
}

func (w *world) later(checks *[]func(), check func()) {
	w.locked(func() { *checks = append(*checks, check) })
}

func (w *world) check(checks *[]func()) {
	for _, check := range read(w, func() []func() { return *checks }) {
		check()
	}
}

func (w *world) failf(format string, args ...any) {
	w.locked(func() { w.violations = append(w.violations, fmt.Sprintf(format, args...)) })
}

func (w *world) expect(ok bool, format string, args ...any) {
	if !ok {
		w.failf(format, args...)
	}
}

// reach notes a situation that the exploration is meant to bring about.
func (w *world) reach(what string) { w.locked(func() { w.reached[what] = true }) }
