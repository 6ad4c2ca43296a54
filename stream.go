package pyhost

import (
	"context"
	"iter"
	"time"

	"github.com/pyhost/pyhost/internal/bridge"
	"github.com/pyhost/pyhost/internal/codec"
)

// Stream calls a function as [Call] does, each time it is ranged over, and
// yields the items of the generator, async generator or other iterable that it
// returns. Any goroutine that may use target may range over it.
//
// Python makes an item only when the loop asks for it. An error comes last. When
// the loop breaks, the generator's finally blocks run before it goes on.
func Stream[T any](ctx context.Context, target Target, function string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if runner := bridge.RunnerOf(target); runner != nil {
			streamRemotely(ctx, runner, function, args, yield)
			return
		}
		source, err := Call[*Object](ctx, target, function, args...)
		if err != nil {
			var zero T
			yield(zero, err)
			return
		}
		defer func() { _ = source.Close() }()
		Iterate[T](ctx, source)(yield)
	}
}

// Iterate is [Stream] for an iterable that Go already has. Any goroutine may range over it.
func Iterate[T any](ctx context.Context, source *Object) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var zero T
		stream, err := onObject[*Object](ctx, source, streamOf(source))
		if err != nil {
			yield(zero, err)
			return
		}
		finished := false
		defer func() {
			if finished {
				_ = stream.Close()
			} else {
				closeStream(ctx, stream)
			}
		}()
		finished = yieldSteps(yield, func() ([]T, error) { return CallMethod[[]T](ctx, stream, "step") })
	}
}

func streamOf(source *Object) codec.Construct {
	return codec.Construct{Function: "pyhost:_glue.Stream", Args: []any{source}}
}

// yieldSteps reports whether it came to the empty step that ends a stream.
func yieldSteps[T any](yield func(T, error) bool, next func() ([]T, error)) (finished bool) {
	for {
		step, err := next()
		if err != nil {
			var zero T
			yield(zero, err)
			return false
		}
		if finished = len(step) == 0; finished || !yield(step[0], nil) {
			return finished
		}
	}
}

// closeStream runs the generator's finally blocks. Python prints their failure.
// If ctx has ended nobody waits for them, but they still get its values.
func closeStream(ctx context.Context, stream *Object) {
	if _, err := CallMethod[Opaque](ctx, stream, "close"); err == nil || ctx.Err() == nil {
		_ = stream.Close()
		return
	}
	go func() {
		defer func() { _ = stream.Close() }()
		const patience = 10 * time.Second // after which Python closes it, as garbage
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		_, _ = CallMethod[Opaque](ctx, stream, "close")
	}()
}
