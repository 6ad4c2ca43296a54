package codec

import (
	"errors"
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type foreignOrder struct{ Count int }

func (foreignOrder) PythonClass() string { return "shop:Order" }

var errUnlisted = errors.New("unlisted")

func allowOrders(function string) error {
	if function != "shop:Order" {
		return errUnlisted
	}
	return nil
}

func foreignArgs(t testing.TB, args ...any) []byte {
	data, _, err := AppendCall(nil, args...)
	require.NoError(t, err)
	return data
}

func foreignCopies(t testing.TB) []byte {
	return foreignArgs(t, nil, true, 1, 1.5, "a", []byte("b"), new(big.Int).Lsh(big.NewInt(1), 99), time.Second, Tuple{1},
		map[string][]int{"k": {1}}, make([]struct{ A, B int }, minRows), Array[int8]{Data: []int8{1}}, []foreignOrder{{1}}, Kw("k", 1))
}

func TestCheckForeignAcceptsWhatTheEncoderCopies(t *testing.T) {
	require.NoError(t, CheckForeign(foreignCopies(t), allowOrders))
	for nested, depth := any(1), 0; ; nested, depth = []any{nested}, depth+1 {
		data, _, err := AppendCall(nil, nested)
		if err != nil {
			require.GreaterOrEqual(t, depth, MaxDepth)
			break
		}
		require.NoError(t, CheckForeign(data, allowOrders), "at depth %d", depth)
	}
}

func TestCheckForeignRefusesDirectives(t *testing.T) {
	call := Construct{Function: "os:getpid"}
	for _, arg := range []any{call, []any{call}, Kw("k", call), Construct{Function: "shop:Order", Args: []any{call}}, Construct{Function: "shop:Order.mro"}} {
		assert.ErrorIs(t, CheckForeign(foreignArgs(t, arg), allowOrders), errUnlisted, "%v", arg)
	}
	attribute := Attribute{Owner: "", Name: "__class__"}
	for _, arg := range []any{Global("shop:Order"), attribute, Construct{Callee: attribute}, Handle{ID: 1}, Export{Of: 1}} {
		assert.ErrorIs(t, CheckForeign(foreignArgs(t, arg), allowOrders), ErrConversion, "%v", arg)
	}
}

func TestCheckForeignRefusesMalformedBuffers(t *testing.T) {
	whole := foreignCopies(t)
	for n := range whole {
		require.ErrorIs(t, CheckForeign(whole[:n], allowOrders), ErrConversion, "cut at %d", n)
	}
	head := func(t tag, word uint64) []byte { return appendHeader(nil, t, word) }
	one, none, name := head(tagTuple, 1), head(tagNone, 0), appendBody(nil, tagStr, "k")
	for what, data := range map[string][]byte{
		"bytes left over":           slices.Concat(whole, none),
		"no arguments":              none,
		"a keyword that is no str":  slices.Concat(head(tagArgs, 1<<32), none, none),
		"a keyword twice":           slices.Concat(head(tagArgs, 2<<32), name, none, name, none),
		"rows without columns":      slices.Concat(one, head(tagTable, 1<<31)),
		"an array of objects":       slices.Concat(one, appendBody(nil, tagArray, "O\x08\x00\x00\x00\x00\x0012345678")),
		"a class without a name":    slices.Concat(one, head(tagCall, 0), head(tagGlobal, 1), none, head(tagTuple, 0)),
		"nesting beyond the limit":  slices.Concat(slices.Repeat(one, MaxDepth+2), none),
		"a type that only Go reads": slices.Concat(one, head(tagRecord, 0)),
	} {
		assert.ErrorIs(t, CheckForeign(data, allowOrders), ErrConversion, what)
	}
}

func FuzzCheckForeign(f *testing.F) {
	f.Add(foreignCopies(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		if CheckForeign(data, allowOrders) == nil {
			r := newReader(data)
			require.Nil(t, r.skip(1))
			require.Len(t, data, r.at)
		}
	})
}
