package cluster

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/bridge"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/threadactor"
)

// Key is a [pyhost.Target] for the one interpreter that has a key. Its Exec is for that
// interpreter alone. Any goroutine may use it.
type Key struct{ target }

// Key returns the target for a key, which is the same interpreter for every client.
// When that is replaced, or nodes come or go, the key may move to another and no call
// fails for it. To be told instead, use [Key.Pin].
func (p *Pool) Key(key string) *Key {
	return &Key{newTarget(route{balancer: p.route.balancer, Route: bridge.Route{Key: key, Keyed: true}})}
}

// Pin returns a Key that stays with the interpreter that has k now. Once that is
// replaced, or its node drains or is lost, every call fails with [ErrStateLost] and
// [pyhost.ErrNotRun]. Pin the first Key again to start afresh. It holds nothing on the
// node, and needs no closing.
func (k *Key) Pin(ctx context.Context) (*Key, error) {
	pinned := *k.route
	err := threadactor.Blocking(ctx, func() error {
		data, answered, err := k.route.ask(ctx, wire.Locate, engine.Request{})
		if err == nil {
			pinned.node, pinned.Interpreter, pinned.lost = answered.share.peer.id, numberAt(data, 0), new(atomic.Bool)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &Key{newTarget(pinned)}, nil
}

// Home names the interpreter that k is pinned to, and is empty if it is not pinned. It
// is the same for every client, and never another interpreter's. Whoever keeps it beside
// a session can tell from a later Pin, in any process, whether the state is still there.
func (k *Key) Home() string {
	if k.route.node == 0 {
		return ""
	}
	return fmt.Sprintf("%x.%x", k.route.node, k.route.Interpreter)
}

// Pending is [Pool.Pending] for the key's interpreter.
func (k *Key) Pending() pyhost.Target { return k.pending() }
