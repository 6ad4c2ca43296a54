package cluster

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/cluster/internal/link"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
)

// maxBacklog is how many bytes of Replies may wait for a client before its requests do.
const maxBacklog = 64 << 20

// backlog holds back a client's requests while it is slow to read. A result's size is not
// known beforehand and none may be dropped, so requests that the pool has already can take
// it over the limit. Any goroutine may use it.
type backlog struct {
	bytes atomic.Int64
	// head is held by the oldest request that waits.
	head  chan struct{}
	eased chan struct{}
}

func newBacklog() *backlog {
	return &backlog{head: make(chan struct{}, 1), eased: make(chan struct{}, 1)}
}

// add counts a Reply until the link has taken it.
func (b *backlog) add(reply *wire.Frame) (taken func()) {
	size := int64(link.Size(reply))
	b.bytes.Add(size)
	return func() {
		if left := b.bytes.Add(-size); left < maxBacklog && left+size >= maxBacklog {
			nudge(b.eased)
		}
	}
}

// admit waits until a request may begin. Those that have waited go one by one, or they
// would all begin before the first result is counted. One that is not Quick lets the next go.
func (b *backlog) admit(ctx context.Context) (answered func(), err error) {
	if b.bytes.Load() < maxBacklog {
		return func() {}, nil
	}
	if err := actors.Offer(ctx, ctx, b.head, struct{}{}); err != nil {
		return nil, messages.NotRun(err)
	}
	next := sync.OnceFunc(func() { <-b.head })
	for b.bytes.Load() >= maxBacklog {
		if _, err := actors.Await(ctx, ctx, b.eased); err != nil {
			next()
			return nil, messages.NotRun(err)
		}
	}
	slow := time.AfterFunc(quick, next)
	return func() {
		slow.Stop()
		next()
	}, nil
}
