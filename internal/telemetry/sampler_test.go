package telemetry

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// offer returns how many of the even and of the odd events were timed.
func offer(s *sampler, events int, gap time.Duration) (timed [2]int) {
	for i := range events {
		if time.Sleep(gap); s.pick(1) {
			s.stamp()
			timed[i%2]++
		}
	}
	return timed
}

func inBubble(t *testing.T, test func(s *sampler)) {
	synctest.Test(t, func(*testing.T) {
		defer func(was time.Time) { epoch = was }(epoch)
		epoch = time.Now()
		test(new(sampler))
	})
}

func TestSamplerTimesAllAtAModestRate(t *testing.T) {
	inBubble(t, func(s *sampler) { assert.Equal(t, [2]int{2500, 2500}, offer(s, 5000, 100*time.Microsecond)) })
}

func TestSamplerTimesAnEvenShareOfAFlood(t *testing.T) {
	inBubble(t, func(s *sampler) {
		offer(s, 5000, 10*time.Microsecond)
		timed := offer(s, 20_000, 10*time.Microsecond) // two windows
		assert.InDelta(t, windowEvents, timed[0], 50)
		assert.InDelta(t, windowEvents, timed[1], 50)

		timed = offer(s, 100, time.Second)
		assert.Greater(t, timed[0]+timed[1], 80)
	})
}

func TestSamplerForgetsAFloodAtTheNextCollection(t *testing.T) {
	inBubble(t, func(s *sampler) {
		offer(s, 5000, time.Nanosecond)
		time.Sleep(time.Second)
		s.rest()
		assert.Equal(t, [2]int{5, 5}, offer(s, 10, time.Second))
	})
}
