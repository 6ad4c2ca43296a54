// Package roster keeps a node in its cluster, and tells a client who is there,
// through Proto.Actor's cluster and its etcd provider. It starts neither gossip nor
// grains, so nodes do not talk to each other.
package roster

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"time"

	"github.com/pyhost/pyhost/actors"
)

// Config says which cluster to look at. It is a plain value.
type Config struct {
	// Endpoints are etcd's, as host:port.
	Endpoints []string
	TLS       *tls.Config
	Name      string
	// Timeout bounds each attempt to reach etcd.
	Timeout time.Duration
	Log     *slog.Logger
	// Self, for a node, is the address to register.
	Self string
	// Changed, for a client, is given the nodes' addresses before Open returns and at
	// each change. It must not block.
	Changed func(addresses []string)
}

// Roster is a lasting connection to etcd. Any goroutine may use it.
type Roster struct {
	stop context.CancelFunc
	done chan struct{}
}

// Open returns once the node is registered, or the client has the nodes. From then
// on it starts afresh whenever etcd loses track of it.
func Open(ctx context.Context, cfg Config) (*Roster, error) {
	t, err := startTerm(ctx, cfg)
	if err != nil {
		return nil, fmt.Errorf("pyhost: etcd at %v: %w", cfg.Endpoints, err)
	}
	life, stop := context.WithCancel(context.Background())
	r := &Roster{stop, make(chan struct{})}
	go func() {
		defer close(r.done)
		for t != nil {
			_, err := actors.Await[struct{}](life, t.life, nil)
			t.close()
			t = restart(life, cfg, err)
		}
	}()
	return r, nil
}

// restart returns nil once life has ended.
func restart(life context.Context, cfg Config, cause error) *term {
	if life.Err() == nil {
		cfg.Log.Warn("pyhost: lost touch with etcd", "error", cause)
	}
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		if _, err := actors.Await(life, life, time.After(pause)); err != nil {
			return nil
		}
		if t, err := startTerm(life, cfg); err == nil {
			cfg.Log.Info("pyhost: in touch with etcd again")
			return t
		}
	}
}

// Close takes a node out of the cluster. It waits a second at most for etcd, and may
// be called again.
func (r *Roster) Close() {
	r.stop()
	<-r.done
}
