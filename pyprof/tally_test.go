package pyprof

import (
	"testing"
	"time"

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
