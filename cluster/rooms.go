package cluster

import (
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost/cluster/internal/link"
	"github.com/pyhost/pyhost/internal/wire"
)

// rooms tells one client how many calls it can have in each of a node's pools without
// any waiting there. Any goroutine may use it.
type rooms struct {
	services []*service
	// calls counts the client's in each pool, and told is what it last heard.
	calls, told []atomic.Int64
	filled      chan struct{}
}

func newRooms(services []*service) *rooms {
	n := len(services)
	return &rooms{services, make([]atomic.Int64, n), make([]atomic.Int64, n), make(chan struct{}, 1)}
}

func (r *rooms) enter(pool int) {
	if r.calls[pool].Add(1) < r.told[pool].Load() {
		return // the client is not waiting for news
	}
	nudge(r.filled)
}

// nudge leaves a token, unless one is there.
func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (r *rooms) leave(pool int) { r.calls[pool].Add(-1) }

// tell returns a pool's room, which the caller is to send.
func (r *rooms) tell(pool int) int64 {
	room := int64(r.services[pool].Room()) + r.calls[pool].Load()
	r.told[pool].Store(room)
	return room
}

// report sends what no Reply has: a call that has turned out to be a coroutine makes
// room, and other clients come and go. It looks often once the client has used its
// room, and then ever less.
func (r *rooms) report(l *link.Link) {
	timer := time.NewTimer(l.Beat)
	defer timer.Stop()
	for wait, filled := l.Beat, r.filled; ; timer.Reset(wait) {
		select {
		case <-l.Life.Done():
			return
		case <-filled:
			wait, filled = soon, nil
			continue
		case <-timer.C:
		}
		f, due := wire.Frame{Kind: wire.Room}, wait == l.Beat
		for pool := range r.services {
			was, room := r.told[pool].Load(), r.tell(pool)
			f.Data, due = appendNumber(f.Data, room), due || room != was
		}
		if due {
			_ = l.Send(l.Life, &f) // the next turn sees that the link has ended
		}
		wait, filled = min(2*wait, l.Beat), r.filled
	}
}
