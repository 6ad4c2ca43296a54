package cluster_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/cluster"
)

func (w *world) startMany(n int, target pyhost.Target, function string) (calls []<-chan error) {
	for range n {
		calls = append(calls, w.start(w.ctx, target, function))
	}
	return calls
}

func (w *world) succeed(calls ...<-chan error) {
	w.Helper()
	for _, done := range calls {
		require.NoError(w, <-done)
	}
}

func TestCallsFillFreeThreadsAndThenWaitInTheClient(t *testing.T) {
	w := newWorld(t)
	a, b := w.node("a", sized(3)), w.node("b")
	pool := w.pool(a, b)
	calls := w.startMany(6, pool, "hold")
	w.expect("hold on a", "hold on a", "hold on a", "hold on b")
	w.until(func() bool { return pool.Stats().Queued == 2 })
	assert.Zero(t, a.pool.Stats().Queued+b.pool.Stats().Queued)
	close(w.release)
	w.succeed(calls...)
}

func TestShortCallsGoRoundABusyNode(t *testing.T) {
	w := newWorld(t)
	a, b := w.node("a"), w.node("b")
	pool := w.pool(a, b)
	held := w.start(w.ctx, pool, "hold")
	busy := <-w.events
	for range 100 {
		require.NotEqual(t, busy, "hold on "+call[string](w, pool, "where"))
	}
	other := w.pool(a, b) // which has to hear it from the nodes
	for range 100 {
		require.NotEqual(t, busy, "hold on "+call[string](w, other, "where"))
	}
	close(w.release)
	w.succeed(held)
}

func TestKeyedCallsDoNotStarveTheRest(t *testing.T) {
	w := newWorld(t)
	pool := w.pool(w.node("a"))
	keyed := w.startMany(3, pool.Key("k"), "hold")
	w.expect("hold on a")
	w.until(func() bool { return pool.Stats().InFlight == 3 })
	unkeyed := w.start(w.ctx, pool, "where")
	w.until(func() bool { return pool.Stats().Queued == 1 })
	w.release <- struct{}{}
	w.until(func() bool { return pool.Stats().Queued == 0 })
	close(w.release)
	w.succeed(append(keyed, unkeyed)...)
}

func TestCoroutinesTakeNoThread(t *testing.T) {
	w := newWorld(t)
	calls := w.startMany(200, w.pool(w.node("a")), "hold_later")
	w.expect(slices.Repeat([]string{"hold on a"}, len(calls))...)
	close(w.release)
	w.succeed(calls...)
}

func TestBackpressureReachesTheCaller(t *testing.T) {
	w := newWorld(t)
	node := w.node("a", func(p *pyhost.PoolConfig, _ *cluster.Service, _ *cluster.NodeConfig) { p.MaxInFlight = 1 })
	cfg := clientConfig(node)
	cfg.MaxInFlight = 1
	pool := w.client(cfg).Pool("p")
	held := w.start(w.ctx, pool, "hold")
	w.expect("hold on a")

	other := w.pool(node)
	for bound, err := range map[string]error{"client's": w.try(pool, "where"), "pool's": w.try(other, "where"), "node": w.try(other.Key("k"), "where")} {
		w.requireAll(err, pyhost.ErrQueueFull, pyhost.ErrNotRun)
		assert.ErrorContains(t, err, bound)
	}
	close(w.release)
	w.succeed(held)
	assert.Equal(t, "a", call[string](w, other, "where"))
}

func TestMoreKeyedCallersThanANodeTakesWait(t *testing.T) {
	w := newWorld(t)
	node := w.node("a")
	pool := w.pool(node)
	held := w.start(w.ctx, pool, "hold")
	w.expect("hold on a")
	calls := w.startMany(4200, pool.Key("k"), "where")
	w.until(func() bool { return pool.Stats().InFlight == 4201 && node.pool.Stats().InFlight >= 4096 })
	assert.Equal(t, 4096, node.pool.Stats().InFlight)
	close(w.release)
	w.succeed(append(calls, held)...)
}

func TestARefusedCallMovesOn(t *testing.T) {
	w := newWorld(t)
	a, b := w.node("a", sized(2)), w.node("b")
	pool := w.pool(a, b)
	require.NoError(t, a.pool.Close(w.ctx))
	for range 10 {
		assert.Equal(t, "b", call[string](w, pool, "where"))
		assert.Equal(t, "b", call[string](w, pool.Pending(), "where"))
	}
	require.NoError(t, b.pool.Close(w.ctx))
	w.requireAll(w.try(pool, "where"), pyhost.ErrClosed, pyhost.ErrNotRun)
}

func TestAPoolThatNobodyServesIsDown(t *testing.T) {
	w := newWorld(t)
	cfg := clientConfig(w.node("a"))
	cfg.Timeout = time.Second
	err := w.try(w.client(cfg).Pool("typo"), "where")
	w.requireAll(err, pyhost.ErrPoolDown, pyhost.ErrNotRun)
	assert.ErrorContains(t, err, `"typo"`)
}

func TestAKeyHasOneInterpreterForEveryClient(t *testing.T) {
	w := newWorld(t)
	a, b, c := w.node("a", sized(2)), w.node("b", sized(2)), w.node("c")
	one, two := w.pool(a, b, c), w.pool(c, b, a)
	homes := map[string][]string{}
	for i := range 90 {
		key := fmt.Sprint("user", i)
		call[any](w, one.Key(key), "put", key, i)
		require.Equal(t, i, call[int](w, two.Key(key), "get", key))
		home := call[string](w, one.Key(key), "where")
		homes[home] = append(homes[home], key)
	}
	require.Len(t, homes, 3)
	assert.NotNil(t, call[any](w, a.pool.Key(homes["a"][0]), "get", homes["a"][0]), "also for the node's own calls")

	require.NoError(t, c.Close(w.ctx))
	for home, keys := range homes {
		for _, key := range keys {
			assert.Equal(t, home == "c", call[any](w, one.Key(key), "get", key) == nil, "only the keys of the node that left move")
		}
	}
}

func TestAPinnedKeyTellsWhenItsStateIsLost(t *testing.T) {
	for cause, lose := range map[string]func(*world, testNode, *cable, *cluster.Pool){
		"reload": func(w *world, n testNode, _ *cable, _ *cluster.Pool) {
			require.NoError(w, n.pool.Reload(w.ctx, w.interpreter("a")))
		},
		"drain": func(w *world, n testNode, _ *cable, _ *cluster.Pool) { require.NoError(w, n.Close(w.ctx)) },
		"death": func(w *world, _ testNode, c *cable, p *cluster.Pool) { c.cut(); w.untilNodes(p, 1) },
	} {
		t.Run(cause, func(t *testing.T) {
			w := newWorld(t)
			node := w.node("a")
			network := w.cable(node)
			pool := w.pool(network, w.node("b"))
			key := w.keyOn(pool, "a")
			pinned := must(key.Pin(w.ctx))
			call[any](w, pinned, "put", "k", 1)
			require.Equal(t, 1, call[int](w, key, "get", "k"))

			lose(w, node, network, pool)
			_, again := pinned.Pin(w.ctx)
			for _, err := range []error{again, w.try(pinned, "get", "k"), w.try(pinned.Pending(), "get", "k"), firstError[int](w, pinned, "count", 1)} {
				w.requireAll(err, cluster.ErrStateLost, pyhost.ErrNotRun)
			}
			assert.Nil(t, call[any](w, must(key.Pin(w.ctx)), "get", "k"))
		})
	}
}

func TestAPinnedKeyKeepsItsStateWhenThePoolGrows(t *testing.T) {
	w := newWorld(t)
	node := w.node("a")
	pool := w.pool(node)
	var pinned []*cluster.Key
	for i := range 20 {
		pinned = append(pinned, must(pool.Key(fmt.Sprint(i)).Pin(w.ctx)))
	}
	call[any](w, pool, "put", "k", 1)
	require.NoError(t, node.pool.Resize(w.ctx, 2))
	for _, key := range pinned {
		assert.Equal(t, 1, call[int](w, key, "get", "k"))
	}
}
