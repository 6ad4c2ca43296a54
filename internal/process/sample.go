package process

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/wire"
)

// sampler samples the family's own engine. Each child samples itself, and has a
// goroutine that collects from it, so a slow one holds up nobody else.
type sampler struct {
	engine.Sampler
	family *Family
	period time.Duration
	emit   func(engine.Sample)

	open       context.Context
	close      func()
	followed   map[*Child]bool
	collectors sync.WaitGroup
}

// NewSampler implements engine.Sampled.
func (f *Family) NewSampler(period time.Duration, emit func(engine.Sample)) (engine.Sampler, error) {
	own, err := engine.NewSampler(f.Engine, period, emit)
	if err != nil {
		return nil, err
	}
	s := &sampler{Sampler: own, family: f, period: period, emit: emit, followed: map[*Child]bool{}}
	s.open, s.close = context.WithCancel(context.Background())
	return s, nil
}

func (s *sampler) Look(elapsed time.Duration) {
	s.Sampler.Look(elapsed)
	s.family.mu.Lock()
	defer s.family.mu.Unlock()
	maps.DeleteFunc(s.followed, func(c *Child, _ bool) bool { return s.family.children[c.id] == nil })
	for _, c := range s.family.children {
		if !s.followed[c] && c.watched.Load() {
			s.followed[c] = true
			s.collectors.Go(func() { s.collect(c) })
		}
	}
}

func (s *sampler) Close() error {
	s.close()
	s.collectors.Wait()
	return s.Sampler.Close()
}

func (s *sampler) collect(c *Child) {
	for s.open.Err() == nil {
		reply := s.next(c)
		if reply == nil || reply.Failure() != nil {
			return
		}
		samples, _ := wire.Unpack[[]engine.Sample](reply.Data)
		for _, sample := range samples {
			sample.Interpreter = c.id
			s.emit(sample)
		}
	}
}

// next returns the child's next batch, or nil if it has died or does not answer in the end.
func (s *sampler) next(c *Child) *wire.Frame {
	answer := make(chan *wire.Frame, 1)
	go func() { answer <- s.ask(c) }() // a stopped child's link may be full
	select {
	case reply := <-answer:
		return reply
	case <-s.open.Done():
	}
	select {
	case reply := <-answer:
		return reply
	case <-time.After(answerWithin):
		return nil
	}
}

// ask hastens the batch once the sampler has closed. It returns nil if the child dies first.
func (s *sampler) ask(c *Child) *wire.Frame {
	f := &wire.Frame{Kind: wire.Sample, Ref: uint64(s.period)}
	answer := c.link.Post(f)
	defer context.AfterFunc(s.open, func() { c.link.Send(&wire.Frame{Kind: wire.Cancel, ID: f.ID}) })()
	select {
	case reply := <-answer:
		return reply
	case <-c.life.Done():
	}
	select {
	case reply := <-answer: // its last, as it closed
		return reply
	default:
		return nil
	}
}
