//go:build linux

package soak

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"time"

	"github.com/pyhost/pyhost"
)

//go:embed load.py
var loadSource string

func configure(where pyhost.Placement, threads int) pyhost.InterpreterConfig {
	return pyhost.InterpreterConfig{
		Placement: where, Threads: threads, Setup: loadSource, Stdout: io.Discard,
		Modules: []pyhost.Module{{Name: "host", Members: map[string]any{"double": func(n int) int { return 2 * n }}}},
	}
}

// load is the interpreters that last, and what is done to them.
type load struct {
	rt             *pyhost.Runtime
	lasting        []*pyhost.Interpreter // in this process
	pool, children *pyhost.Pool
}

type record struct {
	ID   int
	Text string
	When time.Duration
	Tags map[string][]float64
}

func expect[T any](want T) func(T, error) error {
	return func(got T, err error) error {
		if err == nil && !reflect.DeepEqual(got, want) {
			return fmt.Errorf("got %v, want %v", got, want)
		}
		return err
	}
}

// only passes over an error that is the expected outcome.
func only(expected, err error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return fmt.Errorf("want %w, got %v", expected, err) //nolint:errorlint // it may be nil
}

func soon(ctx context.Context, r *rand.Rand) (context.Context, func()) {
	return context.WithTimeout(ctx, time.Duration(r.IntN(3000))*time.Microsecond)
}

// anywhere has the work that any target can take.
var anywhere = map[string]func(ctx context.Context, r *rand.Rand, to pyhost.Target) error{
	"values": func(ctx context.Context, r *rand.Rand, to pyhost.Target) error {
		sent := record{r.Int(), strings.Repeat("é", r.IntN(1<<r.IntN(17))), time.Second, map[string][]float64{"a": {r.Float64()}}}
		return expect(sent)(pyhost.Call[record](ctx, to, "echo", sent))
	},
	"source": func(ctx context.Context, r *rand.Rand, to pyhost.Target) error {
		n := r.IntN(1000)
		return expect(n + 1)(pyhost.Eval[int](ctx, to, fmt.Sprintf("print(%d) or %[1]d + 1", n)))
	},
	"exception": func(ctx context.Context, r *rand.Rand, to pyhost.Target) error {
		_, err := pyhost.Call[any](ctx, to, "fail", r.Int())
		if raised, ok := errors.AsType[*pyhost.Error](err); ok {
			return expect("ValueError")(raised.Type, nil)
		}
		return fmt.Errorf("no exception: %w", err)
	},
	"cancellation": func(ctx context.Context, r *rand.Rand, to pyhost.Target) error {
		ctx, cancel := soon(ctx, r)
		defer cancel()
		_, err := pyhost.Call[any](ctx, to, "block", r.IntN(3))
		return only(context.DeadlineExceeded, err)
	},
	"Go function": func(ctx context.Context, r *rand.Rand, to pyhost.Target) error {
		return expect(42)(pyhost.Call[int](ctx, to, []string{"call_go", "in_thread"}[r.IntN(2)], 21))
	},
	"handle": func(ctx context.Context, r *rand.Rand, to pyhost.Target) error {
		o, err := pyhost.Call[*pyhost.Object](ctx, to, "hold")
		if err != nil {
			return err
		}
		if r.IntN(2) == 0 { // the others are left to the garbage collector
			defer func() { _ = o.Close() }()
		}
		return expect(2)(pyhost.CallMethod[int](ctx, o, "__len__"))
	},
	"coroutine": func(ctx context.Context, r *rand.Rand, to pyhost.Target) error {
		if r.IntN(2) == 0 {
			return expect(1)(pyhost.Call[int](ctx, to, "later", 1, 0))
		}
		ctx, cancel := soon(ctx, r)
		defer cancel()
		_, err := pyhost.Call[int](ctx, to, "later", 1, 1000)
		return only(context.DeadlineExceeded, err)
	},
	"stream": func(ctx context.Context, r *rand.Rand, to pyhost.Target) error {
		next, last := 0, r.IntN(6)
		for n, err := range pyhost.Stream[int](ctx, to, "count", 4) {
			if err := expect(next)(n, err); err != nil || n == last {
				return err
			}
			next++
		}
		return expect(4)(next, nil)
	},
}

// here has the work that needs an interpreter in this process.
var here = map[string]func(ctx context.Context, r *rand.Rand, in *pyhost.Interpreter) error{
	"Ensure": func(ctx context.Context, _ *rand.Rand, in *pyhost.Interpreter) error {
		th, err := in.Ensure(ctx)
		if err != nil {
			return err
		}
		return errors.Join(expect(2)(pyhost.Call[int](ctx, th, "call_go", 1)), th.Release())
	},
	"pending call": func(ctx context.Context, _ *rand.Rand, in *pyhost.Interpreter) error {
		return expect(1)(pyhost.Call[int](ctx, in.Pending(), "echo", 1))
	},
	"loan": func(ctx context.Context, _ *rand.Rand, in *pyhost.Interpreter) error {
		data := []int64{1, 2, 3}
		loan := pyhost.Lend(&data)
		err := expect(6)(pyhost.Call[int](ctx, in, "total", loan))
		return errors.Join(err, expect([]int64{1, 2, 3})(loan.Reclaim(ctx)))
	},
	"pause": func(ctx context.Context, _ *rand.Rand, in *pyhost.Interpreter) error {
		resume, err := in.Pause(ctx)
		if err == nil {
			resume()
		}
		return err
	},
}

// churn has the work that ends an interpreter.
var churn = map[string]func(ctx context.Context, r *rand.Rand, l *load) error{
	"new interpreter": func(ctx context.Context, r *rand.Rand, l *load) error {
		in, err := l.rt.NewInterpreter(ctx, configure(pyhost.Subinterpreter, 1+r.IntN(2)))
		if err != nil {
			return err
		}
		_, err = pyhost.Call[*pyhost.Object](ctx, in, "hold")
		return errors.Join(err, anywhere["cancellation"](ctx, r, in), anywhere["coroutine"](ctx, r, in), in.Close(ctx))
	},
	"kill": func(ctx context.Context, _ *rand.Rand, l *load) error {
		_, err := pyhost.Call[any](ctx, l.children, "crash")
		return only(pyhost.ErrMayHaveRun, err)
	},
	"snapshot": func(ctx context.Context, _ *rand.Rand, l *load) error {
		_, err := l.rt.Snapshot(ctx)
		return err
	},
}
