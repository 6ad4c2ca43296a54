package actors

import "sync/atomic"

// cacheLine pads words that different cores write.
type cacheLine [64]byte

// ring is a bounded queue for many producers and consumers. A channel would do,
// but a consumer that polls one fights its producers for the channel's lock.
//
// A cell's turn says who may use it next: the producer of position n when it is
// 2n, and the consumer of position n when it is 2n+1.
type ring struct {
	cells []cell
	_     cacheLine
	tail  atomic.Uint64
	_     cacheLine
	head  atomic.Uint64
	_     cacheLine
}

type cell struct {
	turn atomic.Uint64
	msg  any
}

// init takes a capacity that is a power of two.
func (r *ring) init(capacity int) {
	r.cells = make([]cell, capacity)
	for i := range r.cells {
		r.cells[i].turn.Store(2 * uint64(i))
	}
}

func (r *ring) at(pos uint64) *cell { return &r.cells[pos&uint64(len(r.cells)-1)] }

// push returns the message's position, and whether there was room.
func (r *ring) push(msg any) (uint64, bool) {
	for {
		pos := r.tail.Load()
		c := r.at(pos)
		switch turn := c.turn.Load(); {
		case turn < 2*pos:
			return 0, false
		case turn == 2*pos && r.tail.CompareAndSwap(pos, pos+1):
			c.msg = msg
			c.turn.Store(2*pos + 1)
			return pos, true
		}
	}
}

// pop returns nil if the oldest message is not there yet.
func (r *ring) pop() any {
	for {
		pos := r.head.Load()
		c := r.at(pos)
		switch turn := c.turn.Load(); {
		case turn <= 2*pos:
			return nil
		case turn == 2*pos+1 && r.head.CompareAndSwap(pos, pos+1):
			msg := c.msg
			c.msg = nil
			c.turn.Store(2 * (pos + uint64(len(r.cells))))
			return msg
		}
	}
}

// ready reports whether pop is worth trying.
func (r *ring) ready() bool {
	pos := r.head.Load()
	return r.at(pos).turn.Load() > 2*pos
}
