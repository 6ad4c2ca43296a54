// Package explore runs drawn programs against the actors, on the bare engine and
// in fake time, and checks the invariants that package messages states.
//
// A seed fixes the programs: their steps, which of them race, and every delay and
// deadline. Go's scheduler orders what happens at the same fake instant, and no
// seed fixes that, so a replay runs its program many times. checks.mk has the commands.
package explore

import (
	"flag"
	"fmt"
	"maps"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"
	"pgregory.net/rapid"
)

const defaultPrograms = 300

var repeat = flag.Int("explore.repeat", 1, "how often to run each program")

func TestMain(m *testing.M) {
	// The command line can still change these.
	for name, value := range map[string]string{"seed": "1", "checks": strconv.Itoa(defaultPrograms), "nofailfile": "true", "shrinktime": "20s"} {
		_ = flag.Set("rapid."+name, value) // rapid has them all
	}
	debug.SetGCPercent(800) // each runtime's registry is 32,768 maps
	goleak.VerifyTestMain(m)
}

func TestInterleavings(t *testing.T) {
	const repeatWhileShrinking = 20
	runs, explored, reached := *repeat, 0, map[string]int{}
	var last string // the latest failure, which is the smallest and may not come again
	defer func() { t.Logf("reached: %v\n%s", reached, last) }()
	rapid.Check(t, func(rt *rapid.T) {
		p := programs.Draw(rt, "program")
		explored++
		for range runs {
			w := newWorld(p)
			inBubble(t, w)
			if len(w.violations) > 0 {
				runs = max(runs, repeatWhileShrinking)
				last = fmt.Sprintf("%s\n%#v", strings.Join(w.violations, "\n"), p)
				rt.Fatal("an invariant is broken")
			}
			for what := range maps.Keys(w.reached) {
				reached[what]++
			}
		}
	})
	// Only the default programs are known to hit them all.
	if flag.Lookup("rapid.seed").Value.String() == "1" && explored >= defaultPrograms {
		for _, victim := range []string{"runtime", "interpreter", "queue", "worker", "guest", "helper", "pool", "bouncer"} {
			assert.NotZero(t, reached["panic in "+victim], "no panic in any %s", victim)
		}
	}
}

// inBubble turns the goroutines that w leaves behind into a violation.
func inBubble(t *testing.T, w *world) {
	// Fake time stands still while a goroutine spins or waits for a mutex.
	defer time.AfterFunc(time.Minute, func() {
		debug.SetTraceback("all")
		panic(fmt.Sprintf("time stands still in %#v", w.program))
	}).Stop()
	failedBefore := t.Failed()
	defer func() {
		if left := recover(); left != nil {
			w.failf("goroutines: %v", left)
		}
		if t.Failed() && !failedBefore {
			t.Logf("the race detector's report is about %#v", w.program)
		}
	}()
	synctest.Test(t, func(*testing.T) { w.run() })
}
