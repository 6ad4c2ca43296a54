package actors

import (
	"context"

	"github.com/pyhost/pyhost/messages"
)

// Await returns the answer on reply, or why the wait ended first. Any
// goroutine may call it.
func Await[T any](ctx, life context.Context, reply <-chan T) (T, error) {
	select {
	case v := <-reply: // an inline actor has usually answered already
		return v, nil
	default:
	}
	select {
	case v := <-reply:
		return v, nil
	case <-ctx.Done():
	case <-life.Done():
	}
	var zero T
	return zero, messages.Over(ctx, life)
}

// Offer sends v, or returns why the wait for room ended first. Any goroutine
// may call it.
func Offer[T any](ctx, life context.Context, to chan<- T, v T) error {
	select {
	case to <- v:
		return nil
	default:
	}
	select {
	case to <- v:
		return nil
	case <-ctx.Done():
	case <-life.Done():
	}
	return messages.Over(ctx, life)
}
