package pyhost

import (
	"context"
	"errors"
	"iter"

	"github.com/pyhost/pyhost/internal/fanout"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/poolactor"
	"github.com/pyhost/pyhost/threadactor"
)

// mapAhead is how many items Map has in hand for each of the pool's threads.
const mapAhead = 8

// Broadcast calls a function, as [Call] does, once in each interpreter that is
// serving, leased or not, and waits for them all. It returns their results, and
// the first error; those that failed have the zero T. Any goroutine may call it.
func Broadcast[T any](ctx context.Context, pool *Pool, function string, args ...any) ([]T, error) {
	var results []T
	err := pool.client.Each(ctx, nil, func(n int) poolactor.Task {
		results = make([]T, n)
		return func(ctx context.Context, i int, m *threadactor.Member) (err error) {
			results[i], err = Call[T](ctx, member{m}, function, args...)
			return err
		}
	})
	return results, err
}

// Map calls a function with each input, in parallel, and yields the results in
// the order of the inputs. It reads at most 8 inputs ahead for each of the pool's
// threads, on the goroutine that ranges over it, which may be any.
//
// An input that fails has its error in its place, and the loop may go on. If ctx
// ends or the pool cannot serve, that error comes last. Breaking out cancels the
// calls that are ahead. While the inputs block, finished results wait.
// [PoolConfig.MaxInFlight] counts Map's calls, but refuses none.
func Map[Out, In any](ctx context.Context, pool *Pool, function string, inputs iter.Seq[In]) iter.Seq2[Out, error] {
	return func(yield func(Out, error) bool) {
		target := &routed{pool.client, poolactor.Route{Patient: true}}
		fanout.Map[In, Out]{
			Prepare: func(input In) (func(context.Context) (Out, error), error) {
				c, cargo, err := prepareCall(ctx, target, function, input)
				return func(ctx context.Context) (Out, error) { return result[Out](ctx, target, c, cargo) }, err
			},
			Ahead: func() int { return mapAhead * pool.client.Width() },
			Final: unserved,
		}.Run(pool.client.Within(ctx), inputs, yield)
	}
}

// unserved reports whether a call was refused for what will refuse the next too.
func unserved(err error) bool {
	return messages.IsNotRun(err) && (errors.Is(err, ErrClosed) || errors.Is(err, ErrPoolDown))
}
