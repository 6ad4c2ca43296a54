package tests

import (
	"flag"
	"math/big"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/pyhost/pyhost"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line can still change it

// peakMemory is the most bytes that the process has had resident.
func peakMemory(t *testing.T) int {
	var usage syscall.Rusage
	require.NoError(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	if runtime.GOOS == "darwin" {
		return int(usage.Maxrss)
	}
	return int(usage.Maxrss) << 10
}

func comesBack[T any](t *testing.T, target pyhost.Target, values *rapid.Generator[T]) {
	t.Helper()
	rapid.Check(t, func(t *rapid.T) {
		value := values.Draw(t, "value")
		back, err := pyhost.Call[T](t.Context(), target, "copy:deepcopy", value)
		require.NoError(t, err)
		require.Equal(t, value, back)
	})
}

func bigInts() *rapid.Generator[*big.Int] {
	return rapid.Custom(func(t *rapid.T) *big.Int {
		n := new(big.Int).SetBytes(rapid.SliceOfN(rapid.Byte(), 0, 40).Draw(t, "bytes"))
		if n.SetBit(n, rapid.IntRange(64, 300).Draw(t, "top"), 1); rapid.Bool().Draw(t, "negative") {
			n.Neg(n)
		}
		return n
	})
}

func times() *rapid.Generator[time.Time] {
	const day = 24 * 60 * 60
	return rapid.Custom(func(t *rapid.T) time.Time {
		first, last := time.Time{}.AddDate(0, 0, 1), time.Date(9999, 12, 30, 0, 0, 0, 0, time.UTC)
		instant := time.UnixMicro(rapid.Int64Range(first.UnixMicro(), last.UnixMicro()).Draw(t, "instant"))
		if offset := rapid.IntRange(1-day, day-1).Draw(t, "offset"); offset != 0 {
			return instant.In(time.FixedZone("", offset))
		}
		return instant.UTC()
	})
}

// naturals are the values that come back unchanged in an interface.
func naturals(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int64().AsAny(), rapid.Float64().AsAny(), rapid.String().AsAny(),
		rapid.SliceOf(rapid.Byte()).AsAny(), bigInts().AsAny(), times().AsAny(), rapid.Make[pyhost.UUID]().AsAny(),
		rapid.Map(rapid.Int64(), func(n int64) any { return time.Duration(n).Truncate(time.Microsecond) }),
		rapid.Map(rapid.Make[[2]float64](), func(f [2]float64) any { return complex(f[0], f[1]) }),
		rapid.Map(rapid.StringMatching(`-?[1-9]\d{0,40}(\.\d{1,40})?`), func(s string) any { return pyhost.Decimal(s) }),
	}
	if depth > 0 {
		inner := naturals(depth - 1)
		lists, dicts := rapid.SliceOfN(inner, 0, 5).AsAny(), rapid.MapOfN(rapid.String(), inner, 0, 5).AsAny()
		return rapid.OneOf(lists, dicts, rapid.OneOf(kinds...))
	}
	return rapid.OneOf(kinds...)
}

func TestRandomValuesComeBackUnchanged(t *testing.T) {
	_, in := host(t, "")
	type Inner struct {
		Small  int8
		Narrow float32 `py:"narrow,omitzero"`
	}
	type record struct {
		Inner
		Wide   uint64 `py:"wide"`
		Text   string `py:"é,omitempty"`
		Maybe  *Inner
		Fixed  [2][3]byte
		ByKey  map[Inner][]uint16
		Unique map[[2]string]struct{}
		Order  map[bool]map[int32]float64
	}
	t.Run("records", func(t *testing.T) { comesBack(t, in, rapid.Make[[]record]()) })
	type cells struct {
		Inner `py:"inner"`
		Text  string
		Count int
		Score float64
		Flag  bool
		Maybe *int
	}
	t.Run("tables", func(t *testing.T) { comesBack(t, in, rapid.SliceOfN(rapid.Make[cells](), 5, 300)) })
	t.Run("integers", func(t *testing.T) { comesBack(t, in, bigInts()) })
	t.Run("times", func(t *testing.T) { comesBack(t, in, times()) })
	t.Run("any", func(t *testing.T) { comesBack(t, in, naturals(4)) })
}

// A round trip would not notice a mistake that the way back undoes.
func TestPythonSeesWhatGoMeant(t *testing.T) {
	ctx, in := host(t, `
import datetime as dt
def read(n, t, s):
    return str(n), (t - dt.datetime(1970, 1, 1, tzinfo=dt.UTC)) // dt.timedelta(microseconds=1), t.utcoffset().total_seconds(), [ord(c) for c in s]`)
	type reading struct {
		Digits string
		Micros int64
		Offset float64
		Runes  []rune
	}
	rapid.Check(t, func(t *rapid.T) {
		n, when, s := bigInts().Draw(t, "n"), times().Draw(t, "when"), rapid.String().Draw(t, "s")
		_, offset := when.Zone()
		got, err := pyhost.Call[reading](ctx, in, "read", n, when, s)
		require.NoError(t, err)
		require.Equal(t, reading{n.String(), when.UnixMicro(), float64(offset), []rune(s)}, got)
	})
}
