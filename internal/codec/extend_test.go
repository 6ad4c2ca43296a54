package codec

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type call struct {
	First float64
	Rows  []int8 `py:",omitempty"`
}

func TestArgumentsFindTheirParameters(t *testing.T) {
	params, err := NamedParams(reflect.TypeFor[call]())
	require.NoError(t, err)
	decode := func(args ...any) (got call, err error) {
		data, err := AppendArgs(nil, args...)
		require.NoError(t, err)
		err = params.Decode(data, nil, reflect.ValueOf(&got).Elem())
		return got, err
	}
	got, err := decode(1, Kw("rows", []int{2}))
	require.NoError(t, err)
	assert.Equal(t, call{1, []int8{2}}, got)
	_, err = decode(1, Kw("rows", []int{1, 300}))
	assert.EqualError(t, err, "pyhost: cannot convert rows[1]: 300 does not fit int8")
}

func TestLenientDecodingGivesOpaque(t *testing.T) {
	data := appendHeader(nil, tagList, 4)
	data = appendBody(data, tagOpaque, "socket.socket")
	data = appendBody(data, tagRare, "n2024-01-01T00:00:00")
	data = append(data, encode(t, Construct{Function: "f", Args: []any{1}})...)
	data = append(data, encode(t, "last")...)
	got, err := DecodeLenient(data)
	require.NoError(t, err)
	assert.Equal(t, []any{Opaque{"socket.socket"}, Opaque{"datetime.datetime"}, Opaque{"object"}, "last"}, got)
}

type Node struct {
	Kids []*Node              `py:"kids,omitempty"`
	At   map[[2]int]time.Time `py:"at"`
}

type forest []forest

func TestAnnotations(t *testing.T) {
	var stubs Stubs
	for want, value := range map[string]any{
		"list[int]": []uint16{}, "bytes": []byte{}, "set[str]": map[string]struct{}{}, "float | None": new(*float32),
		"dict[str, Node]": Items[Name, Node]{}, "list[typing.Any]": forest{}, "dict[tuple[int], complex]": map[Embedded]complex64{},
	} {
		assert.Equal(t, want, stubs.Annotation(reflect.TypeOf(value)))
	}
	assert.Equal(t, []string{"datetime", "typing"}, stubs.Imports)
	assert.Equal(t, []TypedDict{{"Node", []StubField{
		{"kids", "list[Node | None]", true}, {"at", "dict[tuple[int, ...], datetime.datetime]", false},
	}}}, stubs.TypedDicts)
}

type panicky struct{}

func (panicky) MarshalPython() (any, error) { panic("no") }

func TestWhatIsNotBuiltIsReleased(t *testing.T) {
	var released []string
	construct := func(name string, args ...any) Construct {
		return Construct{Function: "f", Args: args, Release: func() { released = append(released, name) }}
	}
	_, _, err := AppendCall(nil, construct("before an error"), make(chan int))
	require.ErrorIs(t, err, ErrConversion)
	assert.Panics(t, func() { _, _, _ = AppendCall(nil, construct("before a panic"), panicky{}) })
	_, err = AppendArgs(nil, construct("without a cargo"))
	require.ErrorIs(t, err, ErrConversion)

	_, cargo, err := AppendCall(nil, construct("unsent"))
	require.NoError(t, err)
	cargo.Abandon()
	require.Error(t, cargo.Claim(nil))

	_, cargo, err = AppendCall(nil, construct("outer", construct("built")))
	require.NoError(t, err)
	require.NoError(t, cargo.Claim(nil))
	cargo.Abandon()
	cargo.Unload(1)
	assert.Equal(t, []string{"before an error", "before a panic", "without a cargo", "unsent", "outer"}, released)
}
