// Package channel is the bounded queue that goroutines and interpreters share.
// Any goroutine may use it.
package channel

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/gofunc"
	"github.com/pyhost/pyhost/threadactor"
)

// ErrClosed is pyhost.ChannelClosed in Python.
var ErrClosed error = &engine.Exception{
	Class: "pyhost.ChannelClosed", Message: "the channel is closed", Err: errors.New("pyhost: the channel is closed"),
}

// Channel is a queue that anybody may close at any time.
type Channel[T any] struct {
	// taken has a token for each place that is spoken for, and filled for each
	// item. Unlike a channel of T, they let a coroutine wait without taking anything.
	taken, filled chan struct{}
	closed        chan struct{}

	mu    sync.Mutex
	items []T
}

// New returns a Channel that holds capacity items, which is at least one.
func New[T any](capacity int) *Channel[T] {
	return &Channel[T]{taken: make(chan struct{}, capacity), filled: make(chan struct{}, capacity), closed: make(chan struct{})}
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
		err = ErrClosed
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
		return v, ErrClosed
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

// timeout is Python's, in seconds.
type timeout struct {
	Timeout *float64 `py:",omitzero"`
}

// ForPython returns the directive that makes Python's end of c.
func (c *Channel[T]) ForPython() codec.Construct {
	type sendArgs struct {
		Value T
		timeout
	}
	send := gofunc.Typed(func(ctx context.Context, args sendArgs) (struct{}, error) {
		return struct{}{}, c.send(ctx, args.timeout, args.Value)
	})
	recv := gofunc.Typed(c.recv)
	send.Name, recv.Name = "send", "recv"
	peek := func(put, take chan struct{}) *gofunc.Func {
		return gofunc.Of(func(ctx context.Context) error {
			moved, err := c.await(ctx, timeout{}, put, take)
			if moved && put != nil {
				<-put
			} else if moved {
				take <- struct{}{}
			}
			return err
		}).Async()
	}
	return codec.Construct{Function: "pyhost:_channel.Channel", Args: []any{
		send, recv, c.Close, peek(c.taken, nil), peek(nil, c.filled),
	}}
}
