package cluster_test

import (
	"context"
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
	w.until(func() bool { return pool.Stats().Queued == 2 })
	unkeyed := w.start(w.ctx, pool, "where")
	w.until(func() bool { return pool.Stats().Queued == 3 })
	w.release <- struct{}{}
	w.until(func() bool { return pool.Stats().Queued == 1 })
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

func TestANodeBoundsTheArgumentsThatItHolds(t *testing.T) {
	w := newWorld(t)
	a, b := w.node("a", sized(3)), w.node("b")
	a.LeaveRoomFor(100 << 10)
	onA, large := w.pool(a), make([]byte, 60<<10)
	held := w.start(w.ctx, onA, "hold", large)
	w.expect("hold on a")
	err := w.try(onA, "echo", large)
	w.requireAll(err, pyhost.ErrQueueFull, pyhost.ErrNotRun)
	assert.ErrorContains(t, err, "1024 MiB")
	require.NoError(t, w.try(onA, "echo", 1))
	require.NoError(t, w.try(w.pool(a, b), "echo", large), "it moves on")
	close(w.release)
	w.succeed(held)
	require.NoError(t, w.try(onA, "echo", large))
}

func TestCallsOfASlowClientWaitForItToRead(t *testing.T) {
	w := newWorld(t)
	node := w.node("a")
	network := w.cable(node)
	slow, other := w.pool(network).Pending(), w.pool(node)
	thaw := network.deafen()
	defer thaw()
	var calls []<-chan error
	for _, size := range []int{32 << 20, cluster.MaxBacklog} { // the first fills the link
		calls = append(calls, async(func() error {
			result, err := pyhost.Call[[]byte](w.ctx, slow, "zeros", size)
			assert.Equal(t, size, len(result))
			return err
		}))
		w.expect("made")
		w.until(func() bool { return node.Held() == 0 })
		call[string](w, other, "where")
	}
	const late, argument = 10, 1 << 10
	for range late {
		calls = append(calls, w.start(w.ctx, slow, "put", "late", make([]byte, argument)))
	}
	w.until(func() bool { return node.Held() > late*argument })
	assert.Nil(t, call[any](w, other, "get", "late"), "none has begun, and other clients are served")
	thaw()
	w.succeed(calls...)
	assert.NotNil(t, call[any](w, other, "get", "late"))
}

func TestMoreCallersThanANodeTakesWait(t *testing.T) {
	w := newWorld(t)
	node := w.node("a")
	network := w.cable(node)
	pool := w.pool(network)
	thaw := network.freeze()
	defer thaw()
	calls := w.startMany(cluster.MaxOutstanding, pool.Pending(), "absent") // which Python never sees
	w.until(func() bool { return pool.Outstanding() == len(calls) })
	ctx, cancel := context.WithCancel(w.ctx)
	extra := w.start(ctx, pool.Pending(), "where")
	w.until(func() bool { return pool.Stats().InFlight > len(calls) })
	cancel()
	w.requireAll(<-extra, context.Canceled, pyhost.ErrNotRun)
	thaw()
	for _, done := range calls {
		require.ErrorIs(t, <-done, cluster.ErrNotExposed)
	}
	assert.Zero(t, pool.Outstanding())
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
	t.Parallel()
	w := newWorld(t)
	cfg := clientConfig(w.node("a"))
	cfg.Timeout = time.Second
	err := w.try(w.client(cfg).Pool("typo"), "where")
	w.requireAll(err, pyhost.ErrPoolDown, pyhost.ErrNotRun)
	assert.ErrorContains(t, err, `"typo", only ["p"]`)
}

func TestANodeAtTwoAddressesExecutesOnce(t *testing.T) {
	w := newWorld(t)
	node := w.node("a", allowAll)
	pool := w.pool(node, w.cable(node))
	require.NoError(t, pool.Exec(w.ctx, "put('runs', (get('runs') or 0) + 1)"))
	assert.Equal(t, 1, call[int](w, pool, "get", "runs"))
}

func TestPendingCallsDoNotMakeABusyNodeLookFree(t *testing.T) {
	w := newWorld(t)
	node := w.node("a")
	pool := w.pool(node)
	calls := w.startMany(4, pool, "hold")
	w.expect("hold on a")
	w.until(func() bool { return pool.Stats().Queued == 3 })
	for range 50 {
		call[string](w, pool.Pending(), "where")
		must(pool.Key("k").Pin(w.ctx))
	}
	assert.Equal(t, 3, pool.Stats().Queued)
	close(w.release)
	w.succeed(calls...)
}
