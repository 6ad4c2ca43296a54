package cluster_test

import (
	"context"
	"iter"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/cluster"
)

func collect(w *world, target pyhost.Target, function string, args ...any) (items []int) {
	w.Helper()
	for item, err := range pyhost.Stream[int](w.ctx, target, function, args...) {
		require.NoError(w, err)
		items = append(items, item)
	}
	return items
}

func firstError[T any](w *world, target pyhost.Target, function string, args ...any) error {
	for _, err := range pyhost.Stream[T](w.ctx, target, function, args...) {
		if err != nil {
			return err
		}
	}
	return nil
}

// openStream has taken the first item of a stream that says when it is closed.
func (w *world) openStream(ctx context.Context, target pyhost.Target) (next func() (int, error, bool), stop func()) {
	next, stop = iter.Pull2(pyhost.Stream[int](ctx, target, "watched"))
	_, err, _ := next()
	require.NoError(w, err)
	return next, stop
}

func TestAStreamMakesItemsOnlyAsTheyAreTaken(t *testing.T) {
	w := newWorld(t)
	pool := w.pool(w.node("a"))
	for item, err := range pyhost.Stream[int](w.ctx, pool, "count", 100) {
		require.NoError(t, err)
		require.Equal(t, item, call[int](w, pool, "get", "made"))
		require.Nil(t, call[any](w, pool, "get", "closed"))
		if item == 2 {
			break
		}
	}
	assert.Equal(t, true, call[any](w, pool, "get", "closed"))
	assert.Equal(t, []int{0, 1, 2}, collect(w, pool.Key("k"), "count", 3))
	assert.Equal(t, []int{4, 5}, collect(w, pool.Pending(), "echo", []int{4, 5}))
}

func TestAStreamsErrorComesLast(t *testing.T) {
	w := newWorld(t)
	pool := w.pool(w.node("a"))
	for want, err := range map[string]error{
		"KeyError":   firstError[int](w, pool, "count", 2),
		"ValueError": firstError[int](w, pool, "fail"),
		"TypeError":  firstError[int](w, pool, "add", 1),
	} {
		var raised *pyhost.Error
		require.ErrorAs(t, err, &raised)
		assert.Equal(t, want, raised.Type)
	}
	assert.ErrorContains(t, firstError[int](w, pool, "echo", nil), "None")
	w.requireAll(firstError[int](w, pool, "os:listdir"), cluster.ErrNotExposed, pyhost.ErrNotRun)
}

func TestACancelledStreamIsClosed(t *testing.T) {
	w := newWorld(t)
	node := w.node("a")
	ctx, cancel := context.WithCancel(w.ctx)
	next, stop := w.openStream(ctx, w.pool(node))
	cancel()
	_, err, _ := next()
	require.ErrorIs(t, err, context.Canceled)
	stop()
	w.expect("closed")
	require.NoError(t, node.Close(w.ctx), "which would wait for a stream")
}

func TestAStreamThatOpensAfterItsCallerHasLeftIsClosed(t *testing.T) {
	w := newWorld(t)
	node := w.node("a")
	network := w.cable(node)
	pool := w.pool(network)
	thaw := network.freeze()
	defer thaw()
	for range 20 { // the node may get the Cancel in time, or not
		ctx, cancel := context.WithTimeout(w.ctx, 2*time.Millisecond)
		for _, err := range pyhost.Stream[int](ctx, pool.Key("k"), "count", 9) {
			require.ErrorIs(t, err, context.DeadlineExceeded)
		}
		cancel()
	}
	thaw()
	assert.Equal(t, 1, call[int](w, pool, "add", 1))
	require.NoError(t, node.Close(w.ctx), "which would wait for a stream")
}
