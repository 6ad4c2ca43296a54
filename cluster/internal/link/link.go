// Package link carries frames between a client and a node over Proto.Actor's
// remoting. A link delivers every frame in order, or ends.
//
// Remoting needs a connection in each direction. The client opens both, with
// mutual TLS, so it listens on nothing and may be behind a firewall.
package link

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
)

const (
	// MaxFrame bounds the parts of a frame together.
	MaxFrame = 256 << 20
	// maxQueued is how many chunks may be unwritten before the next frame waits.
	maxQueued = 512
)

var errBroken = errors.New("the connection was closed")

// Link is one client's connection to one node, from either side. Any goroutine may use it.
type Link struct {
	// Life ends with the link, and has the cause that End was first given.
	Life context.Context
	End  context.CancelCauseFunc
	// Peer is the other side's address.
	Peer string
	// Beat is how often each side makes itself heard.
	Beat time.Duration

	remoting *remoting
	in, out  *conn
	dialled  atomic.Bool
	// delivering is set while this side reads nothing, and so may have stopped the peer.
	delivering atomic.Bool
	opened     chan struct{}
	other      *actor.PID
	// stream is set before the first chunk counts as written.
	stream *outbound

	// turn has a token while nobody is sending, from the start of Serve to its end.
	turn    chan struct{}
	scratch []byte
	chunker chunker
	queued  atomic.Int64
	drained chan struct{}
}

func newLink(r *remoting, in, out *tls.Conn, silence time.Duration) *Link {
	l := &Link{
		Peer: in.RemoteAddr().String(), Beat: silence / beats, remoting: r, in: &conn{Conn: in}, out: &conn{Conn: out},
		opened: make(chan struct{}, 1), turn: make(chan struct{}, 1), drained: make(chan struct{}, 1),
	}
	l.Life, l.End = context.WithCancelCause(context.Background())
	l.chunker.link = l
	return l
}

// conn notes any sign of life, even in the middle of a large frame.
type conn struct {
	*tls.Conn
	heard atomic.Bool
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.heard.Store(true)
	return n, err
}

// Close skips TLS's goodbye, which would wait for a frozen peer.
func (c *conn) Close() error { return c.NetConn().Close() }

// Serve passes each frame to handle, which must not block, and returns why the link
// has ended. An error from handle ends it. Every Link is to be served, once.
func (l *Link) Serve(handle func(*wire.Frame) error) error {
	r, registry := l.remoting, l.remoting.system.ProcessRegistry
	self, _ := registry.Add(&inbox{link: l, handle: handle}, registry.NextId())
	defer registry.Remove(self)
	l.other = actor.NewPID(fmt.Sprintf("%slink-%x", scheme, self.Id), "inbox")
	r.links.Store(l.other.Address, l)
	defer r.links.Delete(l.other.Address)

	server := grpc.NewServer(grpc.MaxConcurrentStreams(1), grpc.WaitForHandlers(true),
		grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window))
	remote.RegisterRemotingServer(server, guard{link: l, inbox: self})
	var serving sync.WaitGroup
	serving.Go(func() { l.End(server.Serve(&accepted{link: l})) })
	l.post(nil) // which opens the endpoint
	l.turn <- struct{}{}

	beat := time.NewTicker(l.Beat)
	l.watch(beat.C)
	beat.Stop()

	_, _ = l.in.Close(), l.out.Close() // gRPC may have closed them
	server.Stop()
	serving.Wait()
	// A later message, or a later opening, would make a new endpoint.
	<-l.turn
	<-l.opened
	r.system.EventStream.Publish(&remote.EndpointTerminatedEvent{Address: l.other.Address})
	return context.Cause(l.Life)
}

// CheckSize returns an error if f is too large to send.
func CheckSize(f *wire.Frame) error {
	if n := Size(f); n > MaxFrame {
		return fmt.Errorf("%w: %d bytes are too many for a cluster, whose limit is %d MiB", codec.ErrConversion, n, MaxFrame>>20)
	}
	return nil
}

// Size is what counts towards MaxFrame.
func Size(f *wire.Frame) int { return len(f.Text) + len(f.Shape) + len(f.Data) }

// Send queues a copy of f, which has passed CheckSize. It waits for room until ctx
// or the link ends, and after an error nothing of f has been sent.
func (l *Link) Send(ctx context.Context, f *wire.Frame) error { return l.send(ctx, f, false) }

// SendAlone is Send for a frame that has no others to share a batch with. A small one
// goes straight onto the endpoint's stream, since waking the writer takes a fifth of a
// call. That cannot block if the peer has read what came before; else it ignores ctx.
func (l *Link) SendAlone(ctx context.Context, f *wire.Frame) error { return l.send(ctx, f, true) }

func (l *Link) send(ctx context.Context, f *wire.Frame, alone bool) error {
	if _, err := actors.Await(ctx, l.Life, l.turn); err != nil {
		return err
	}
	defer func() { l.turn <- struct{}{} }()
	for l.queued.Load() >= maxQueued {
		if _, err := actors.Await(ctx, l.Life, l.drained); err != nil {
			return err
		}
	}
	if err := messages.Over(ctx, l.Life); err != nil {
		return err
	}
	l.scratch, _ = wire.Write(&l.chunker, f, l.scratch) // it is small enough, and a chunker does not fail
	last := l.chunker.chunk
	if l.chunker.chunk = nil; alone && Size(f) < len(last) && l.queued.Load() == 0 { // last is all of it
		l.stream.sendChunk(last)
	} else {
		l.post(last)
	}
	return nil
}

// chunker posts each chunk as it fills, so that the peer hears from a side that is
// still copying a large frame.
type chunker struct {
	link  *Link
	chunk []byte
}

func (c *chunker) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), chunkSize-len(c.chunk))
		if c.chunk, rest = append(c.chunk, rest[:n]...), rest[n:]; len(c.chunk) == chunkSize {
			c.link.post(c.chunk)
			c.chunk = nil
		}
	}
	return len(p), nil
}

func (l *Link) post(chunk []byte) {
	l.queued.Add(1)
	l.remoting.SendMessage(l.other, nil, wrapperspb.Bytes(chunk), nil, 0)
}

func (l *Link) written(chunks int) {
	l.queued.Add(int64(-chunks))
	select {
	case l.drained <- struct{}{}:
	default:
	}
}
