package roster

import (
	"context"
	"errors"
	"net"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/cluster"
	"github.com/asynkron/protoactor-go/cluster/clusterproviders/etcd"
	"github.com/asynkron/protoactor-go/remote"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/cluster/internal/link"
	"github.com/pyhost/pyhost/cluster/internal/private"
)

// term is one provider, with one member id, until the first thing goes wrong. A
// provider does not recover by itself: its watch forgets what it has missed, and an
// id that has left is never let back in.
//
// Nor can it be stopped: Shutdown races with its goroutines, waits for etcd without
// limit and leaves the client open. So the term stands between it and that client,
// and ends each of its goroutines from within its next call.
type term struct {
	life   context.Context
	end    context.CancelCauseFunc
	client *clientv3.Client
	// steps gets one when the watch has begun, and one when the lease is being kept.
	steps    chan struct{}
	report   func()
	revision int64
	lease    atomic.Pointer[clientv3.LeaseGrantResponse]
}

func startTerm(ctx context.Context, cfg Config) (*term, error) {
	// The name is in the base, because the provider takes its own as a mere prefix.
	base := "/pyhost/" + cfg.Name
	provider, err := etcd.NewWithConfig(base, clientv3.Config{
		Endpoints: cfg.Endpoints, TLS: cfg.TLS, Logger: zap.NewNop(), DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: cfg.Timeout,
	})
	if err != nil {
		return nil, err
	}
	t := &term{steps: make(chan struct{}, 2)}
	if t.client, err = private.Field[*clientv3.Client](provider); err != nil {
		return nil, err
	}
	t.life, t.end = context.WithCancelCause(context.Background())
	t.client.KV, t.client.Lease, t.client.Watcher = store{t.client.KV, t}, leases{t.client.Lease, t}, &watcher{Watcher: t.client.Watcher, term: t}

	ctx, cancel := context.WithTimeout(ctx, cfg.Timeout)
	defer cancel()
	// Unlike the client's calls, this one fails at once, and says why.
	if _, err = etcdserverpb.NewKVClient(t.client.ActiveConnection()).Range(ctx, &etcdserverpb.RangeRequest{Key: []byte(base + "/")}); err == nil {
		err = t.start(ctx, provider, cfg)
	}
	if err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *term) start(ctx context.Context, provider *etcd.Provider, cfg Config) error {
	system, unused := link.NewSystem(), remote.Configure("", 0)
	c := cluster.New(system, cluster.Configure("nodes", provider, nil, unused))
	c.Remote = remote.NewRemote(system, unused) // never started: the member list keeps its blocked ids there
	t.report = func() {
		if cfg.Changed != nil && t.life.Err() == nil {
			cfg.Changed(addressesOf(c.MemberList.Members().Members()))
		}
	}
	system.EventStream.Subscribe(func(event any) {
		if _, ok := event.(*cluster.ClusterTopology); ok {
			t.report()
		}
	})
	start, steps := provider.StartClient, 1
	if cfg.Self != "" {
		start, steps, system.ProcessRegistry.Address = provider.StartMember, 2, cfg.Self
	}
	go func() { t.check(start(c)) }()
	for range steps {
		if _, err := actors.Await(ctx, t.life, t.steps); err != nil {
			return err
		}
	}
	return nil
}

func addressesOf(members cluster.Members) []string {
	addresses := make([]string, len(members))
	for i, m := range members {
		addresses[i] = net.JoinHostPort(m.Host, strconv.Itoa(int(m.Port)))
	}
	return addresses
}

func (t *term) close() {
	t.end(context.Canceled)
	if lease := t.lease.Load(); lease != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _ = t.client.Revoke(ctx, lease.ID) // or else it expires
	}
	_ = t.client.Close() // it only says that it is closed
}

// check ends the term, and the provider's goroutine that calls it, unless err is nil.
func (t *term) check(err error) {
	if err != nil {
		t.end(err)
		runtime.Goexit()
	}
}

type store struct {
	clientv3.KV
	term *term
}

func (s store) Get(_ context.Context, key string, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	got, err := s.KV.Get(s.term.life, key, opts...)
	s.term.check(err)
	s.term.revision = got.Header.Revision
	return got, nil
}

func (s store) Put(_ context.Context, key, value string, opts ...clientv3.OpOption) (*clientv3.PutResponse, error) {
	put, err := s.KV.Put(s.term.life, key, value, opts...)
	s.term.check(err)
	return put, nil
}

type leases struct {
	clientv3.Lease
	term *term
}

// Grant gives the same lease again, so that the member's key cannot go and come back.
func (l leases) Grant(_ context.Context, ttl int64) (*clientv3.LeaseGrantResponse, error) {
	if l.term.lease.Load() == nil {
		granted, err := l.Lease.Grant(l.term.life, ttl)
		l.term.check(err)
		l.term.lease.Store(granted)
	}
	return l.term.lease.Load(), nil
}

func (l leases) KeepAlive(_ context.Context, id clientv3.LeaseID) (<-chan *clientv3.LeaseKeepAliveResponse, error) {
	renewals, err := l.Lease.KeepAlive(l.term.life, id)
	l.term.check(err)
	l.term.steps <- struct{}{}
	for range renewals {
		continue
	}
	l.term.check(errors.New("the node's lease has ended"))
	return renewals, nil
}

type watcher struct {
	clientv3.Watcher
	term  *term
	begun bool
}

// Watch goes on from where Get was. The provider's would start from now.
func (w *watcher) Watch(_ context.Context, key string, opts ...clientv3.OpOption) clientv3.WatchChan {
	if w.begun {
		w.term.check(errors.New("the watch has ended"))
	}
	w.begun = true
	w.term.report() // there has been no event if there are no nodes
	w.term.steps <- struct{}{}
	return w.Watcher.Watch(clientv3.WithRequireLeader(w.term.life), key, append(opts, clientv3.WithRev(w.term.revision+1))...)
}
