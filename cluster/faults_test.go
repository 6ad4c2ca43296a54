package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/cluster"
)

func listeningAt(address string) func(*pyhost.PoolConfig, *cluster.Service, *cluster.NodeConfig) {
	return func(_ *pyhost.PoolConfig, _ *cluster.Service, n *cluster.NodeConfig) { n.Listen = address }
}

func TestWhenANodeDiesOnlyWhatItHadFails(t *testing.T) {
	w := newWorld(t)
	network := w.cable(w.node("a"))
	pool := w.pool(network, w.node("b"))
	next, stop := w.openStream(w.ctx, w.keyOn(pool, "a"))
	defer stop()
	onB := w.start(w.ctx, w.keyOn(pool, "b"), "hold")
	w.expect("hold on b")
	onA := w.start(w.ctx, pool, "hold")
	w.expect("hold on a")
	waiting := w.startMany(5, pool, "where")
	w.until(func() bool { return pool.Stats().Queued == 5 })

	network.cut()
	w.requireAll(<-onA, cluster.ErrNodeLost, pyhost.ErrMayHaveRun)
	_, err, _ := next()
	w.requireAll(err, cluster.ErrNodeLost, pyhost.ErrMayHaveRun) // the function has, if not this step
	w.expect("cancelled on a", "closed")
	close(w.release)
	w.succeed(append(waiting, onB)...)
}

// Under the race detector its large copies stall the process, so it is not parallel.
func TestSilenceEndsBothSidesAndTheyMeetAgain(t *testing.T) {
	w := newWorld(t)
	network := w.cable(w.node("a"))
	cfg := clientConfig(network)
	cfg.Timeout = time.Second
	pool := w.client(cfg).Pool("p")
	_, stop := w.openStream(w.ctx, pool)
	defer stop()
	held := w.start(w.ctx, pool, "hold")
	w.expect("hold on a")

	thaw := network.freeze()
	defer thaw()
	// More than the sockets and the queue hold, so that some are never sent.
	var jammed []<-chan error
	for range 4 {
		jammed = append(jammed, w.start(w.ctx, pool.Pending(), "add", make([]byte, 24<<20), []byte{}))
	}
	err := <-held
	w.requireAll(err, cluster.ErrNodeLost, pyhost.ErrMayHaveRun)
	assert.ErrorContains(t, err, "silent")
	w.expect("cancelled on a", "closed")
	var unsent int
	for _, done := range jammed {
		if err := <-done; errors.Is(err, pyhost.ErrNotRun) {
			unsent++
			require.ErrorIs(t, err, pyhost.ErrPoolDown, "it was looking for another node")
		} else {
			w.requireAll(err, cluster.ErrNodeLost, pyhost.ErrMayHaveRun)
		}
	}
	assert.Positive(t, unsent)

	thaw()
	w.untilNodes(pool, 1)
	assert.Equal(t, "a", call[string](w, pool, "where"))
}

func TestALongCallIsNotSilence(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	cfg := clientConfig(w.node("a", allowAll))
	cfg.Timeout = time.Second
	require.NoError(t, w.try(w.client(cfg).Pool("p"), "time:sleep", 1.5))
}

func TestADrainWaitsForCallsAndStreams(t *testing.T) {
	w := newWorld(t)
	a := w.node("a", sized(2))
	pool := w.pool(a, w.node("b"))
	key := w.keyOn(pool, "a")
	next, stop := w.openStream(w.ctx, key)
	held := w.start(w.ctx, pool, "hold")
	w.expect("hold on a")

	drained := async(func() error { return a.Close(w.ctx) })
	w.untilNodes(pool, 1)
	assert.Equal(t, "b", call[string](w, key, "where"))
	close(w.release)
	w.succeed(held)
	item, err, _ := next()
	require.NoError(t, err)
	assert.Equal(t, 1, item)
	assert.Empty(t, drained)
	stop()
	w.succeed(drained)
}

func TestARollingRestartFailsNoCall(t *testing.T) {
	w := newWorld(t)
	nodes := []testNode{w.node("a"), w.node("b")}
	pool := w.pool(nodes[0], nodes[1])
	load, stop := context.WithCancel(w.ctx)
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop()
	for i := range 9 {
		callers.Go(func() {
			target := []pyhost.Target{pool, pool.Key(string(rune('a' + i))), pool.Pending()}[i%3]
			for load.Err() == nil && assert.NoError(t, w.try(target, "add", 1)) && assert.NoError(t, firstError[int](w, target, "count", 1)) {
				continue
			}
		})
	}
	for _, node := range nodes { // the second goes before the first may be connected again
		require.NoError(t, node.Close(w.ctx))
		w.node("new", listeningAt(node.Addr()))
	}
	w.untilNodes(pool, 2)
	assert.Equal(t, "new", call[string](w, pool, "where"))
}

func TestNodesThatDrainTogetherRunEachCallOnceOrSayThatTheyDidNot(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	nodes := []testNode{w.node("a"), w.node("b")}
	cfg := clientConfig(nodes[0], nodes[1])
	cfg.Timeout = 2 * time.Second
	pool := w.client(cfg).Pool("p")
	var callers sync.WaitGroup
	var answered atomic.Int64
	for i := range 12 {
		callers.Go(func() {
			target := []pyhost.Target{pool, pool.Key("k"), pool.Key(fmt.Sprint(i))}[i%3]
			for {
				if err := w.try(target, "tally"); err != nil {
					assert.ErrorIs(t, err, pyhost.ErrNotRun)
					assert.ErrorIs(t, err, pyhost.ErrPoolDown)
					return
				}
				answered.Add(1)
			}
		})
	}
	w.until(func() bool { return answered.Load() > 200 })
	w.succeed(async(func() error { return nodes[0].Close(w.ctx) }), async(func() error { return nodes[1].Close(w.ctx) }))
	callers.Wait()
	ran := func(n testNode) int64 { return call[int64](w, n.pool, "tally") - 1 }
	assert.Equal(t, answered.Load(), ran(nodes[0])+ran(nodes[1]))
}

func TestCloseCancelsWhenItsContextEnds(t *testing.T) {
	w := newWorld(t)
	over, cancel := context.WithCancel(w.ctx)
	cancel()
	node := w.node("a")
	client := w.client(clientConfig(node))
	held := w.start(w.ctx, client.Pool("p"), "hold")
	w.expect("hold on a")
	require.ErrorIs(t, client.Close(over), context.Canceled)
	w.requireAll(<-held, pyhost.ErrClosed, pyhost.ErrMayHaveRun)
	w.expect("cancelled on a")

	held = w.start(w.ctx, w.pool(node), "hold")
	w.expect("hold on a")
	require.ErrorIs(t, node.Close(over), context.Canceled)
	w.requireAll(<-held, cluster.ErrNodeLost, pyhost.ErrMayHaveRun)
	w.expect("cancelled on a")
}

func TestAClientsCloseWaitsForItsCalls(t *testing.T) {
	w := newWorld(t)
	client := w.client(clientConfig(w.node("a", sized(2))))
	pool := client.Pool("p")
	held := w.start(w.ctx, pool, "hold")
	w.expect("hold on a")
	closed := async(func() error { return client.Close(w.ctx) })
	w.until(func() bool { return w.try(pool, "where") != nil })
	w.requireAll(w.try(pool, "where"), pyhost.ErrClosed, pyhost.ErrNotRun)
	close(w.release)
	w.succeed(held, closed)
}

func TestPeersCanCloseTogether(t *testing.T) {
	w := newWorld(t)
	pools := map[string]cluster.Service{"p": {Pool: w.node("a").pool, Expose: []string{"add"}}}
	for round := range 16 {
		node := must(cluster.Serve(w.ctx, cluster.NodeConfig{Credentials: nodeCerts, Pools: pools, Logger: quiet}))
		client := must(cluster.Connect(w.ctx, clientConfig(node)))
		if round%2 == 0 {
			call[int](w, client.Pool("p"), "add", 1)
		}
		w.succeed(async(func() error { return node.Close(w.ctx) }), async(func() error { return client.Close(w.ctx) }))
	}
}
