package gofunc

import (
	"context"
	"reflect"
	"sync"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/internal/codec"
)

// item is what a source gives: a value, an error, or with neither its end.
type item struct {
	values []any // one, or none
	err    error
}

// iterator is the Go side of a Python iterator. It keeps an item that was
// fetched until Python takes it, so that a cancelled wait loses nothing.
type iterator struct {
	turn  chan struct{}
	fetch func(ctx context.Context) (item, error)
	// stop returns a channel that is closed once the source has cleaned up.
	stop func() <-chan struct{}
	held *item
}

func (it *iterator) construct() codec.Construct {
	it.turn = make(chan struct{}, 1)
	take := Typed(it.take)
	take.Release = func() { it.stop() }
	return codec.Construct{Function: "pyhost:_glue.Iterator", Args: []any{take, Typed(it.ready).Async(), Typed(it.close)}}
}

func (it *iterator) next(ctx context.Context, take bool) (next item, err error) {
	if err := ctx.Err(); err != nil { // an item that it took would be lost
		return next, err
	}
	if err := actors.Offer(ctx, context.Background(), it.turn, struct{}{}); err != nil {
		return next, err
	}
	defer func() { <-it.turn }()
	if it.held != nil {
		next, it.held = *it.held, nil
	} else if next, err = it.fetch(ctx); err != nil {
		return next, err
	}
	if !take {
		it.held = new(next)
	}
	return next, nil
}

func (it *iterator) take(ctx context.Context, _ struct{}) ([]any, error) {
	next, err := it.next(ctx, true)
	if err != nil {
		return nil, err
	}
	return next.values, next.err
}

func (it *iterator) ready(ctx context.Context, none struct{}) (struct{}, error) {
	_, err := it.next(ctx, false)
	return none, err
}

func (it *iterator) close(ctx context.Context, _ struct{}) (struct{}, error) {
	return actors.Await(ctx, context.Background(), it.stop())
}

func fromChannel(ch reflect.Value) codec.Construct {
	stopped := make(chan struct{})
	stop := sync.OnceFunc(func() { close(stopped) })
	return (&iterator{
		stop: func() <-chan struct{} { stop(); return stopped },
		fetch: func(ctx context.Context) (item, error) {
			select {
			case <-stopped:
				return item{}, nil
			default:
			}
			v, ok := ch.TryRecv()
			if !v.IsValid() {
				var chosen int
				if chosen, v, ok = reflect.Select([]reflect.SelectCase{receive(ch), receive(reflect.ValueOf(ctx.Done())), receive(reflect.ValueOf(stopped))}); chosen == 1 {
					return item{}, ctx.Err()
				}
			}
			if !ok {
				return item{}, nil
			}
			return item{values: []any{v.Interface()}}, nil
		},
	}).construct()
}

func receive(ch reflect.Value) reflect.SelectCase {
	return reflect.SelectCase{Dir: reflect.SelectRecv, Chan: ch}
}

// puller runs a sequence on a goroutine, one step for each fetch. iter.Pull would
// tie it to one OS thread, and crash the process if Python used another.
type puller struct {
	seq      reflect.Value
	start    sync.Once
	asked    bool
	asks     chan struct{}
	items    chan item
	stopping context.Context
	finished chan struct{}
	eager    actors.Eager
}

func fromSequence(seq reflect.Value) codec.Construct {
	p := &puller{seq: seq, asks: make(chan struct{}, 1), items: make(chan item, 1), finished: make(chan struct{})}
	var stop func()
	p.stopping, stop = context.WithCancel(context.Background())
	return (&iterator{fetch: p.fetch, stop: func() <-chan struct{} {
		stop()
		p.start.Do(func() { close(p.finished) })
		return p.finished
	}}).construct()
}

func (p *puller) fetch(ctx context.Context) (item, error) {
	if p.stopping.Err() != nil {
		return item{}, nil
	}
	if !p.asked {
		p.asked = true
		p.asks <- struct{}{}
		p.start.Do(func() { go p.run() })
	}
	p.eager.Spin(func() bool { return len(p.items) > 0 })
	select {
	case next, more := <-p.items:
		p.asked = !more
		return next, nil
	case <-p.stopping.Done():
		return item{}, nil
	case <-ctx.Done():
		return item{}, ctx.Err()
	}
}

func (p *puller) run() {
	var failure error
	defer close(p.finished)
	defer close(p.items)
	defer func() {
		if failure != nil && p.stopping.Err() == nil {
			p.items <- item{err: failure}
		}
	}()
	var eager actors.Eager
	asked := func() bool {
		eager.Spin(func() bool { return len(p.asks) > 0 })
		_, err := actors.Await(p.stopping, context.Background(), p.asks)
		return err == nil
	}
	if !asked() {
		return
	}
	more := true
	yield := reflect.MakeFunc(p.seq.Type().In(0), func(values []reflect.Value) []reflect.Value {
		if more {
			p.items <- itemOf(values)
			more = asked()
		}
		return []reflect.Value{reflect.ValueOf(more)}
	})
	Guard(&failure, func() { p.seq.Call([]reflect.Value{yield}) })
}

func itemOf(values []reflect.Value) item {
	switch first := values[0].Interface(); {
	case len(values) == 1:
		return item{values: []any{first}}
	case values[1].Type() != reflect.TypeFor[error]():
		return item{values: []any{codec.Tuple{first, values[1].Interface()}}}
	case values[1].IsNil():
		return item{values: []any{first}}
	default:
		return item{err: values[1].Interface().(error)}
	}
}
