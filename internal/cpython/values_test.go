package cpython

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost/internal/codec"
)

type held struct{ codec.Handle }

func init() {
	codec.Extend(func(t reflect.Type) *codec.Extension {
		if t != reflect.TypeFor[held]() {
			return nil
		}
		return &codec.Extension{Adopt: func(h codec.Handle, v reflect.Value) error {
			v.Set(reflect.ValueOf(held{h}))
			return nil
		}}
	})
}

func vector[T any](items ...T) []T { return items }

func TestArgumentsAreFlattenedOneByOne(t *testing.T) {
	ctx, rt := startRuntime(t)
	defer func() { require.NoError(t, rt.Close(ctx)) }()
	entry, err := rt.Main.Ensure(ctx)
	require.NoError(t, err)
	defer func() { require.NoError(t, entry.Release()) }()
	in := currentInterpreter()

	object := func(source string) []byte {
		data, _, err := codec.AppendValue(nil, reflect.ValueOf(codec.Construct{Function: "builtins:eval", Args: []any{source, map[string]int{}}}), "")
		require.NoError(t, err)
		return data
	}
	args := vector(in.buildFor(nil, object("(l := []).append(l) or l")), in.buildFor(nil, object("7")), in.buildFor(nil, object("[8]")))
	keywords := build("kept")
	defer decref(append(args, keywords)...)

	params := []reflect.Type{reflect.TypeFor[any](), reflect.TypeFor[int](), reflect.TypeFor[held]()}
	cargo := new(codec.Cargo).WithShape(codec.ArgsShape(params, []string{"", "", "kept"}, nil))
	require.NoError(t, cargo.Claim(in))
	data, ok := in.flattenArgs(cargo, &args[0], 2, keywords, nil)
	require.True(t, ok)

	reader, err := codec.ReadArgs(data, cargo)
	require.NoError(t, err)
	var n int
	var kept held
	assert.ErrorContains(t, reader.Decode(reflect.ValueOf(new(any)).Elem()), "args[0]: got Python value that is cyclic")
	require.NoError(t, reader.Decode(reflect.ValueOf(&n).Elem()))
	name, err := reader.Name()
	require.NoError(t, err)
	require.NoError(t, reader.Decode(reflect.ValueOf(&kept).Elem()))
	cargo.Settle(true)
	assert.Equal(t, []any{7, "kept"}, []any{n, string(name)})

	data, _, err = codec.AppendValue(nil, reflect.ValueOf(kept.Handle), "")
	require.NoError(t, err)
	again := in.buildFor(nil, data)
	defer decref(again)
	assert.Equal(t, handle(args[2]), handle(again))
}
