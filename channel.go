package pyhost

import (
	"context"
	"errors"
	"iter"
	"reflect"

	"github.com/pyhost/pyhost/internal/channel"
	"github.com/pyhost/pyhost/internal/codec"
)

// Channel is a bounded queue between any number of goroutines and interpreters.
// Make one with [NewChannel]. Unlike a Go channel, anybody may close it at any
// time. Any goroutine may use it.
//
// Python gets it as an argument or a module's member, with the methods
// send(value, timeout=None), recv(timeout=None), asend, arecv and close, and can
// iterate over it with for and async for. Items are converted to T and back.
type Channel[T any] struct{ queue *channel.Channel[T] }

// NewChannel returns a Channel that holds capacity items, and at least one. Any
// goroutine may call it.
func NewChannel[T any](capacity int) *Channel[T] {
	return &Channel[T]{channel.New[T](max(capacity, 1))}
}

// Send waits for room until ctx ends. After an error, which is [ErrChannelClosed]
// or ctx's, v has not been sent.
func (c *Channel[T]) Send(ctx context.Context, v T) error { return c.queue.Send(ctx, v) }

// Recv waits for an item until ctx ends. After an error, which is
// [ErrChannelClosed] or ctx's, it has taken none.
func (c *Channel[T]) Recv(ctx context.Context) (T, error) { return c.queue.Recv(ctx) }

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
func (c *Channel[T]) Close() { c.queue.Close() }

// anyChannel is a *Channel of some type.
type anyChannel interface {
	forPython() (any, error)
	itemType() reflect.Type
}

func (*Channel[T]) itemType() reflect.Type { return reflect.TypeFor[T]() }

func (c *Channel[T]) forPython() (any, error) {
	switch {
	case c == nil:
		return nil, nil
	case c.queue == nil:
		return nil, errors.New("the Channel is not from NewChannel")
	}
	return c.queue.ForPython(), nil
}

func init() {
	codec.Extend(func(t reflect.Type) *codec.Extension {
		none, ok := ownPointer[anyChannel](t)
		if !ok {
			return nil
		}
		return &codec.Extension{
			Encode: func(v reflect.Value) (any, error) { return v.Interface().(anyChannel).forPython() },
			Annotate: func(s *codec.Stubs) string {
				return s.Use("pyhost.Channel") + "[" + s.Annotation(none.itemType()) + "]"
			},
		}
	})
}

// ownPointer returns a nil t as an I, if t points to a generic type of this
// package, and not to a struct that has the methods by embedding one.
func ownPointer[I any](t reflect.Type) (none I, ok bool) {
	if t.Kind() != reflect.Pointer || t.Elem().PkgPath() != reflect.TypeFor[Object]().PkgPath() {
		return none, false
	}
	return reflect.TypeAssert[I](reflect.Zero(t))
}
