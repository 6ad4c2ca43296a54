package pyhost

import (
	"context"
	"errors"
	"iter"
	"sync"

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
// calls that are ahead.
func Map[Out, In any](ctx context.Context, pool *Pool, function string, inputs iter.Seq[In]) iter.Seq2[Out, error] {
	type answer struct {
		value Out
		err   error
	}
	return func(yield func(Out, error) bool) {
		var calls sync.WaitGroup
		defer func() { // they may need a GIL that this goroutine holds
			_ = threadactor.Blocking(ctx, func() error { calls.Wait(); return nil })
		}()
		mapping, cancel := context.WithCancel(pool.client.Within(ctx))
		defer cancel()
		target := &routed{pool.client, poolactor.Route{Patient: true}}

		// The input is encoded before the next is read, which may reuse its memory.
		start := func(input In) chan answer {
			done := make(chan answer, 1)
			c, cargo, err := prepareCall(ctx, target, function, input)
			if err != nil {
				done <- answer{err: err}
				return done
			}
			calls.Go(func() {
				value, err := result[Out](mapping, target, c, cargo)
				done <- answer{value, err}
			})
			return done
		}
		var ahead []chan answer
		yieldOldest := func() bool {
			a, err := threadactor.Await(ctx, context.Background(), ahead[0])
			if ahead = ahead[1:]; err != nil {
				a = answer{err: messages.MayHaveRun(messages.CauseOf(err))}
			}
			return yield(a.value, a.err) && (a.err == nil || (ctx.Err() == nil && !unserved(a.err)))
		}
		for input := range inputs {
			ahead = append(ahead, start(input))
			for len(ahead) > 0 && (len(ahead) >= mapAhead*pool.client.Width() || len(ahead[0]) > 0) {
				if !yieldOldest() {
					return
				}
			}
		}
		for len(ahead) > 0 && yieldOldest() { //nolint:revive // the condition does the work
		}
	}
}

// unserved reports whether a call was refused for what will refuse the next too.
func unserved(err error) bool {
	return messages.IsNotRun(err) && (errors.Is(err, ErrClosed) || errors.Is(err, ErrPoolDown))
}
