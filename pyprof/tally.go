package pyprof

import (
	"encoding/binary"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/pprof/profile"

	"github.com/pyhost/pyhost/engine"
)

// maxLabels bounds the values of each label, so that threads and interpreters that come
// and go do not grow a profile for ever. Later ones are labelled "other".
const maxLabels = 1024

// maxStored bounds the frames of all the stacks together, each stack counting perStack more.
// A recursion has a new stack at every sample. Later ones keep only their innermost frame.
const maxStored, perStack = 8 << 20, 64

// truncated stands for the outer frames of a partial stack.
var truncated = engine.Frame{Function: "(truncated)"}

// tally adds samples up, with one entry for each stack and set of labels.
type tally struct {
	mu                    sync.Mutex
	profile               *profile.Profile
	functions             map[engine.Frame]*profile.Function
	locations             map[engine.Frame]*profile.Location
	samples               map[sampleKey]*profile.Sample
	interpreters, threads labels
	stored                int
}

type sampleKey struct{ interpreter, thread, stack string }

type labels map[uint64]string

func (l labels) of(id uint64) string {
	if l[id] == "" {
		if len(l) == maxLabels {
			return "other"
		}
		l[id] = strconv.FormatUint(id, 10)
	}
	return l[id]
}

func newTally(start time.Time, period time.Duration) *tally {
	cpu := &profile.ValueType{Type: "cpu", Unit: "nanoseconds"}
	return &tally{
		profile: &profile.Profile{
			SampleType:        []*profile.ValueType{cpu, {Type: "wall", Unit: "nanoseconds"}, {Type: "samples", Unit: "count"}},
			DefaultSampleType: cpu.Type, PeriodType: cpu, Period: int64(period), TimeNanos: start.UnixNano(),
			// It tells pprof that there is no binary to look names up in.
			Mapping: []*profile.Mapping{{ID: 1, File: "[python]", HasFunctions: true, HasFilenames: true, HasLineNumbers: true}},
		},
		functions: map[engine.Frame]*profile.Function{}, locations: map[engine.Frame]*profile.Location{},
		samples: map[sampleKey]*profile.Sample{}, interpreters: labels{}, threads: labels{},
	}
}

func (t *tally) add(s engine.Sample) {
	t.mu.Lock()
	defer t.mu.Unlock()
	stack := make([]*profile.Location, 0, len(s.Frames)+1)
	for _, f := range slices.Backward(s.Frames) {
		if !f.Own() {
			stack = append(stack, t.location(f))
		}
	}
	if len(stack) == 0 {
		return
	}
	if s.Partial {
		stack = append(stack, t.location(truncated))
	}
	key := sampleKey{t.interpreters.of(uint64(s.Interpreter)), t.threads.of(s.Thread), idsOf(stack)}
	if t.samples[key] == nil && t.stored >= maxStored && len(stack) > 1 {
		stack = []*profile.Location{stack[0], t.location(truncated)}
		key.stack = idsOf(stack)
	}
	sum := t.samples[key]
	if sum == nil {
		t.stored += len(stack) + perStack
		sum = &profile.Sample{
			Location: stack, Value: make([]int64, len(t.profile.SampleType)),
			Label: map[string][]string{"interpreter": {key.interpreter}, "thread": {key.thread}},
		}
		t.samples[key], t.profile.Sample = sum, append(t.profile.Sample, sum)
	}
	for i, value := range []int64{int64(s.CPU), int64(s.Wall), s.Count} {
		sum.Value[i] += value
	}
}

func idsOf(stack []*profile.Location) string {
	var ids []byte
	for _, l := range stack {
		ids = binary.AppendUvarint(ids, l.ID)
	}
	return string(ids)
}

func (t *tally) location(f engine.Frame) *profile.Location {
	l := t.locations[f]
	if l == nil {
		line := profile.Line{Function: t.function(f), Line: int64(f.Line)}
		l = &profile.Location{ID: uint64(len(t.locations) + 1), Mapping: t.profile.Mapping[0], Line: []profile.Line{line}}
		t.locations[f], t.profile.Location = l, append(t.profile.Location, l)
	}
	return l
}

func (t *tally) function(f engine.Frame) *profile.Function {
	f.Line = 0
	fn := t.functions[f]
	if fn == nil {
		// With a SystemName, pprof would take "<locals>" for a C++ template and strip it.
		fn = &profile.Function{ID: uint64(len(t.functions) + 1), Name: nameOf(f), Filename: f.File}
		t.functions[f], t.profile.Function = fn, append(t.profile.Function, fn)
	}
	return fn
}

// nameOf tells the bodies of modules apart, since pprof merges functions by name.
func nameOf(f engine.Frame) string {
	if f.Function != "<module>" {
		return f.Function
	}
	dir, file := path.Split(f.File)
	if strings.HasPrefix(file, "__") {
		file = path.Join(path.Base(dir), file)
	}
	return f.Function + " " + file
}
