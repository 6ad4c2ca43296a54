package pydebug

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/internal/bridge"
)

// report is what both the page and the JSON show: a snapshot, with names in place of
// the values that JSON cannot carry.
type report struct {
	Time  time.Time
	Phase string
	// Error says why the rest is missing.
	Error        string `json:",omitempty"`
	Pools        []pool
	Interpreters []interpreter
	Actors       []actors.Node
}

type pool struct {
	pyhost.PoolState
	LastError    string
	Interpreters []int64
}

type interpreter struct {
	pyhost.InterpreterState
	Placement string
}

func newReport(ctx context.Context, rt *pyhost.Runtime) report {
	snapshot, err := rt.Snapshot(ctx)
	r := report{Time: time.Now(), Phase: rt.Phase().String(), Pools: []pool{}, Interpreters: []interpreter{}}
	if err == nil {
		r.Actors, err = bridge.Insides(rt).Tree(ctx)
	}
	if err != nil {
		r.Error = err.Error()
	}
	members := map[int][]int64{}
	slices.SortFunc(snapshot.Interpreters, func(a, b pyhost.InterpreterState) int { return cmp.Compare(a.ID, b.ID) })
	for _, in := range snapshot.Interpreters {
		r.Interpreters = append(r.Interpreters, interpreter{in, in.Placement.String()})
		members[in.Pool] = append(members[in.Pool], in.ID)
	}
	for _, state := range slices.Backward(snapshot.Pools) {
		p := pool{PoolState: state, Interpreters: members[state.ID]}
		if state.LastError != nil {
			p.LastError = state.LastError.Error()
		}
		r.Pools = append(r.Pools, p)
	}
	return r
}

// Busy returns the threads that the page shows a stack for.
func (in interpreter) Busy() []pyhost.ThreadState {
	return slices.DeleteFunc(slices.Clone(in.Threads), func(t pyhost.ThreadState) bool { return len(t.Frames) == 0 && !t.Partial })
}

// Silent reports whether it is a child process that did not say what its threads are.
func (in interpreter) Silent() bool {
	return in.InterpreterState.Placement == pyhost.Process && len(in.Threads) == 0
}

type repeatedFrame struct {
	pyhost.Frame
	Times int
}

// fold keeps a recursion from pushing the other stacks off the page.
func fold(frames []pyhost.Frame) (folded []repeatedFrame) {
	for i, f := range frames {
		if i == 0 || f != frames[i-1] {
			folded = append(folded, repeatedFrame{Frame: f})
		}
		folded[len(folded)-1].Times++
	}
	return folded
}
