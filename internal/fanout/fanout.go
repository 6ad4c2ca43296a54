// Package fanout runs calls in parallel and gives their results in order. Unlike
// a library's ordered map, it waits without the GIL that its goroutine may hold.
package fanout

import (
	"context"
	"iter"
	"sync"

	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// Map is one ordered parallel map. It belongs to the goroutine that runs it.
type Map[In, Out any] struct {
	// Prepare copies an input, whose memory the next may reuse. Its result runs on a goroutine.
	Prepare func(In) (func(context.Context) (Out, error), error)
	// Ahead is how many calls may be started and not yet yielded.
	Ahead func() int
	// Final reports whether an error is the last to yield.
	Final func(error) bool
}

type answer[T any] struct {
	value T
	err   error
}

// Run yields a result for each input. When it returns, all its calls have.
func (m Map[In, Out]) Run(ctx context.Context, inputs iter.Seq[In], yield func(Out, error) bool) {
	var calls sync.WaitGroup
	defer func() { // they may need a GIL that this goroutine holds
		_ = threadactor.Blocking(ctx, func() error { calls.Wait(); return nil })
	}()
	mapping, cancel := context.WithCancel(ctx)
	defer cancel()

	var ahead []chan answer[Out]
	yieldOldest := func() bool {
		a, err := threadactor.Await(ctx, context.Background(), ahead[0])
		if ahead = ahead[1:]; err != nil {
			a = answer[Out]{err: messages.MayHaveRun(messages.CauseOf(err))}
		}
		return yield(a.value, a.err) && (a.err == nil || (ctx.Err() == nil && !m.Final(a.err)))
	}
	for input := range inputs {
		done := make(chan answer[Out], 1)
		ahead = append(ahead, done)
		if call, err := m.Prepare(input); err != nil {
			done <- answer[Out]{err: err}
		} else {
			calls.Go(func() {
				value, err := call(mapping)
				done <- answer[Out]{value, err}
			})
		}
		for len(ahead) > 0 && (len(ahead) >= m.Ahead() || len(ahead[0]) > 0) {
			if !yieldOldest() {
				return
			}
		}
	}
	for len(ahead) > 0 && yieldOldest() { //nolint:revive // the condition does the work
	}
}
