package tests

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"unsafe" //nolint:depguard // to show that nothing is copied
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

const bufferSource = `
import array, ctypes, os
kept = None
def describe(v): return f'{v.format} {v.shape} {v.strides} {v.readonly} {v.tolist()}'
def double(v):
    for i, x in enumerate(v): v[i] = 2 * x
def address(v): return ctypes.addressof(ctypes.c_char.from_buffer(v))
def keep(v, how):
    global kept
    kept = eval(how)
`

func reclaim[T pyhost.Number](t *testing.T, loan *pyhost.Loan[T]) []T {
	t.Helper()
	data, err := loan.Reclaim(patiently(t))
	require.NoError(t, err)
	return data
}

func describeLent[T pyhost.Number](t *testing.T, target pyhost.Target, data ...T) string {
	loan := pyhost.Lend(&data)
	assert.Nil(t, data)
	text, err := pyhost.Call[string](t.Context(), target, "describe", loan)
	require.NoError(t, err)
	reclaim(t, loan)
	return text
}

func TestLendGivesPythonTheSameMemory(t *testing.T) {
	ctx, in := host(t, bufferSource)
	onBothTargets(t, in, func(t *testing.T, target pyhost.Target) {
		assert.Equal(t, "B (2,) (1,) True [1, 255]", describeLent[byte](t, target, 1, 255))
		assert.Equal(t, "h (1,) (2,) True [-2]", describeLent[int16](t, target, -2))
		assert.Equal(t, "I (0,) (4,) True []", describeLent[uint32](t, target))
		assert.Equal(t, "q (1,) (8,) True [3]", describeLent[color](t, target, 3))
		assert.Equal(t, "f (1,) (4,) True [0.5]", describeLent[float32](t, target, 0.5))

		whole := []float64{1, 2, 3, 4}
		part := whole[1:3]
		loan := pyhost.LendWritable(&part)
		require.NoError(t, failure(pyhost.Call[any](ctx, target, "double", loan)))
		address, err := pyhost.Call[uintptr](ctx, target, "address", pyhost.Kw("v", loan))
		require.NoError(t, err)
		assert.Equal(t, uintptr(unsafe.Pointer(&whole[1])), address)
		assert.Equal(t, []float64{4, 6}, reclaim(t, loan))
		assert.Equal(t, []float64{1, 4, 6, 4}, whole)

		assert.ErrorIs(t, failure(loan.Reclaim(ctx)), pyhost.ErrReclaimed)
		assert.ErrorIs(t, failure(pyhost.Call[any](ctx, target, "double", loan)), pyhost.ErrReclaimed)
		readOnly := pyhost.Lend(&whole)
		assert.ErrorContains(t, failure(pyhost.Call[any](ctx, target, "double", readOnly)), "read-only")
		assert.ErrorIs(t, failure(pyhost.Call[any](ctx, target, "double", readOnly, make(chan<- int))), pyhost.ErrConversion)
		reclaim(t, readOnly)
	})
}

func lendAndKeep(t *testing.T, in *pyhost.Interpreter, how string) *pyhost.Loan[byte] {
	loan := pyhost.LendWritable(new([]byte("abcd")))
	require.NoError(t, failure(pyhost.Call[any](t.Context(), in, "keep", loan, how)))
	return loan
}

func TestReclaimTakesAKeptViewAway(t *testing.T) {
	ctx, in := host(t, bufferSource+"import gc; gc.disable()")
	for how, use := range map[string]string{"v": "kept[0] = 0", "v.obj": "memoryview(kept)"} {
		assert.Equal(t, []byte("abcd"), reclaim(t, lendAndKeep(t, in, how)))
		assert.Equal(t, "ValueError", exception(t, in.Exec(ctx, use)).Type)
	}
	reclaim(t, lendAndKeep(t, in, "(cycle := [v[1:]]).append(cycle)"))
}

func TestReclaimRefusesWhileADerivedViewLives(t *testing.T) {
	ctx, in := host(t, bufferSource)
	for _, how := range []string{"v[1:]", "v.cast('H')", "memoryview(v.obj)", "(ctypes.c_char * 4).from_buffer(v)"} {
		loan := lendAndKeep(t, in, how)
		data, err := loan.Reclaim(ctx)
		require.ErrorIs(t, err, pyhost.ErrStillLent, how)
		assert.Nil(t, data)
		runtime.GC()
		assert.Contains(t, string(eval[[]byte](t, in, "bytes(kept)")), "bcd")
		require.NoError(t, in.Exec(ctx, "kept = None"))
		<-loan.Returned()
		assert.Equal(t, []byte("abcd"), reclaim(t, loan))
	}
	for _, how := range []string{"v[1:]", "ctypes.pythonapi.Py_IncRef(ctypes.py_object(v[1:]))"} {
		loan := lendAndKeep(t, in, how)
		defer reclaim(t, loan) // closing gives back even what Python leaks
	}
	require.NoError(t, in.Close(ctx))
}

func TestLoanOutlastsACallThatOutlivesItsCaller(t *testing.T) {
	ctx, in := host(t, bufferSource)
	started, input := newPipe(t), newPipe(t)
	// Cancelling cannot stop a read that has begun.
	require.NoError(t, in.Exec(ctx, fmt.Sprintf(
		"from operator import call\ndef fill(v): list(map(call, [os.writev, os.readv], [%d, %d], [[b'.'], [v]]))", started.w.Fd(), input.r.Fd())))
	running, queued := pyhost.LendWritable(new(make([]byte, 1))), pyhost.Lend(new([]int{1}))
	require.ErrorIs(t, failure(pyhost.Call[any](started.cancelOnEvent(ctx), in, "fill", running)), pyhost.ErrMayHaveRun)
	require.ErrorIs(t, failure(pyhost.Call[any](briefly(t), in, "describe", queued)), pyhost.ErrNotRun)
	reclaim(t, queued)

	_, err := running.Reclaim(briefly(t))
	assert.ErrorIs(t, err, pyhost.ErrStillLent)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	input.send()
	assert.Equal(t, []byte("."), reclaim(t, running))
}

func TestForgottenLoanLivesAsLongAsItsView(t *testing.T) {
	ctx, in := host(t, bufferSource)
	memory := func() weak.Pointer[byte] {
		data := make([]byte, 1024)
		memory := weak.Make(&data[0])
		require.NoError(t, failure(pyhost.Call[any](ctx, in, "keep", pyhost.Lend(&data), "v")))
		return memory
	}()
	runtime.GC()
	assert.NotNil(t, memory.Value())
	require.NoError(t, in.Exec(ctx, "kept = None"))
	for memory.Value() != nil && ctx.Err() == nil {
		runtime.GC()
	}
	assert.NoError(t, ctx.Err())
}

func TestBorrowGivesGoTheSameMemory(t *testing.T) {
	ctx, in := host(t, bufferSource+"numbers = array.array('l', [1, 2, 3])")
	numbers := object(t, in, "numbers")
	require.NoError(t, pyhost.BorrowWritable(ctx, numbers, func(data []int64) error {
		assert.Equal(t, eval[uintptr](t, in, "address(numbers)"), uintptr(unsafe.Pointer(&data[0])))
		assert.Equal(t, "BufferError", exception(t, in.Exec(ctx, "numbers.append(4)")).Type)
		data[2] = -3
		return nil
	}))
	assert.Equal(t, []int{1, 2, -3, 4}, eval[[]int](t, in, "numbers.append(4) or numbers"))

	for source, want := range map[string][]byte{"b'abc'": []byte("abc"), "bytearray()": {}, "array.array('H', [258])": {2, 1}} {
		require.ErrorIs(t, pyhost.Borrow(ctx, object(t, in, source), func(data []byte) error {
			assert.Equal(t, want, data)
			return errTooCold
		}), errTooCold)
	}
	unreached := errors.New("fn was called")
	assertRefused(t, map[string]error{
		`format "l", want float64`: pyhost.Borrow(ctx, numbers, func([]float64) error { return unreached }),
		`format "l", want int32`:   pyhost.Borrow(ctx, numbers, func([]int32) error { return unreached }),
		`format "l", want uint64`:  pyhost.Borrow(ctx, numbers, func([]uint64) error { return unreached }),
		"read-only":                pyhost.BorrowWritable(ctx, object(t, in, "b'a'"), func([]byte) error { return unreached }),
		"not aligned":              pyhost.Borrow(ctx, object(t, in, "memoryview(bytes(9))[1:].cast('d')"), func([]float64) error { return unreached }),
	})
	for source, class := range map[string]string{"memoryview(b'abcd')[::2]": "BufferError", "'text'": "TypeError"} {
		assert.Equal(t, class, exception(t, pyhost.Borrow(ctx, object(t, in, source), func([]byte) error { return unreached })).Type)
	}
}

func TestBorrowKeepsTheInterpreterFromEnding(t *testing.T) {
	ctx, in := host(t, "")
	o := object(t, in, "bytes([7]) * 2**22")
	require.NoError(t, pyhost.Borrow(ctx, o, func(data []byte) error {
		require.NoError(t, o.Close())
		assert.ErrorIs(t, in.Close(briefly(t)), context.DeadlineExceeded)
		assert.ErrorIs(t, in.Close(briefly(t)), context.DeadlineExceeded, "not even by force")
		assert.Equal(t, byte(7), data[len(data)-1])
		return nil
	}))
	assert.NoError(t, in.Close(ctx))
}

func TestBuffersKeepCgosPointerRules(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "go", "test", "-count=1", "-run", "^Test(Lend|Reclaim|Loan|ForgottenLoan|Borrow|EveryKind|Objects)", ".")
	cmd.Env = append(os.Environ(), "GOEXPERIMENT=cgocheck2")
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}
