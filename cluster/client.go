package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/cluster/internal/link"
	"github.com/pyhost/pyhost/cluster/internal/roster"
)

// ClientConfig configures a [Client]. It is a plain value, which needs Credentials,
// and either Nodes or Etcd.
type ClientConfig struct {
	Credentials Credentials
	// Nodes is a fixed set of nodes, as host:port.
	Nodes []string
	// Etcd is where to look for nodes instead.
	Etcd Etcd
	// MaxInFlight, if set, bounds the calls that are waiting or running in each pool.
	// One more fails with [pyhost.ErrQueueFull]. Otherwise callers wait for room.
	MaxInFlight int
	// Timeout is how long a node may be silent before it is lost, and how long calls
	// wait while no node serves their pool. The default is 3 seconds.
	Timeout time.Duration
	// Logger hears of nodes that are lost or cannot be reached. The default is [slog.Default].
	Logger *slog.Logger
}

// Client is connected to every node of a cluster. It needs no Python and no Runtime,
// and listens on no port. Any goroutine may use it.
type Client struct {
	tls         *tls.Config
	timeout     time.Duration
	maxInFlight int
	log         *slog.Logger

	// gate counts the callers. Its life is that of the links.
	gate     *actors.Gate
	roster   *roster.Roster
	dialling sync.WaitGroup
	shut     sync.Once
	done     chan struct{}

	// mu also guards the state of every dialler, peer, share, balancer and request.
	mu        sync.Mutex
	diallers  map[string]*dialler
	balancers map[string]*balancer
	// lastErr is why a node was last lost or could not be reached.
	lastErr error
}

// Connect returns once it has tried each node that there is. If it reaches none, it
// fails, unless they came from etcd and may only be gone. It goes on trying the
// others. ctx bounds only the first attempt. Any goroutine may call it.
func Connect(ctx context.Context, cfg ClientConfig) (*Client, error) {
	c := &Client{
		tls: cfg.Credentials.config(NodeName), maxInFlight: cmp.Or(cfg.MaxInFlight, math.MaxInt), log: cmp.Or(cfg.Logger, slog.Default()),
		gate: actors.NewGate(context.Background()), done: make(chan struct{}), diallers: map[string]*dialler{}, balancers: map[string]*balancer{},
	}
	var err error
	c.timeout, err = timeoutOrDefault(cfg.Timeout)
	membership, badEtcd := cfg.Etcd.roster(cfg.Credentials, c.timeout, c.log)
	if err := cmp.Or(ctx.Err(), err, badEtcd, cfg.check(), link.Prepare()); err != nil {
		return nil, err
	}
	if len(cfg.Nodes) > 0 {
		c.want(cfg.Nodes)
	} else {
		membership.Changed = c.want
		c.roster, err = roster.Open(ctx, membership)
	}
	if err == nil {
		err = c.awaitFirstAttempts(ctx)
	}
	if err != nil {
		_ = c.Close(context.Background()) // there is no call to wait for
		return nil, err
	}
	return c, nil
}

func (cfg ClientConfig) check() error {
	if (len(cfg.Nodes) == 0) == (len(cfg.Etcd.Endpoints) == 0) {
		return errors.New("pyhost: ClientConfig needs either Nodes or Etcd")
	}
	if cfg.MaxInFlight < 0 {
		return fmt.Errorf("pyhost: ClientConfig.MaxInFlight is %d; want 0 or more", cfg.MaxInFlight)
	}
	for _, address := range cfg.Nodes {
		if err := checkAddress(address); err != nil {
			return err
		}
	}
	return cfg.Credentials.check("", x509.ExtKeyUsageClientAuth)
}

// Close refuses new calls, waits for the accepted ones, and disconnects, which closes
// any open stream. If ctx ends first, it cancels the calls and returns ctx's error. It
// may be called again.
func (c *Client) Close(ctx context.Context) error {
	c.shut.Do(func() {
		c.gate.Shut(func() { c.gate.Abort(pyhost.ErrClosed) })
		go func() {
			defer close(c.done)
			if <-c.gate.Life.Done(); c.roster != nil {
				c.roster.Close()
			}
			c.want(nil) // after which no dialler starts
			c.dialling.Wait()
		}()
	})
	return finish(ctx, c.done, func() { c.gate.Abort(pyhost.ErrClosed) })
}
