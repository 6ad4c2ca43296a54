package codec

import (
	"flag"
	"math"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still change it
	goleak.VerifyTestMain(m)
}

func encode(t require.TestingT, value any) []byte {
	data, err := AppendArgs(nil, value)
	require.NoError(t, err)
	return data[headerSize:]
}

func roundTrips[T any](t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.Make[T]().Draw(t, "value")
		back, err := Decode[T](encode(t, value))
		require.NoError(t, err)
		require.Equal(t, value, back)
	})
}

func TestRoundTrip(t *testing.T) {
	t.Run("int", roundTrips[int])
	t.Run("float", roundTrips[float64])
	t.Run("narrow", roundTrips[map[int8][2]float32])
	t.Run("unsigned", roundTrips[[]uint64])
	t.Run("structs", roundTrips[[]Item[string, []Embedded]])
	t.Run("nested", roundTrips[map[string]map[bool]*string])
}

func TestDecodeRefusesWhatDoesNotFit(t *testing.T) {
	failure := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		"-1 does not fit uint":                 failure(Decode[uint](encode(t, -1))),
		"128 does not fit int8":                failure(Decode[int8](encode(t, 128))),
		"0.123456789 does not fit float32":     failure(Decode[float32](encode(t, 0.123456789))),
		"an int of 2001 bits does not fit":     failure(Decode[float64](encode(t, new(big.Int).Lsh(big.NewInt(1), 2000)))),
		"got 1 items, want [2]int":             failure(Decode[[2]int](encode(t, []int{1}))),
		"got Python str, want []uint8":         failure(Decode[[]byte](encode(t, "x"))),
		"got Python int, want error":           failure(Decode[error](encode(t, 1))),
		"result[a key]: got Python int, want ": failure(Decode[map[string]int](encode(t, map[int]int{1: 1}))),
	} {
		assert.ErrorIs(t, err, ErrConversion)
		assert.ErrorContains(t, err, want)
	}
}

func TestEncodeRefusesWhatPythonWouldGetWrong(t *testing.T) {
	slice, pointer := []any{nil}, new(any)
	slice[0], *pointer = slice, pointer
	for _, c := range []struct {
		value any
		want  string
	}{
		{slice, "cyclic"},
		{pointer, "cyclic"},
		{map[string][]string{"k": {"\xff"}}, `args[0]["k"][0]: the string is not valid UTF-8`},
		{append(make([]Item[int, string], minRows), Item[int, string]{1, "\xff"}), "args[0][8].Value: the string is not"},
		{strings.Repeat("é", 1<<16) + "\xc3", "not valid UTF-8"},
		{map[float64]int{math.NaN(): 1}, "NaN key"},
		{make([]struct{}, MaxSize), "larger than"},
		{func() {}, "has no Python counterpart"},
	} {
		_, err := AppendArgs(nil, c.value)
		assert.ErrorIs(t, err, ErrConversion)
		assert.ErrorContains(t, err, c.want)
		assert.Less(t, len(err.Error()), 400)
	}
}

func TestTruncatedInputIsAnError(t *testing.T) {
	data := encode(t, map[string]any{"k": []any{1, "text", uint64(1 << 63), nil}})
	for n := range data {
		_, err := Decode[any](data[:n])
		assert.ErrorContains(t, err, "malformed")
	}
}
