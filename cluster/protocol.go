package cluster

// The protocol between a client and a node, in the frames of package wire.
//
//	waiting ──room on a node──▶ placed ──▶ sent ──Reply──▶ answered
//	   ▲                          │         │ │
//	   └───────link ended─────────┘         │ └──link ended, or Cancel──▶ may have run
//	   └───────Refused──────────────────────┘
//
// Invariants:
//   - A node answers each request once, unless the link ends. A link never resumes,
//     so no answer outlives it.
//   - A request is sent again only if none of it was sent, or its Reply is Refused.
//   - A Locate has no effect, so a call that has sent only that has not run.
//   - A request counts against its node until the Reply, even if its caller has left.
//   - A node begins no call or step of a client whose Replies have piled up, and drops none.
//   - After Leaving the client hangs up, once it has every Reply and no stream.

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/pyhost/pyhost/internal/bridge"
)

const (
	// maxOutstanding bounds one client's calls and streams on one node.
	maxOutstanding = 4096
	// quick is the time on a node within which a call is Quick.
	quick = 4 * time.Millisecond
	// soon is when to look first for room that no Reply will announce.
	soon = 2 * time.Millisecond
)

var errGarbled = errors.New("the peer broke the protocol")

// greeting is what a node tells each client first.
type greeting struct {
	// ID is new each time that a node starts, and not 0.
	ID uint64
	// Seat decides which keys it has, and is the same after a restart.
	Seat  uint64
	Pools []string
	Rooms []int
}

// A request's route is the pool's index in the greeting, the interpreter, these flags
// and the key.
const (
	routeKeyed = 1 << iota
	routePending
	routeHead = 4 + 8 + 1
)

func encodeRoute(pool int, r bridge.Route) []byte {
	var flags byte
	if r.Keyed {
		flags |= routeKeyed
	}
	if r.Pending {
		flags |= routePending
	}
	buf := binary.LittleEndian.AppendUint32(make([]byte, 0, routeHead+len(r.Key)), uint32(pool))
	return append(append(binary.LittleEndian.AppendUint64(buf, uint64(r.Interpreter)), flags), r.Key...)
}

func setPool(route []byte, pool int) { binary.LittleEndian.PutUint32(route, uint32(pool)) }

func decodeRoute(buf []byte, pools int) (pool int, r bridge.Route, err error) {
	if len(buf) < routeHead || binary.LittleEndian.Uint32(buf) >= uint32(pools) {
		return 0, r, errGarbled
	}
	flags := buf[routeHead-1]
	return int(binary.LittleEndian.Uint32(buf)), bridge.Route{
		Interpreter: int64(binary.LittleEndian.Uint64(buf[4:])), Key: string(buf[routeHead:]),
		Keyed: flags&routeKeyed != 0, Pending: flags&routePending != 0,
	}, nil
}

func appendNumber(buf []byte, n int64) []byte {
	return binary.LittleEndian.AppendUint64(buf, uint64(n))
}

// numberAt returns 0 if there are too few.
func numberAt(buf []byte, i int) int64 {
	if len(buf) < 8*(i+1) {
		return 0
	}
	return int64(binary.LittleEndian.Uint64(buf[8*i:]))
}
