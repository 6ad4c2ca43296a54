package pyprof

import (
	"slices"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost/engine"
)

func TestThreadsThatComeAndGoDoNotGrowAProfile(t *testing.T) {
	const threads = 10 * maxLabels
	tally := newTally(time.Now(), time.Millisecond)
	for id := range threads {
		tally.add(engine.Sample{Interpreter: int64(id), Thread: uint64(id), Frames: []engine.Frame{{Function: "f"}}, Count: 1})
	}
	require.Len(t, tally.profile.Sample, maxLabels+1)
	rest := tally.profile.Sample[maxLabels]
	assert.Equal(t, map[string][]string{"interpreter": {"other"}, "thread": {"other"}}, rest.Label)
	assert.Equal(t, []int64{0, 0, threads - maxLabels}, rest.Value)
}

func TestStacksAreNamedForPprof(t *testing.T) {
	own := engine.Frame{File: "<pyhost _aio.py>", Function: "run"}
	tally := newTally(time.Now(), time.Millisecond)
	tally.add(engine.Sample{Frames: []engine.Frame{own}})
	tally.add(engine.Sample{Partial: true, Frames: []engine.Frame{
		{File: "/app/main.py", Function: "<module>"}, own, {File: "/app/shop/__init__.py", Function: "<module>"}, {Function: "f"},
	}})
	require.NoError(t, tally.profile.CheckValid())
	require.Len(t, tally.profile.Sample, 1)
	var names []string
	for _, l := range tally.profile.Sample[0].Location {
		names = append(names, l.Line[0].Function.Name)
	}
	assert.Equal(t, []string{"f", "<module> shop/__init__.py", "<module> main.py", "(truncated)"}, names)
}

func TestStacksThatNeverRepeatStopGrowingAProfile(t *testing.T) {
	sums := newTally(time.Now(), time.Millisecond)
	recurse := func(depth int) {
		sums.add(engine.Sample{Frames: slices.Repeat([]engine.Frame{{Function: "f"}}, depth), Count: 1})
	}
	sums.stored = maxStored - 1
	for depth := 3; depth < 103; depth++ {
		recurse(depth)
	}
	recurse(3)
	if assert.Len(t, sums.profile.Sample, 2) {
		whole, cut := sums.profile.Sample[0], sums.profile.Sample[1]
		assert.Equal(t, []int64{2, 99}, []int64{whole.Value[2], cut.Value[2]}, "no sample is lost")
		assert.Equal(t, []*profile.Location{whole.Location[0], sums.location(truncated)}, cut.Location)
	}
}
