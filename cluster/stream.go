package cluster

import (
	"context"
	"time"

	"github.com/pyhost/pyhost/internal/bridge"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/messages"
)

// stream is a generator that is open on a node. It keeps a draining node, and one of
// its peer's tokens, until it is shut.
type stream struct {
	share *share
	id    uint64
}

func (s *stream) ask(ctx context.Context, kind wire.Kind, limit time.Duration) (*wire.Frame, error) {
	return s.share.ask(ctx, kind, bound, wire.Frame{Ref: uint64(limit), Shape: encodeRoute(s.share.index, bridge.Route{}), Data: appendNumber(nil, int64(s.id))})
}

func (s *stream) Step(ctx context.Context) ([]byte, error) {
	p := s.share.peer
	if err := p.client.gate.Enter(ctx); err != nil {
		return nil, err
	}
	defer p.client.gate.Leave()
	reply, err := s.ask(ctx, wire.Step, 0)
	if err != nil {
		return nil, err
	}
	return p.outcome(reply)
}

func (s *stream) Close(ctx context.Context) {
	if _, err := s.ask(ctx, wire.Shut, 0); messages.IsNotRun(err) {
		go s.abandon()
	} else {
		s.forget()
	}
}

// abandon is Close for a caller who does not wait.
func (s *stream) abandon() {
	const patience = 10 * time.Second
	_, _ = s.ask(context.Background(), wire.Shut, patience) // the end of the link shuts it too
	s.forget()
}

func (s *stream) forget() {
	p := s.share.peer
	<-p.outstanding
	p.client.mu.Lock()
	defer p.client.mu.Unlock()
	if p.streams--; p.withdrawn() {
		p.withdraw()
	}
}
