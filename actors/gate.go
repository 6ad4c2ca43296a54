package actors

import (
	"context"
	"sync/atomic"

	"github.com/pyhost/pyhost/messages"
)

// Gate counts the callers that an actor has accepted, without a message for
// each, so that closing can wait for them. Any goroutine may use it.
type Gate struct {
	// Life ends on Abort, with its cause.
	Life  context.Context
	Abort context.CancelCauseFunc

	outer   *Gate
	onEmpty atomic.Pointer[func()]
	_       cacheLine
	word    atomic.Int64 // callers inside, plus shut
	_       cacheLine
}

const (
	shut = 1 << 62
	// resident is what one counts for that stays inside without calling.
	resident = 1 << 32
)

// NewGate returns an open gate that is aborted when life ends.
func NewGate(life context.Context) *Gate {
	g := new(Gate)
	g.Life, g.Abort = context.WithCancelCause(life)
	return g
}

// Inner returns a gate that can be shut alone, and whose callers also pass g.
func (g *Gate) Inner() *Gate {
	inner := NewGate(g.Life)
	inner.outer = g
	return inner
}

// Enter accepts a caller, who must Leave, or says why not.
func (g *Gate) Enter(ctx context.Context) error {
	_, err := g.EnterCounting(ctx)
	return err
}

// EnterCounting is Enter that also counts the callers inside.
func (g *Gate) EnterCounting(ctx context.Context) (int, error) {
	if err := messages.Over(ctx, g.Life); err != nil {
		return 0, messages.NotRun(err)
	}
	var most int64
	for at := g; at != nil; at = at.outer {
		most = max(most, at.word.Add(1))
	}
	if most > shut {
		g.Leave()
		return 0, messages.NotRun(messages.ErrClosed)
	}
	return int(most % resident), nil
}

// Settle makes a caller that is inside a resident, which EnterCounting does not count. It leaves by MoveOut.
func (g *Gate) Settle() { g.LeaveN(1 - resident) }

// MoveOut is Leave for a resident.
func (g *Gate) MoveOut() { g.LeaveN(resident) }

// EnterBeside accepts a caller even though the gate is shut, unless the last has left.
func (g *Gate) EnterBeside() bool {
	late := false
	for at := g; at != nil; at = at.outer {
		late = (at.word.Add(1) > shut && at.onEmpty.Load() == nil) || late
	}
	if late {
		g.Leave()
	}
	return !late
}

// EnterN accepts as many of n callers as keep their number within limit, and
// returns how many that is. It is for a gate that is not an Inner one.
func (g *Gate) EnterN(ctx context.Context, n, limit int) (int, error) {
	if err := messages.Over(ctx, g.Life); err != nil {
		return 0, messages.NotRun(err)
	}
	for {
		inside := g.word.Load()
		if inside >= shut {
			return 0, messages.NotRun(messages.ErrClosed)
		}
		got := min(int64(n), int64(limit)-inside)
		if got == 0 || g.word.CompareAndSwap(inside, inside+got) {
			return int(got), nil
		}
	}
}

// Hold is Enter on behalf of a caller that is inside, so it is never refused.
func (g *Gate) Hold() {
	for at := g; at != nil; at = at.outer {
		at.word.Add(1)
	}
}

// Inside counts the callers that have not left.
func (g *Gate) Inside() int { return int(g.word.Load() % resident) }

// Leave undoes Enter.
func (g *Gate) Leave() { g.LeaveN(1) }

// LeaveN lets n callers leave.
func (g *Gate) LeaveN(n int) {
	for at := g; at != nil; at = at.outer {
		if at.word.Add(int64(-n)) == shut {
			at.reportEmpty()
		}
	}
}

// Shut refuses new callers, and calls onEmpty once the last has left. Call it once.
func (g *Gate) Shut(onEmpty func()) {
	g.onEmpty.Store(&onEmpty)
	if g.word.Add(shut) == shut {
		g.reportEmpty()
	}
}

func (g *Gate) reportEmpty() {
	if f := g.onEmpty.Swap(nil); f != nil {
		(*f)()
	}
}
