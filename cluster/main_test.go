package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/cluster"
)

var (
	rt                   *pyhost.Runtime
	certs                string
	nodeCerts, userCerts cluster.Credentials
	quiet                = slog.New(slog.DiscardHandler)
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(withRuntime{m}) }

type withRuntime struct{ *testing.M }

func (m withRuntime) Run() int {
	certs = must(os.MkdirTemp("", "certs"))
	defer func() { check(os.RemoveAll(certs)) }()
	check(cluster.Prepare())
	check(cluster.WriteCertificates(certs))
	nodeCerts, userCerts = must(cluster.LoadCredentials(filepath.Join(certs, "node"))), must(cluster.LoadCredentials(filepath.Join(certs, "client")))
	rt = must(pyhost.Start(context.Background(), pyhost.Config{}))
	defer func() { check(rt.Close(context.Background())) }()
	return m.M.Run()
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

const source = `
import os, test
from os import getpid
state = {}
def add(a, b=0): return a + b
def echo(value): return value
def where(): return test.where()
def hold(*_): return test.hold()
async def hold_later(): return await test.hold_later()
def deadline(): return test.deadline()
def put(key, value): state[key] = value
def tally():
    state["tally"] = state.get("tally", 0) + 1
    return state["tally"]
def zeros(n): test.note("made"); return bytes(n)
def get(key): return state.get(key)
def fail():
    try: 1 / 0
    except ZeroDivisionError as e: raise ValueError("bad") from e
def spin():
    try:
        test.note("spinning")
        while "stop" not in state: pass
    finally:
        state.pop("stop", None) or test.note("cancelled")
def count(n):
    try:
        for state["made"] in range(n): yield state["made"]
        if n == 2: raise KeyError("no more")
    finally: state["closed"] = True
async def count_later(n):
    import asyncio
    for i in range(n):
        await asyncio.sleep(0)
        yield i
def watched():
    try: yield from range(1000)
    finally: test.note("closed")
class Point:
    def __init__(self, x): self.x = x
def norm(p): return type(p).__name__ + str(p.x)
def _private(): pass
`

// world is one test's nodes, and what their Python code tells it.
type world struct {
	*testing.T
	ctx context.Context
	// events has "hold on" and a node's name for each call that waits for release.
	events  chan string
	release chan struct{}
}

func newWorld(t *testing.T) *world {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return &world{t, ctx, make(chan string, 1000), make(chan struct{})}
}

func (w *world) closeLater(closer func(context.Context) error) {
	w.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
		defer cancel()
		require.NoError(w, closer(ctx))
	})
}

type testNode struct {
	*cluster.Node
	pool *pyhost.Pool
}

func (w *world) interpreter(name string) pyhost.InterpreterConfig {
	hold := func(ctx context.Context) (string, error) {
		w.events <- "hold on " + name
		select {
		case <-w.release:
			return name, nil
		case <-ctx.Done():
			w.events <- "cancelled on " + name
			return "", ctx.Err()
		}
	}
	return pyhost.InterpreterConfig{Setup: source, Modules: []pyhost.Module{{Name: "test", Members: map[string]any{
		"where": func() string { return name },
		"note":  func(event string) { w.events <- event },
		"hold":  hold, "hold_later": pyhost.Async(hold),
		"deadline": func(ctx context.Context) time.Duration { at, _ := ctx.Deadline(); return time.Until(at) },
	}}}}
}

// node serves the pool "p" of one interpreter, and exposes "*", unless adjust says otherwise.
func (w *world) node(name string, adjust ...func(*pyhost.PoolConfig, *cluster.Service, *cluster.NodeConfig)) testNode {
	w.Helper()
	poolCfg, service := pyhost.PoolConfig{Size: 1, Interpreter: w.interpreter(name)}, cluster.Service{Expose: []string{"*"}}
	cfg := cluster.NodeConfig{Credentials: nodeCerts, Logger: quiet, Timeout: time.Minute}
	for _, adjust := range adjust {
		adjust(&poolCfg, &service, &cfg)
	}
	var err error
	service.Pool, err = rt.NewPool(w.ctx, poolCfg)
	require.NoError(w, err)
	w.closeLater(service.Pool.Close)
	cfg.Pools = map[string]cluster.Service{"p": service}
	node, err := cluster.Serve(w.ctx, cfg)
	require.NoError(w, err)
	w.closeLater(node.Close)
	return testNode{node, service.Pool}
}

func allowAll(_ *pyhost.PoolConfig, s *cluster.Service, _ *cluster.NodeConfig) { s.AllowAll = true }

func sized(n int) func(*pyhost.PoolConfig, *cluster.Service, *cluster.NodeConfig) {
	return func(p *pyhost.PoolConfig, _ *cluster.Service, _ *cluster.NodeConfig) { p.Size = n }
}

type addressed interface{ Addr() string }

func clientConfig(nodes ...addressed) cluster.ClientConfig {
	cfg := cluster.ClientConfig{Credentials: userCerts, Logger: quiet, Timeout: 20 * time.Second}
	for _, n := range nodes {
		cfg.Nodes = append(cfg.Nodes, n.Addr())
	}
	return cfg
}

func (w *world) client(cfg cluster.ClientConfig) *cluster.Client {
	w.Helper()
	client, err := cluster.Connect(w.ctx, cfg)
	require.NoError(w, err)
	w.closeLater(client.Close)
	return client
}

func (w *world) pool(nodes ...addressed) *cluster.Pool {
	w.Helper()
	return w.client(clientConfig(nodes...)).Pool("p")
}

func call[T any](w *world, target pyhost.Target, function string, args ...any) T {
	w.Helper()
	v, err := pyhost.Call[T](w.ctx, target, function, args...)
	require.NoError(w, err)
	return v
}

func (w *world) try(target pyhost.Target, function string, args ...any) error {
	_, err := pyhost.Call[any](w.ctx, target, function, args...)
	return err
}

// start makes a call on another goroutine.
func (w *world) start(ctx context.Context, target pyhost.Target, function string, args ...any) <-chan error {
	return async(func() error {
		_, err := pyhost.Call[any](ctx, target, function, args...)
		return err
	})
}

func async(fn func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- fn() }()
	return done
}

func (w *world) expect(events ...string) {
	w.Helper()
	var got []string
	for range events {
		select {
		case event := <-w.events:
			got = append(got, event)
		case <-w.ctx.Done():
		}
	}
	require.ElementsMatch(w, events, got)
}

// until is for states that announce themselves in no other way.
func (w *world) until(reached func() bool) {
	w.Helper()
	require.Eventually(w, reached, 30*time.Second, time.Millisecond)
}

func (w *world) untilNodes(pool *cluster.Pool, n int) {
	w.Helper()
	w.until(func() bool { return len(pool.Stats().Nodes) == n })
}

// keyOn returns a key that the named node has.
func (w *world) keyOn(pool *cluster.Pool, name string) *cluster.Key {
	for i := 0; ; i++ {
		if key := pool.Key(fmt.Sprint(i)); call[string](w, key.Pending(), "where") == name {
			return key
		}
	}
}

func (w *world) requireAll(err error, kinds ...error) {
	w.Helper()
	for _, kind := range kinds {
		require.ErrorIs(w, err, kind)
	}
	require.False(w, errors.Is(err, pyhost.ErrNotRun) && errors.Is(err, pyhost.ErrMayHaveRun), "%v", err)
}

// cable is a network between clients and a node that can be frozen or cut.
type cable struct {
	net.Listener
	// frozen is locked for writing while nothing passes, and deaf while nothing reaches the clients.
	frozen, deaf sync.RWMutex
	cut          context.CancelFunc
}

func (w *world) cable(to addressed) *cable {
	life, cut := context.WithCancel(w.ctx)
	c := &cable{Listener: must(net.Listen("tcp", "127.0.0.1:0")), cut: cut}
	context.AfterFunc(life, func() { _ = c.Close() })
	w.Cleanup(cut)
	pass := func(to net.Conn, from io.Reader) {
		defer context.AfterFunc(life, func() { _ = to.Close() })()
		_, _ = io.Copy(to, thawed{from, &c.frozen})
		_ = to.Close()
	}
	go func() {
		for near, err := c.Accept(); err == nil; near, err = c.Accept() {
			if far, err := net.Dial("tcp", to.Addr()); err != nil {
				_ = near.Close()
			} else {
				go pass(near, thawed{far, &c.deaf})
				go pass(far, near)
			}
		}
	}()
	return c
}

func (c *cable) Addr() string { return c.Listener.Addr().String() }

func (c *cable) freeze() (thaw func()) { return block(&c.frozen) }
func (c *cable) deafen() (thaw func()) { return block(&c.deaf) }

func block(way *sync.RWMutex) (thaw func()) {
	way.Lock()
	return sync.OnceFunc(way.Unlock)
}

type thawed struct {
	io.Reader
	way *sync.RWMutex
}

func (t thawed) Read(p []byte) (int, error) {
	n, err := t.Reader.Read(p)
	t.way.RLock()
	defer t.way.RUnlock()
	return n, err
}
