package codec

import (
	"bytes"
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost/internal/fuzzing"
)

type either struct{ value any }

func (e *either) UnmarshalPython(decode func(any) error) error {
	if decode(new([]int)) == nil {
		return nil
	}
	return decode(&e.value)
}

type Embedded struct {
	N int8 `py:"n,required"`
}

type everything struct {
	*Embedded
	Next    *everything
	Number  *big.Int
	Floats  []float64
	Narrow  [2]float32
	Complex complex64
	Bytes   []byte
	ByKey   map[any]uint
	Set     map[Name]struct{}
	Items   Items[[]string, bool]
	When    time.Time
	Wait    time.Duration
	Text    []Decimal
	Path    Path
	ID      UUID
	Address netip.Addr
	Either  either `py:",omitzero"`
	Any     any
	Grid    Array[int16]
	Flags   Array[bool]
}

func exampleBuffers(f *testing.F) (buffers [][]byte) {
	name, _ := Intern("name")
	full := everything{
		Embedded: &Embedded{1}, Number: new(big.Int).Lsh(big.NewInt(-1), 99), Floats: []float64{1, 2}, Bytes: []byte("b"),
		ByKey: map[any]uint{1: 2, "k": 3}, Set: map[Name]struct{}{name: {}}, Items: Items[[]string, bool]{{[]string{"s"}, true}},
		When: time.Unix(1e9, 0).In(time.FixedZone("Europe/Paris", 7200)), Text: []Decimal{"1e3"}, Any: Tuple{nil, 1i},
	}
	for _, seed := range []any{full, everything{Embedded: &Embedded{}, Next: &full}, []any{1, 2.5, "s"}, make([]Embedded, minRows), Construct{Function: "m:f", Args: []any{1, Kw("k", 2)}}} {
		buffers = append(buffers, encode(f, seed))
	}
	for _, seed := range []any{
		Array[float32]{[]int{2, 1}, []float32{1, 2}}, Array[bool]{Data: []bool{true}}, Array[uint64]{[]int{}, []uint64{1 << 63}},
		Array[complex64]{Data: []complex64{1i}}, Array[int8]{Shape: []int{1 << 40, 0}},
		[]any{1, -2}, []any{0.5, 2}, []any{"a", "é"}, []any{true, false}, map[string]any{"k": []any{nil, []byte("b")}},
	} {
		buffers = append(buffers, encode(f, seed))
	}
	return buffers
}

func FuzzDecode(f *testing.F) {
	fuzzing.Run(f, 1000, exampleBuffers(f), func(t *testing.T, data []byte) {
		for _, into := range []any{
			new(everything), new(any), new([]either), new(map[string][]*float32), new([][1 << 16]byte), new(uint64), new(time.Time),
			new(Array[float32]), new([][]float64), new([]bool), new([][0]int8), new([2][1]float32), new([]complex128),
		} {
			if err := DecodeValue(data, reflect.ValueOf(into).Elem(), nil, "x"); err != nil {
				require.ErrorIs(t, err, ErrConversion)
			}
		}
		params, into, err := PositionalParams([]reflect.Type{reflect.TypeFor[any](), reflect.TypeFor[[]any]()}, true)
		require.NoError(t, err)
		if err := params.Decode(data, nil, reflect.New(into).Elem()); err != nil {
			require.ErrorIs(t, err, ErrConversion)
		}
		r := newReader(data)
		allocated := fuzzing.Allocated(func() { _, err = DecodeLenient(data) })
		require.Less(t, allocated, 4*newDecoder(data, nil).room)
		require.Equal(t, r.skip(1) == nil, err == nil, "lenient decoding fails for a malformed buffer alone: %v", err)
	})
}

func FuzzDecodedValuesRoundTrip(f *testing.F) {
	fuzzing.Run(f, 3000, exampleBuffers(f), func(t *testing.T, data []byte) {
		scratch := bytes.Clone(data)
		value, err := Decode[any](scratch)
		require.True(t, bytes.Equal(data, scratch), "decoding changed the buffer")
		if err != nil {
			require.ErrorIs(t, err, ErrConversion)
			return
		}
		clear(scratch) // the value is to keep none of it
		lenient, err := DecodeLenient(data)
		require.NoError(t, err)
		require.Equal(t, printed(value), printed(lenient))

		again, err := AppendArgs(nil, value)
		if err != nil { // what Python never sends, such as a list for a key
			require.ErrorIs(t, err, ErrConversion)
			return
		}
		back, err := Decode[any](again[headerSize:])
		require.NoError(t, err)
		require.Equal(t, printed(value), printed(back))
	})
}

// printed makes NaNs equal, and sorts the characters because a map with NaN keys prints in any order.
func printed(value any) string {
	text := fmt.Append(nil, value)
	if bytes.Contains(text, []byte("NaN")) {
		slices.Sort(text)
	}
	return string(text)
}

// general keeps a T from the short cuts for slices.
type general[T any] struct{ value T }

func (g *general[T]) UnmarshalPython(decode func(any) error) error { return decode(&g.value) }

func quickAgrees[T any](t *testing.T, list []byte) {
	quick, quickErr := Decode[[]T](list)
	slow, slowErr := Decode[[]general[T]](list)
	require.Equal(t, slowErr == nil, quickErr == nil, "%v against %v", quickErr, slowErr)
	require.Len(t, quick, len(slow))
	for i := range slow {
		require.Equal(t, printed(slow[i].value), printed(quick[i]))
	}
}

func FuzzShortCutsAgreeWithTheGeneralCode(f *testing.F) {
	var examples [][]byte
	for _, item := range []any{-1, 0.5, "é", true, nil, uint64(1 << 63)} {
		examples = append(examples, encode(f, slices.Repeat([]any{item}, 20)), encode(f, []any{item, 1}))
	}
	fuzzing.Run(f, 2000, examples, func(t *testing.T, data []byte) {
		if len(data) == 0 || tag(data[0]) != tagList {
			t.Skip("only lists have both ways")
		}
		quickAgrees[int](t, data)
		quickAgrees[float64](t, data)
		quickAgrees[string](t, data)
		quickAgrees[bool](t, data)
	})
}

func TestCountsCannotPromiseMoreThanTheBufferHolds(t *testing.T) {
	const n = 100_000
	var nested, flat []byte
	for range MaxDepth {
		nested = appendHeader(nested, tagList, n)
	}
	flat = appendHeader(flat, tagList, n)
	for range n {
		nested, flat = appendHeader(nested, tagNone, 0), appendHeader(flat, tagNone, 0)
	}
	allocated := fuzzing.Allocated(func() {
		_, err := Decode[any](nested)
		assert.ErrorContains(t, err, "malformed")
		_, err = Decode[[][1 << 20]byte](flat)
		assert.ErrorContains(t, err, "too much memory")
	})
	assert.Less(t, allocated, uint64(4*len(nested)))
}
