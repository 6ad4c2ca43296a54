package codec

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyATakenArrayKeepsItsBuffer(t *testing.T) {
	type celsius float64
	data := bytes.Clone(encode(t, Array[celsius]{Data: make([]celsius, largeBuffer)})) // aligned
	last := &data[len(data)-1]
	copied, err := Decode[[]celsius](data)
	require.NoError(t, err)
	taken, err := TakeResult[Array[celsius]](&data, nil)
	require.NoError(t, err)
	assert.Nil(t, data)
	*last = 0x40
	assert.Zero(t, copied[largeBuffer-1])
	assert.EqualValues(t, 2, taken.Data[largeBuffer-1])
}

func TestArrayInStubsAndStructs(t *testing.T) {
	type labelled struct {
		Array[int]
		Label string
	}
	var stubs Stubs
	stubs.Annotation(reflect.TypeFor[labelled]())
	assert.Equal(t, []string{"numpy", "numpy.typing"}, stubs.Imports)
	assert.Equal(t, "numpy.typing.NDArray[numpy.int64]", stubs.TypedDicts[0].Fields[0].Annotation)

	want := labelled{Array[int]{[]int{1}, []int{7}}, "seven"}
	got, err := Decode[labelled](encode(t, want))
	require.NoError(t, err)
	assert.Equal(t, want, got)
}
