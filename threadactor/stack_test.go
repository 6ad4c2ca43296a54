package threadactor

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestStacksThatShareAPlaceAreEachFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := make([]*stack, 3)
		for i := range all {
			all[i] = &stack{owner: int64(7 + i*len(stacks.table))}
		}
		defer func() {
			for _, s := range all {
				for s.holds > 0 {
					s.unhold()
				}
			}
			assert.Zero(t, stacks.nDisplaced.Load())
		}()
		for _, i := range rapid.SliceOf(rapid.IntRange(0, len(all)-1)).Draw(t, "goroutines") {
			if s := all[i]; s.holds > 0 && rapid.Bool().Draw(t, "leaves") {
				s.unhold()
			} else {
				s.hold()
			}
			for _, s := range all {
				if s.holds > 0 {
					require.Same(t, s, stackOf(s.owner))
				} else {
					require.Nil(t, stackOf(s.owner))
				}
			}
		}
	})
}
