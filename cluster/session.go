package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/cluster/internal/link"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/bridge"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
)

// maxHeld bounds the bytes of all the requests that a node has in progress.
const maxHeld = 1 << 30

var (
	errLeaving  = messages.NotRun(fmt.Errorf("%w: the node is draining", pyhost.ErrClosed))
	errNodeFull = messages.NotRun(fmt.Errorf("%w: the node has %d MiB of arguments in hand", pyhost.ErrQueueFull, maxHeld>>20))
	errNoStream = messages.NotRun(errors.New("pyhost: the node has no such stream"))
)

// session is one client, as a node serves it. Nothing of it outlasts the link.
type session struct {
	node    *Node
	link    *link.Link
	rooms   *rooms
	crew    *crew
	backlog *backlog
	// leaving is set once the client has been told so.
	leaving atomic.Bool
	// busy counts the requests whose Reply has yet to be sent.
	busy atomic.Int32

	mu      sync.Mutex
	cancels map[uint64]context.CancelFunc
	streams map[uint64]bridge.Cursor
}

func (n *Node) serveClient(l *link.Link) {
	s := &session{node: n, link: l, crew: newCrew(), backlog: newBacklog(), rooms: newRooms(n.services), cancels: map[uint64]context.CancelFunc{}, streams: map[uint64]bridge.Cursor{}}
	defer context.AfterFunc(n.life, func() { l.End(pyhost.ErrClosed) })()
	defer context.AfterFunc(n.serving, func() { s.leaving.Store(l.Send(l.Life, &wire.Frame{Kind: wire.Leaving}) == nil) })()
	s.crew.do(func() { s.rooms.report(l) })
	cause := l.Serve(s.receive)

	s.mu.Lock()
	unfinished := len(s.cancels) + len(s.streams)
	s.mu.Unlock()
	if errors.Is(cause, errGarbled) || errors.Is(cause, ErrVersion) || unfinished > 0 {
		n.log.Warn("pyhost: the node lost a client", "client", l.Peer, "unfinished", unfinished, "error", cause)
	}
	s.crew.dismiss()
	for _, stream := range s.streams {
		stream.Close(l.Life)
	}
}

func (s *session) receive(f *wire.Frame) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch cancel, known := s.cancels[f.ID]; {
	case f.Kind == wire.Cancel:
		if known {
			cancel()
		}
		return nil
	// A stream can have a Step and a Shut in progress, and a Reply overtakes its bookkeeping.
	case known || s.streams[f.ID] != nil || int(s.busy.Load())+len(s.streams) >= 4*maxOutstanding:
		return errGarbled
	}
	pool, route, err := decodeRoute(f.Shape, len(s.node.services))
	if err != nil {
		return err
	}
	ctx, cancel := limited(s.link.Life, time.Duration(f.Ref))
	s.cancels[f.ID] = cancel
	s.busy.Add(1)
	s.crew.do(func() {
		defer s.busy.Add(-1)
		reply := s.answer(ctx, f, pool, route)
		defer s.backlog.add(reply)()
		cancel()
		s.mu.Lock()
		delete(s.cancels, f.ID)
		s.mu.Unlock()
		send := s.link.Send
		if s.busy.Load() == 1 {
			send = s.link.SendAlone
		}
		_ = send(s.link.Life, reply) // or the client knows that the link has ended
	})
	return nil
}

func limited(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit > 0 {
		return context.WithTimeout(ctx, limit)
	}
	return context.WithCancel(ctx)
}

func (s *session) answer(ctx context.Context, f *wire.Frame, pool int, route bridge.Route) *wire.Frame {
	start := time.Now()
	data, err := s.perform(ctx, f, pool, route)
	reply := wire.Answer(f.ID, data, err)
	if tooLarge := link.CheckSize(reply); tooLarge != nil {
		reply = wire.Answer(f.ID, nil, fmt.Errorf("pyhost: the result: %w", tooLarge))
	}
	switch {
	case messages.IsNotRun(err) && (errors.Is(err, pyhost.ErrClosed) || errors.Is(err, pyhost.ErrPoolDown) || errors.Is(err, pyhost.ErrQueueFull)):
		reply.Flags |= wire.Refused
	case time.Since(start) < quick:
		reply.Flags |= wire.Quick
	}
	reply.Ref = uint64(s.rooms.tell(pool))
	return reply
}

func (s *session) perform(ctx context.Context, f *wire.Frame, pool int, route bridge.Route) ([]byte, error) {
	switch {
	case f.Kind == wire.Step || f.Kind == wire.Shut:
		return s.advance(ctx, f)
	case s.leaving.Load():
		return nil, errLeaving
	case f.Kind == wire.Run || f.Kind == wire.Open:
		return s.run(ctx, f, pool, route)
	case f.Kind == wire.Locate:
		id, width, err := s.node.services[pool].Locate(ctx, route)
		return appendNumber(appendNumber(nil, id), int64(width)), err
	}
	return nil, messages.NotRun(fmt.Errorf("%w: the node got a request of kind %d", ErrVersion, f.Kind))
}

func (s *session) run(ctx context.Context, f *wire.Frame, pool int, route bridge.Route) ([]byte, error) {
	service, request := s.node.services[pool], engine.Request{Op: engine.Op(f.Op), Text: string(f.Text), Data: f.Data}
	if err := service.check(request); err != nil {
		return nil, messages.NotRun(err)
	}
	size := int64(link.Size(f))
	defer s.node.held.Add(-size)
	if s.node.held.Add(size) > maxHeld {
		return nil, errNodeFull
	}
	answered, err := s.backlog.admit(ctx)
	if err != nil {
		return nil, err
	}
	defer answered()
	if !route.Pending {
		s.rooms.enter(pool)
		defer s.rooms.leave(pool)
	}
	if f.Kind == wire.Run {
		return service.At(route).Run(ctx, request)
	}
	stream, err := service.At(route).Open(ctx, request)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.streams[f.ID] = stream
	}
	return nil, err
}

func (s *session) advance(ctx context.Context, f *wire.Frame) ([]byte, error) {
	id := uint64(numberAt(f.Data, 0))
	s.mu.Lock()
	stream := s.streams[id]
	if f.Kind == wire.Shut {
		delete(s.streams, id)
	}
	s.mu.Unlock()
	if stream == nil {
		return nil, errNoStream
	}
	if f.Kind == wire.Shut {
		stream.Close(ctx)
		return nil, nil
	}
	answered, err := s.backlog.admit(ctx)
	if err != nil {
		return nil, err
	}
	defer answered()
	return stream.Step(ctx)
}
