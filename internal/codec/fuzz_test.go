package codec

import (
	"math/big"
	"net/netip"
	"reflect"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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

func FuzzDecode(f *testing.F) {
	name, _ := Intern("name")
	full := everything{
		Embedded: &Embedded{1}, Number: new(big.Int).Lsh(big.NewInt(-1), 99), Floats: []float64{1, 2}, Bytes: []byte("b"),
		ByKey: map[any]uint{1: 2, "k": 3}, Set: map[Name]struct{}{name: {}}, Items: Items[[]string, bool]{{[]string{"s"}, true}},
		When: time.Unix(1e9, 0).In(time.FixedZone("Europe/Paris", 7200)), Text: []Decimal{"1e3"}, Any: Tuple{nil, 1i},
	}
	for _, seed := range []any{full, everything{Embedded: &Embedded{}, Next: &full}, []any{1, 2.5, "s"}, make([]Embedded, minRows), Construct{Function: "m:f", Args: []any{1, Kw("k", 2)}}} {
		f.Add(encode(f, seed))
	}
	for _, seed := range []any{
		Array[float32]{[]int{2, 1}, []float32{1, 2}}, Array[bool]{Data: []bool{true}}, Array[uint64]{[]int{}, []uint64{1 << 63}},
		Array[complex64]{Data: []complex64{1i}}, Array[int8]{Shape: []int{1 << 40, 0}},
	} {
		f.Add(encode(f, seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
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
		_, err = DecodeLenient(data)
		require.Equal(t, r.skip(1) == nil, err == nil, "lenient decoding fails for a malformed buffer alone: %v", err)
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
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Decode[any](nested)
	assert.ErrorContains(t, err, "malformed")
	_, err = Decode[[][1 << 20]byte](flat)
	assert.ErrorContains(t, err, "too much memory")
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4*len(nested)))
}
