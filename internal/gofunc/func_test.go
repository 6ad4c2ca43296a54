package gofunc

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/pyhost/pyhost/internal/codec"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type key struct{}

func call(t require.TestingT, f *Func, args ...any) (any, error) {
	data, err := codec.AppendArgs(nil, args...)
	require.NoError(t, err)
	data, _, err = f.Call(context.WithValue(context.Background(), key{}, "mine"), data, nil, data[:0])
	if err != nil {
		return nil, err
	}
	return codec.Decode[any](data)
}

var plain = rapid.OneOf(rapid.Int64().AsAny(), rapid.Float64().AsAny(), rapid.Bool().AsAny(), rapid.String().AsAny())

func TestFunctionOfAnyPlainSignature(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		args, results := rapid.SliceOfN(plain, 0, 8).Draw(t, "args"), rapid.SliceOfN(plain, 0, 1).Draw(t, "result")
		withContext, failure := rapid.Bool().Draw(t, "context"), rapid.SampledFrom([]*error{nil, new(error), new(errors.New("no"))}).Draw(t, "error")
		var ins, outs []reflect.Type
		var returned []reflect.Value
		if withContext {
			ins = append(ins, reflect.TypeFor[context.Context]())
		}
		for _, arg := range args {
			ins = append(ins, reflect.TypeOf(arg))
		}
		var want any
		for _, want = range results {
			outs, returned = append(outs, reflect.TypeOf(want)), append(returned, reflect.ValueOf(want))
		}
		if failure != nil {
			outs, returned = append(outs, reflect.TypeFor[error]()), append(returned, reflect.ValueOf(failure).Elem())
		}
		got, err := call(t, Of(reflect.MakeFunc(reflect.FuncOf(ins, outs, false), func(in []reflect.Value) []reflect.Value {
			if withContext {
				assert.Equal(t, "mine", in[0].Interface().(context.Context).Value(key{}))
				in = in[1:]
			}
			for i, arg := range args {
				assert.Equal(t, arg, in[i].Interface())
			}
			return returned
		}).Interface()), args...)
		if failure != nil && *failure != nil {
			require.Equal(t, *failure, err)
		} else {
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}

// churn collects garbage, and moves the stack.
func churn(depth int) int {
	var frame [1024]byte
	if depth == 0 {
		runtime.GC()
		return len(strings.Repeat("x", 64))
	}
	return churn(depth-1) + int(frame[depth])
}

func TestArgumentsSurviveTheCollector(t *testing.T) {
	type label string
	suffix := "!"
	f := Of(func(ctx context.Context, a label, x float64, flag bool, b string) (string, error) {
		churn(100)
		return fmt.Sprint(ctx.Value(key{}), a, x, flag, b, suffix), nil
	})
	for i := range 20 {
		text := strings.Repeat(fmt.Sprint(i), 40)
		got, err := call(t, f, text, 0.5, true, "é")
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprint("mine", label(text), 0.5, true, "é", "!"), got)
	}
}

func TestWhatIsNotPlainTakesTheLongWay(t *testing.T) {
	type operands struct{ X, Y float64 }
	for _, f := range []*Func{
		Of(func(x, y float64) float64 { return x / y }),
		Typed(func(_ context.Context, p operands) (float64, error) { return p.X / p.Y, nil }),
	} {
		got, err := call(t, f, 1, 4.0)
		require.NoError(t, err)
		assert.Equal(t, 0.25, got)
		_, err = call(t, f, 1.0)
		assert.ErrorContains(t, err, "missing")
		_, err = call(t, f, 1.0, "two")
		assert.ErrorContains(t, err, "float64")
	}
	_, err := call(t, Of(func() string { return "\xff" }))
	assert.ErrorContains(t, err, "not valid UTF-8")
}

type scale struct{ by float64 }

func (s scale) of(x float64) float64 { return s.by * x }

func same[T any](v T) T { return v }

func TestFunctionsAsTheCompilerMakesThem(t *testing.T) {
	type (
		count int
		yes   bool
		check func(count, yes) yes
	)
	long := strings.Repeat("é", 1000)
	for name, c := range map[string]struct {
		fn   any
		args []any
		want any
	}{
		"named types":  {check(func(n count, y yes) yes { return n < 0 && y }), []any{-256, true}, true},
		"false":        {func(n int) bool { return n < 0 }, []any{0x7f00}, false},
		"empty result": {func(int) (struct{}, error) { return struct{}{}, nil }, []any{1}, nil},
		"method value": {scale{2}.of, []any{1.5}, 3.0},
		"generic":      {same[string], []any{long}, long},
		"variadic":     {func(n int, more ...int) int { return n + len(more) }, []any{1, 2, 3}, int64(3)},
		"every word":   {func(_ context.Context, a, b, c string, n int) string { return fmt.Sprint(a, b, c, n) }, []any{"a", "b", "c", 4}, "abc4"},
	} {
		got, err := call(t, Of(c.fn), c.args...)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, got, name)
	}
}
