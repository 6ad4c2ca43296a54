package cluster

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/pyhost/pyhost/cluster/internal/link"
	"github.com/pyhost/pyhost/cluster/internal/roster"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/threadactor"
)

// NodeConfig configures a [Node]. It is a plain value, which needs Credentials and Pools.
type NodeConfig struct {
	Credentials Credentials
	// Pools are served under these names. Nodes that serve the same name should
	// serve the same code.
	Pools map[string]Service
	// Listen is host:port. The default host is 127.0.0.1, and the default port any
	// that is free. For every interface, the host is 0.0.0.0.
	Listen string
	// Etcd, if set, is where the node registers.
	Etcd Etcd
	// Advertise is the host:port that it registers. The default is where it listens.
	Advertise string
	// Timeout is how long a client may be silent before its calls are cancelled and
	// its streams closed. The default is 3 seconds. If the client's is shorter, that holds.
	Timeout time.Duration
	// Logger hears of refused connections and lost peers. The default is [slog.Default].
	Logger *slog.Logger
}

// Node serves pools to clients. Any goroutine may use it.
type Node struct {
	id, seat uint64
	address  string
	services []*service
	log      *slog.Logger
	// held counts the bytes of the requests in progress.
	held atomic.Int64

	// serving ends when the node begins to drain, and life when it gives that up.
	serving, life context.Context
	drain, abort  context.CancelFunc
	done          chan struct{}
}

// Serve starts a node, and returns once it is listening and registered. ctx bounds
// only that. Any goroutine may call it.
func Serve(ctx context.Context, cfg NodeConfig) (*Node, error) {
	n := &Node{id: rand.Uint64() | 1, log: cmp.Or(cfg.Logger, slog.Default()), done: make(chan struct{})}
	timeout, err := timeoutOrDefault(cfg.Timeout)
	membership, badEtcd := cfg.Etcd.roster(cfg.Credentials, timeout, n.log)
	if err := cmp.Or(ctx.Err(), err, badEtcd, cfg.Credentials.check(NodeName, x509.ExtKeyUsageServerAuth), link.Prepare()); err != nil {
		return nil, err
	}
	if err := checkAddress(cfg.Advertise); err != nil && cfg.Advertise != "" {
		return nil, fmt.Errorf("%w; say which one the node is to advertise", err)
	}
	if err := n.openServices(ctx, cfg.Pools); err != nil {
		return nil, err
	}
	listener, err := listen(ctx, cfg.Listen)
	if err != nil {
		return nil, fmt.Errorf("pyhost: the node cannot listen: %w", err)
	}
	n.address = cmp.Or(cfg.Advertise, listener.Addr().String())
	host, _ := os.Hostname() // nodes that share a seat still share out its keys
	n.seat = xxhash.Sum64String(host + " " + n.address)
	leave, err := n.register(ctx, membership)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	n.serving, n.drain = context.WithCancel(context.Background())
	n.life, n.abort = context.WithCancel(context.Background())
	acceptor := &link.Acceptor{TLS: cfg.Credentials.config(""), Silence: timeout, Greeting: n.greeting, Log: n.log, Serve: n.serveClient}
	go func() {
		defer close(n.done)
		defer leave()
		context.AfterFunc(n.serving, leave)
		acceptor.Accept(n.serving, listener)
	}()
	return n, nil
}

func (n *Node) openServices(ctx context.Context, pools map[string]Service) error {
	if len(pools) == 0 {
		return errors.New("pyhost: NodeConfig.Pools is empty")
	}
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		s, err := newService(ctx, name, pools[name])
		if err != nil {
			return fmt.Errorf("pyhost: cannot serve the pool %q: %w", name, err)
		}
		n.services = append(n.services, s)
	}
	return nil
}

func (n *Node) greeting() []byte {
	hello := greeting{ID: n.id, Seat: n.seat}
	for _, s := range n.services {
		hello.Pools, hello.Rooms = append(hello.Pools, s.name), append(hello.Rooms, s.Room())
	}
	return wire.Pack(hello)
}

func listen(ctx context.Context, address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(cmp.Or(address, ":0"))
	if err != nil {
		return nil, fmt.Errorf("%w; want host:port, or :port for loopback", err)
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
}

func (n *Node) register(ctx context.Context, membership roster.Config) (leave func(), err error) {
	if len(membership.Endpoints) == 0 {
		return func() {}, nil
	}
	if err := checkAddress(n.address); err != nil {
		return nil, fmt.Errorf("%w; say which one the node is to advertise", err)
	}
	membership.Self = n.address
	registered, err := roster.Open(ctx, membership)
	if err != nil {
		return nil, err
	}
	return registered.Close, nil
}

// Addr returns the host:port at which clients reach the node.
func (n *Node) Addr() string { return n.address }

// Close drains the node: it leaves the cluster, sends new calls elsewhere, and waits
// for the calls and streams that have begun. If ctx ends first, it cancels those and
// returns ctx's error. It leaves the pools open, and may be called again.
func (n *Node) Close(ctx context.Context) error {
	n.drain()
	return finish(ctx, n.done, n.abort)
}

// finish waits for done, and if ctx ends first brings it about. After abort that
// waits for no peer and no Python, and for etcd a second at most.
func finish(ctx context.Context, done <-chan struct{}, abort func()) error {
	defer func() {
		abort()
		<-done
	}()
	_, err := threadactor.Await(ctx, context.Background(), done)
	return err
}
