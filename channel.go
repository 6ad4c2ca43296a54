package pyhost

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"reflect"
	"sync"
	"time"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/threadactor"
)

// ErrChannelClosed is what a [Channel] gives a sender once it is closed, and a
// receiver once it is empty too. Python sees pyhost.ChannelClosed. Any goroutine
// may test for it.
var ErrChannelClosed error = &engine.Exception{
	Class: "pyhost.ChannelClosed", Message: "the channel is closed", Err: errors.New("pyhost: the channel is closed"),
}

// Channel is a bounded queue between any number of goroutines and interpreters.
// Python gets it as an argument or a module's member. Unlike a Go channel, anybody
// may close it at any time. Any goroutine may use it.
type Channel[T any] struct {
	// taken has a token for each place that is spoken for, and filled for each
	// item. Unlike a channel of T, they let a coroutine wait without taking anything.
	taken, filled chan struct{}
	closed        chan struct{}
	// An argument may be copied, so all that changes is behind a pointer.
	*contents[T]
}

type contents[T any] struct {
	mu    sync.Mutex
	items []T
}

// NewChannel returns a Channel that holds capacity items, and at least one. Any
// goroutine may call it.
func NewChannel[T any](capacity int) *Channel[T] {
	capacity = max(capacity, 1)
	return &Channel[T]{make(chan struct{}, capacity), make(chan struct{}, capacity), make(chan struct{}), new(contents[T])}
}

// Send waits for room until ctx ends. After an error v has not been sent.
func (c *Channel[T]) Send(ctx context.Context, v T) error { return c.send(ctx, timeout{}, v) }

func (c *Channel[T]) send(ctx context.Context, limit timeout, v T) error {
	reserved, err := c.await(ctx, limit, c.taken, nil)
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		if !c.isClosed() {
			c.items = append(c.items, v)
			c.filled <- struct{}{}
			return nil
		}
		err = ErrChannelClosed
	}
	if reserved {
		<-c.taken
	}
	return err
}

// Recv waits for an item until ctx ends. After an error it has taken none.
func (c *Channel[T]) Recv(ctx context.Context) (T, error) { return c.recv(ctx, timeout{}) }

func (c *Channel[T]) recv(ctx context.Context, limit timeout) (v T, err error) {
	if claimed, err := c.await(ctx, limit, nil, c.filled); err != nil {
		if claimed {
			c.filled <- struct{}{}
		}
		return v, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.items) == 0 { // after Close, receivers need no token
		return v, ErrChannelClosed
	}
	v, c.items[0], c.items = c.items[0], v, c.items[1:]
	<-c.taken
	return v, nil
}

// await puts a token into one channel or takes one from the other, unless c is closed first.
func (c *Channel[T]) await(ctx context.Context, limit timeout, put, take chan struct{}) (moved bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	// An item that was sent after ctx had ended is for somebody else.
	defer func(ctx context.Context) { err = cmp.Or(err, ctx.Err()) }(ctx)
	select {
	case put <- struct{}{}:
		return true, nil
	case <-take:
		return true, nil
	default:
		if c.isClosed() {
			return false, nil
		}
	}
	if limit.Timeout != nil {
		const longest = 1e9
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, time.Duration(min(*limit.Timeout, longest)*float64(time.Second)))
		defer cancel()
	}
	err = threadactor.Blocking(ctx, func() error {
		select {
		case put <- struct{}{}:
			moved = true
		case <-take:
			moved = true
		case <-c.closed:
		case <-ctx.Done():
			return ctx.Err()
		}
		return nil
	})
	return moved, err
}

// All yields items until the channel is closed and empty. If ctx ends, its error comes last.
func (c *Channel[T]) All(ctx context.Context) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for {
			v, err := c.Recv(ctx)
			if errors.Is(err, ErrChannelClosed) || !yield(v, err) || err != nil {
				return
			}
		}
	}
}

// Close wakes all who wait. What was sent can still be received. It may be called again.
func (c *Channel[T]) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.isClosed() {
		close(c.closed)
	}
}

func (c *Channel[T]) isClosed() bool {
	select {
	case <-c.closed:
		return true
	default:
		return false
	}
}

// anyChannel is a *Channel of some type.
type anyChannel interface {
	forPython() any
	itemType() reflect.Type
}

func init() {
	codec.Extend(func(t reflect.Type) *codec.Extension {
		channel, ok := reflect.TypeAssert[anyChannel](reflect.Zero(t))
		if !ok || t.Kind() != reflect.Pointer {
			return nil
		}
		return &codec.Extension{
			Encode: func(v reflect.Value) (any, error) { return v.Interface().(anyChannel).forPython(), nil },
			Annotate: func(s *codec.Stubs) string {
				return s.Use("pyhost.Channel") + "[" + s.Annotation(channel.itemType()) + "]"
			},
		}
	})
}

func (*Channel[T]) itemType() reflect.Type { return reflect.TypeFor[T]() }

// timeout is Python's, in seconds.
type timeout struct {
	Timeout *float64 `py:",omitzero"`
}

func (c *Channel[T]) forPython() any {
	if c == nil {
		return nil
	}
	type sendArgs struct {
		Value T
		timeout
	}
	send := func(ctx context.Context, args sendArgs) (struct{}, error) {
		return struct{}{}, c.send(ctx, args.timeout, args.Value)
	}
	peek := func(put, take chan struct{}) Function {
		return Async(func(ctx context.Context) error {
			moved, err := c.await(ctx, timeout{}, put, take)
			if moved && put != nil {
				<-put
			} else if moved {
				take <- struct{}{}
			}
			return err
		})
	}
	return codec.Construct{Function: "pyhost:_channel.Channel", Args: []any{
		Func(send).named("send"), Func(c.recv).named("recv"), c.Close, peek(c.taken, nil), peek(nil, c.filled),
	}}
}
