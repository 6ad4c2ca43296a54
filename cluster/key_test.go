package cluster_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/cluster"
)

func TestAKeyHasOneInterpreterForEveryClient(t *testing.T) {
	w := newWorld(t)
	a, b, c := w.node("a", sized(2)), w.node("b", sized(2)), w.node("c")
	one, two := w.pool(a, b, c), w.pool(c, b, a)
	homes := map[string][]string{}
	for i := range 45 {
		key := fmt.Sprint("user", i)
		call[any](w, one.Key(key), "put", key, i)
		require.Equal(t, i, call[int](w, two.Key(key), "get", key))
		home := call[string](w, one.Key(key), "where")
		homes[home] = append(homes[home], key)
	}
	assert.Empty(t, one.Key("k").Home())
	assert.Equal(t, must(one.Key("k").Pin(w.ctx)).Home(), must(two.Key("k").Pin(w.ctx)).Home())
	require.Len(t, homes, 3)
	assert.NotNil(t, call[any](w, a.pool.Key(homes["a"][0]), "get", homes["a"][0]), "also for the node's own calls")

	require.NoError(t, c.Close(w.ctx))
	for home, keys := range homes {
		for _, key := range keys {
			assert.Equal(t, home == "c", call[any](w, one.Key(key), "get", key) == nil, "only the keys of the node that left move")
		}
	}
}

// keyedWorld has the nodes "a" and "b", and a key on "a", which is behind a cable.
type keyedWorld struct {
	*world
	a           testNode
	network     *cable
	both        *cluster.Pool
	key, pinned *cluster.Key
}

func newKeyedWorld(t *testing.T) keyedWorld {
	w := keyedWorld{world: newWorld(t)}
	w.a = w.node("a")
	w.network = w.cable(w.a)
	w.both = w.pool(w.network, w.node("b"))
	w.key = w.keyOn(w.both, "a")
	w.pinned = must(w.key.Pin(w.ctx))
	return w
}

func TestAPinnedKeyTellsWhenItsStateIsLost(t *testing.T) {
	for cause, lose := range map[string]func(keyedWorld){
		"reload": func(w keyedWorld) { require.NoError(w, w.a.pool.Reload(w.ctx, w.interpreter("a"))) },
		"drain":  func(w keyedWorld) { require.NoError(w, w.a.Close(w.ctx)) },
		"death":  func(w keyedWorld) { w.network.cut(); w.untilNodes(w.both, 1) },
	} {
		t.Run(cause, func(t *testing.T) {
			w := newKeyedWorld(t)
			call[any](w.world, w.pinned, "put", "k", 1)
			require.Equal(t, 1, call[int](w.world, w.key, "get", "k"))

			lose(w)
			_, again := w.pinned.Pin(w.ctx)
			for _, err := range []error{again, w.try(w.pinned, "get", "k"), w.try(w.pinned.Pending(), "get", "k"), firstError[int](w.world, w.pinned, "count", 1)} {
				w.requireAll(err, cluster.ErrStateLost, pyhost.ErrNotRun)
			}
			afresh := must(w.key.Pin(w.ctx))
			assert.Nil(t, call[any](w.world, afresh, "get", "k"))
			assert.NotEqual(t, w.pinned.Home(), afresh.Home())
		})
	}
}

func TestAPinnedKeyTellsWhenItsProcessDies(t *testing.T) {
	w := newWorld(t)
	key := w.pool(w.node("a", allowAll, func(p *pyhost.PoolConfig, _ *cluster.Service, _ *cluster.NodeConfig) {
		p.Interpreter.Placement = pyhost.Process
	})).Key("k")
	pinned := must(key.Pin(w.ctx))
	w.requireAll(w.try(pinned, "os:_exit", 1), pyhost.ErrMayHaveRun)
	w.until(func() bool { return must(key.Pin(w.ctx)).Home() != pinned.Home() })
	w.requireAll(w.try(pinned, "where"), cluster.ErrStateLost, pyhost.ErrNotRun)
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

func TestKeyedCallsThatWaitOutliveTheirNode(t *testing.T) {
	for _, end := range []string{"death", "drain"} {
		t.Run(end, func(t *testing.T) {
			w := newKeyedWorld(t)
			held := w.start(w.ctx, w.key, "hold")
			w.expect("hold on a")
			ctx, cancel := context.WithCancel(w.ctx)
			defer cancel()
			waiting, staying, leaving := w.startMany(5, w.key, "where"), w.start(w.ctx, w.pinned, "where"), w.start(ctx, w.key, "where")
			w.until(func() bool { return w.both.Stats().Queued+w.a.pool.Stats().InFlight == 8 })
			cancel()
			w.requireAll(<-leaving, context.Canceled, pyhost.ErrNotRun)

			if end == "death" {
				w.network.cut()
				w.requireAll(<-held, cluster.ErrNodeLost, pyhost.ErrMayHaveRun)
			} else {
				defer w.succeed(held, async(func() error { return w.a.Close(w.ctx) }))
				defer close(w.release)
			}
			w.succeed(waiting...)
			w.requireAll(<-staying, cluster.ErrStateLost, pyhost.ErrNotRun)
		})
	}
}

func TestABusyKeyHoldsUpNoOtherInterpreter(t *testing.T) {
	w := newWorld(t)
	node := w.node("a", sized(2))
	pool := w.pool(node)
	call[any](w, node.pool.Key("busy"), "put", "busy", true)
	free := 0
	for call[any](w, node.pool.Key(fmt.Sprint(free)), "get", "busy") != nil {
		free++
	}
	calls := w.startMany(5, pool.Key("busy"), "hold")
	w.expect("hold on a")
	w.until(func() bool { return pool.Stats().Queued+node.pool.Stats().InFlight == 5 })
	assert.Nil(t, call[any](w, pool.Key(fmt.Sprint(free)), "get", "busy"))
	assert.Nil(t, call[any](w, pool, "get", "busy"))
	close(w.release)
	w.succeed(calls...)
}

func TestAKeysCallsUseAllItsThreadsAndItsEventLoop(t *testing.T) {
	w := newWorld(t)
	key := w.pool(w.node("a", func(p *pyhost.PoolConfig, _ *cluster.Service, _ *cluster.NodeConfig) { p.Interpreter.Threads = 3 })).Key("k")
	calls := w.startMany(100, key, "hold_later")
	w.expect(slices.Repeat([]string{"hold on a"}, 100)...)
	calls = append(calls, w.startMany(3, key, "hold")...)
	w.expect("hold on a", "hold on a", "hold on a")
	close(w.release)
	w.succeed(calls...)
}

func TestARestartedNodeTakesOnlyTheKeysThatItHad(t *testing.T) {
	w := newWorld(t)
	a := w.node("a")
	pool := w.pool(a, w.node("b"))
	homes := func() (names []string) {
		for i := range 40 {
			names = append(names, call[string](w, pool.Key(fmt.Sprint(i)), "where"))
		}
		return names
	}
	before := homes()
	require.NoError(t, a.Close(w.ctx))
	w.node("a", listeningAt(a.Addr()))
	w.untilNodes(pool, 2)
	assert.Equal(t, before, homes())
}
