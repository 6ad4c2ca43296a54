package exception

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func decode(t *testing.T, links ...[8]any) (Chain, bool) {
	description, _, err := codec.AppendValue(nil, reflect.ValueOf(links), "")
	require.NoError(t, err)
	return Decode(&engine.Raised{Description: description})
}

func TestAnEmptyDescriptionIsRefused(t *testing.T) {
	_, ok := decode(t)
	assert.False(t, ok)
}

func TestShortFramesAreLeftOut(t *testing.T) {
	chain, ok := decode(t, [8]any{"ValueError", "bad", "", []any{[]any{"a.py"}, 7, []any{"b.py", 2, "f"}}, 1, 0, 0, ""})
	require.True(t, ok)
	assert.Equal(t, []engine.Frame{{File: "b.py", Line: 2, Function: "f"}}, chain[0].Frames)
}

func TestLinksCannotFormALoop(t *testing.T) {
	chain, ok := decode(t,
		[8]any{"RuntimeError", "", "", nil, 1, 1, 9, ""},
		[8]any{"ImportError", "module a.b does not support loading in subinterpreters", "", nil, 1, 1, 1, ""})
	require.True(t, ok)
	require.Equal(t, []int{1, 0, 0, 0}, []int{chain[0].Cause, chain[0].Context, chain[1].Cause, chain[1].Context})
	assert.Equal(t, &Refusal{Package: "a"}, chain.Refusal())
}
