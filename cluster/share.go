package cluster

import (
	"time"

	"github.com/pyhost/pyhost/internal/wire"
)

// class is how a request competes for a node's threads.
type class uint8

const (
	roaming class = iota // it could run on any node, and waits in the client for room
	bound                // it can run on only one
	pending              // it needs no free thread
)

// share is one node's part of a pool. The client's lock guards it.
type share struct {
	peer     *peer
	balancer *balancer
	index    int
	// calls counts the client's requests for a thread there, and roaming those of that
	// class. room is how many the node can run at once.
	calls, roaming, room int
	// refusing is set from a refusal until the node has room again.
	refusing bool
	// lanes has those in use, by interpreter. direct counts the keyed calls that are in none.
	lanes       map[int64]*lane
	direct      int
	directByKey map[string]int

	// The Quick replies that came while its room was not enough, in this period and
	// in the one before it.
	period             int64
	quickNow, quickAgo int
}

var epoch = time.Now()

// currentPeriod counts in the time of a Quick call.
func currentPeriod() int64 { return int64(time.Since(epoch) / quick) }

func (s *share) count(c class, n int) {
	if c != pending {
		s.calls += n
	}
	if c == roaming {
		s.roaming += n
	}
}

func (s *share) setRoom(room int) { s.room, s.refusing = room, s.refusing && room <= 0 }

func (s *share) answered(r *request, reply *wire.Frame) {
	s.room, s.refusing = int(int64(reply.Ref)), reply.Flags&wire.Refused != 0
	pressed := s.calls > max(s.room, 1) || s.balancer.waiting.Len() > 0 || s.direct > 1 || len(s.lanes) > 0
	if reply.Flags&wire.Quick != 0 && r.class != pending && pressed {
		s.advance(currentPeriod())
		s.quickNow++
	}
}

func (s *share) advance(period int64) {
	if period > s.period+1 {
		s.quickNow = 0
	}
	if period > s.period {
		s.period, s.quickNow, s.quickAgo = period, 0, s.quickNow
	}
}

func (s *share) free() int { return s.room - s.calls }

// takes reports whether a call that could go anywhere may go here. A call that waits
// on a node can neither move to one that is free first nor outlive it. So it takes
// only its room, and as many more as it has just been getting through in a moment,
// which hides the network. One call is always let in, or other clients could keep it out.
func (s *share) takes(period int64) bool { return s.calls < max(s.room, 1)+s.ahead(period) }

// ahead is how many calls may be sent for which there is no thread yet.
func (s *share) ahead(period int64) int {
	s.advance(period)
	return max(s.quickNow, s.quickAgo)
}
