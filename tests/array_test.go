package tests

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

// findPandas is source that makes numpy and pandas importable.
func findPandas(t *testing.T) string {
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	dir := filepath.Join(cache, "pyhost", "packages", perBuild("pandas", "pandast"))
	require.DirExists(t, dir+"/numpy", "`make packages` installs it")
	return fmt.Sprintf("import sys; sys.path.append(%q)\n", dir)
}

func TestArraysInAChildProcess(t *testing.T) { testArrays(t, pyhost.Process) }

// A process can load numpy only once.
func TestArraysInMain(t *testing.T) {
	if inOwnProcess(t) {
		testArrays(t, pyhost.Main)
	}
}

func testArrays(t *testing.T, where pyhost.Placement) {
	ctx, rt := start(t, pyhost.Config{})
	double := func(a pyhost.Array[int32], by float64) pyhost.Array[int32] {
		for i := range a.Data {
			a.Data[i] *= int32(by)
		}
		return a
	}
	in := open(t, rt, pyhost.InterpreterConfig{
		Placement: where, Modules: []pyhost.Module{{Name: "host", Members: map[string]any{"scale": double}}},
		Setup: findPandas(t) + `
def echo(a): return a
def show(a): return f"{type(a).__name__} {a.dtype} {a.shape} {a.flags.writeable} {a.tolist()}"
`,
	})
	eval[complex128](t, in, "1j")
	assert.False(t, eval[bool](t, in, "'numpy' in sys.modules"), "it is imported only for an array")
	crosses(t, in, "bool", "True, False", true, false)
	require.NoError(t, in.Exec(ctx, "import host, numpy as np"))

	crosses[int8](t, in, "int8", "-128, 127", math.MinInt8, math.MaxInt8)
	crosses[int16](t, in, "int16", "-32768, 1", math.MinInt16, 1)
	crosses[int32](t, in, "int32", "-2147483648, 1", math.MinInt32, 1)
	crosses[int64](t, in, "int64", "-9223372036854775808, 1", math.MinInt64, 1)
	crosses[uint8](t, in, "uint8", "255, 0", math.MaxUint8, 0)
	crosses[uint16](t, in, "uint16", "65535, 0", math.MaxUint16, 0)
	crosses[uint32](t, in, "uint32", "4294967295, 0", math.MaxUint32, 0)
	crosses[uint64](t, in, "uint64", "18446744073709551615, 0", math.MaxUint64, 0)
	crosses[float32](t, in, "float32", "0.5, -inf", 0.5, float32(math.Inf(-1)))
	crosses(t, in, "float64", "0.1, 1e+300", 0.1, 1e300)
	crosses[complex64](t, in, "complex64", "(1+2j), 0j", 1+2i, 0)
	crosses(t, in, "complex128", "(0.1-2j), 0j", 0.1-2i, 0)

	type ints = pyhost.Array[int]
	for want, a := range map[string]ints{
		"(2,) True [1, 2]": {Data: []int{1, 2}}, "(0,) True []": {}, "() True 7": {Shape: []int{}, Data: []int{7}},
		"(2, 0) True [[], []]": {Shape: []int{2, 0}},
	} {
		got, err := pyhost.Call[string](ctx, in, "show", a)
		require.NoError(t, err)
		assert.Equal(t, "ndarray int64 "+want, got)
	}
	for source, want := range map[string]ints{
		"np.arange(6).reshape(2, 3).T":                  {Shape: []int{3, 2}, Data: []int{0, 3, 1, 4, 2, 5}},
		"np.asfortranarray([[1, 2], [3, 4]])":           {Shape: []int{2, 2}, Data: []int{1, 2, 3, 4}},
		"np.arange(6)[::-2]":                            {Shape: []int{3}, Data: []int{5, 3, 1}},
		"np.array([1, 256], '>i8')":                     {Shape: []int{2}, Data: []int{1, 256}},
		"np.array([1], np.longlong)":                    {Shape: []int{1}, Data: []int{1}},
		"np.broadcast_to(4, (2,))":                      {Shape: []int{2}, Data: []int{4, 4}},
		"np.frombuffer(b'.\\5' + bytes(7), int, -1, 1)": {Shape: []int{1}, Data: []int{5}},
		"np.array(9)":                                   {Shape: []int{}, Data: []int{9}},
		"np.zeros((0, 3), int)":                         {Shape: []int{0, 3}, Data: []int{}},
	} {
		assert.Equal(t, want, eval[ints](t, in, source), source)
	}
	assert.Equal(t, []bool{true, false}, eval[[]bool](t, in, "np.array([2, 0], 'u1').view(bool)"))
	assert.Equal(t, [][]float64{{0, 1}, {2, 3}}, eval[[][]float64](t, in, "np.arange(4, dtype='i2').reshape(2, 2)"))
	assert.Equal(t, [2][1]int{{0}, {1}}, eval[[2][1]int](t, in, "np.arange(2).reshape(2, 1)"))
	assert.Equal(t, []ints{{Shape: []int{1}, Data: []int{3}}}, eval[[]ints](t, in, "np.array([[3]])"))
	assert.Equal(t, 2.5, eval[float64](t, in, "np.array(2.5)"))
	assert.Equal(t, []any{int64(-3), float64(float32(0.1)), true, 0.5, 1i, int64(200), "s"},
		eval[any](t, in, "[np.int64(-3), np.float32(0.1), np.True_, np.float16(0.5), np.complex64(1j), np.uint8(200), np.str_('s')]"))
	assert.Equal(t, int32(299_997), eval[[]int32](t, in, "host.scale(np.arange(100_000, dtype='i4'), np.float32(3))")[99_999])

	refusesArrays(ctx, t, in)
	largeArraysAreTheirOwn(ctx, t, in)
}

func crosses[T pyhost.Element](t *testing.T, in *pyhost.Interpreter, dtype, text string, items ...T) {
	t.Helper()
	ctx, a := patiently(t), pyhost.Array[T]{Shape: []int{1, len(items)}, Data: items}
	shown, err := pyhost.Call[string](ctx, in, "show", a)
	require.NoError(t, err)
	assert.Equal(t, "ndarray "+dtype+" (1, 2) True [["+text+"]]", shown)
	back, err := pyhost.Call[any](ctx, in, "echo", a)
	require.NoError(t, err)
	assert.Equal(t, a, back)
	rows, err := pyhost.Call[[][]T](ctx, in, "echo", a)
	require.NoError(t, err)
	assert.Equal(t, [][]T{items}, rows)
	each, err := pyhost.Call[[][]*T](ctx, in, "echo", a)
	require.NoError(t, err)
	assert.Equal(t, [][]*T{{&items[0], &items[1]}}, each)
}

func refusedAs[T any](t *testing.T, in *pyhost.Interpreter, source, want string) {
	t.Helper()
	_, err := pyhost.Eval[T](patiently(t), in, source)
	assert.ErrorIs(t, err, pyhost.ErrConversion, source)
	assert.ErrorContains(t, err, want)
}

func refusesArrays(ctx context.Context, t *testing.T, in *pyhost.Interpreter) {
	type floats = pyhost.Array[float64]
	refusedAs[struct{ X floats }](t, in, "{'x': np.zeros(2, 'f4')}", "result.x: got Python numpy.ndarray of float32 with shape [2], want an array of float64")
	refusedAs[floats](t, in, "[1.0]", "got Python list")
	refusedAs[[]any](t, in, "[np.array([None])]", "result[0]: got Python numpy.ndarray of object")
	refusedAs[any](t, in, "np.zeros(1, 'M8[s]')", "numpy.ndarray of datetime64[s]")
	refusedAs[floats](t, in, "np.ma.array([1.0], mask=[True])", "numpy.ma.MaskedArray")
	refusedAs[[]int](t, in, "np.arange(2).view(type('Metres', (np.ndarray,), {}))", "Metres")
	refusedAs[int](t, in, "np.timedelta64(1, 'ns')", "numpy.timedelta64")
	refusedAs[[][]uint8](t, in, "np.array([[1, 300]])", "result[0][1]: 300 does not fit uint8")
	refusedAs[[]int](t, in, "np.ones(1)", "result[0]: got Python float")
	refusedAs[[]time.Duration](t, in, "np.arange(1)", "want time.Duration")
	refusedAs[[]float64](t, in, "np.ones((1, 2))", "result[0]: got Python numpy.ndarray of float64 with shape [2], want float64")
	refusedAs[[3]float64](t, in, "np.ones(2)", "got 2 items")
	refusedAs[[][]float64](t, in, "np.ones((1 << 40, 0))", "too much memory")
	refusedAs[floats](t, in, "np.broadcast_to(1.0, 1 << 40)", "larger than 1 GiB")
	for _, shape := range [][]int{{3}, {}, {-1, -2}, {1 << 62, 4, 0}, append(make([]int, 64), 2)} {
		_, err := pyhost.Call[any](ctx, in, "echo", []floats{{Shape: shape, Data: []float64{1, 2}}})
		assert.ErrorIs(t, err, pyhost.ErrConversion)
		assert.ErrorContains(t, err, "args[0][0]: the shape")
	}
}

// A large result keeps the buffer that it came in, which no later call may reuse.
func largeArraysAreTheirOwn(ctx context.Context, t *testing.T, in *pyhost.Interpreter) {
	const n = 1 << 18
	var results [][]float64
	for i := range 4 {
		a := pyhost.Array[float64]{Data: make([]float64, n)}
		a.Data[0], a.Data[n-1] = float64(i), float64(-i)
		got, err := pyhost.Call[[]float64](ctx, in, "echo", a)
		require.NoError(t, err)
		results = append(results, got)
		pair, err := pyhost.Call[[2][]float64](ctx, in, "operator:mul", []any{a}, 2)
		require.NoError(t, err)
		assert.Equal(t, float64(-i), pair[1][n-1])
	}
	for i, got := range results {
		assert.Equal(t, []float64{float64(i), float64(-i)}, []float64{got[0], got[n-1]})
	}
}
