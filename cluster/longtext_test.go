package cluster_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

// In one process a long string goes by reference, which a node must never get.
func TestLongTextReachesANode(t *testing.T) {
	w := newWorld(t)
	pool := w.pool(w.node("a", allowAll))
	long := strings.Repeat("déjà 🙂 ", 20_000)
	for _, target := range []pyhost.Target{pool, pool.Key("k"), pool.Pending()} {
		assert.True(t, call[string](w, target, "echo", long) == long)
		got := call[map[string][]string](w, target, "echo", pyhost.Kw("value", map[string][]string{long: {"short", long[1:], long}}))
		assert.True(t, assert.ObjectsAreEqual(map[string][]string{long: {"short", long[1:], long}}, got))
	}
	var items []string
	for item, err := range pyhost.Stream[string](w.ctx, pool, "builtins:iter", []string{long, "short"}) {
		require.NoError(t, err)
		items = append(items, item)
	}
	assert.True(t, assert.ObjectsAreEqual([]string{long, "short"}, items))
}
