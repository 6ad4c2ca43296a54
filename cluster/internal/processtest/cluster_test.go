//go:build etcd

package processtest

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"log/slog"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/cluster"
)

func TestEveryCallIsAnsweredOnceWhileNodesComeAndGo(t *testing.T) {
	s := newSite(t)
	etcd := s.startEtcd()
	nodes := s.startNodes(3)
	killed, frozen, drained := nodes[0], nodes[1], nodes[2]
	pool := s.connect(s.clientConfig())
	require.Len(t, pool.Stats().Nodes, 3)
	load := s.startLoad(pool)
	load.untilEachServes(nodes...)
	require.Empty(t, load.takeFailures())

	start := time.Now()
	s.signal(killed, syscall.SIGKILL)
	s.untilServedBy(pool, frozen, drained)
	t.Logf("killed: %d calls failed within %v", len(load.requireLost(killed)), time.Since(start))
	load.untilEachServes(frozen, drained)

	start = time.Now()
	s.signal(frozen, syscall.SIGSTOP)
	s.untilServedBy(pool, drained)
	failed := load.requireLost(frozen)
	t.Logf("frozen: %d calls failed within %v", len(failed), time.Since(start))
	require.NotEmpty(t, failed)
	require.Less(t, time.Since(start), 10*time.Second, "the default Timeout is 3 seconds")
	load.untilEachServes(drained)
	s.until("both leases have expired", func() bool { return s.registered(etcd) == 1 })

	added := s.startNodes(1)[0]
	load.untilEachServes(drained, added)

	s.signal(drained, syscall.SIGTERM)
	require.NoError(t, drained.wait())
	require.Equal(t, 1, s.registered(etcd))
	load.untilEachServes(added)

	s.signal(frozen, syscall.SIGCONT)
	load.untilEachServes(added, frozen)
	s.until("the thawed node has registered again", func() bool { return s.registered(etcd) == 2 })
	s.untilServedBy(s.connect(s.clientConfig()), added, frozen)
	load.audit()
}

func TestTroubleWithEtcdFailsNoCall(t *testing.T) {
	s := newSite(t)
	etcd := s.startEtcd()
	pool := s.connect(s.clientConfig())
	first := s.startNodes(1)[0]
	s.untilServedBy(pool, first)
	load := s.startLoad(pool)

	for _, lease := range must(etcd.Leases(s.ctx)).Leases {
		must(etcd.Revoke(s.ctx, lease.ID))
	}
	s.until("the node has registered again", func() bool { return s.registered(etcd) == 1 })

	s.signal(s.etcd, syscall.SIGKILL)
	require.Error(t, s.etcd.wait())
	load.untilEachServes(first)
	s.etcd = s.prepareEtcd()
	s.startEtcd()
	load.untilEachServes(first, s.startNodes(1)[0])
	load.audit()
}

func TestAFrozenEtcdHoldsUpNoClose(t *testing.T) {
	s := newSite(t)
	etcd := s.startEtcd()
	rt := must(pyhost.Start(s.ctx, pyhost.Config{}))
	defer func() { require.NoError(t, rt.Close(s.ctx)) }()
	cfg := s.clientConfig()
	cfg.Etcd.Cluster = "default2" // of which another's name is a prefix
	node := must(cluster.Serve(s.ctx, cluster.NodeConfig{
		Credentials: credentials("node"), Etcd: cfg.Etcd, Logger: slog.New(slog.DiscardHandler),
		Pools: map[string]cluster.Service{"work": {Pool: must(rt.NewPool(s.ctx, pyhost.PoolConfig{Size: 1})), Expose: []string{"math:sqrt"}}},
	}))
	client := must(cluster.Connect(s.ctx, cfg))
	assert.Equal(t, 1, s.registered(etcd))
	assert.Empty(t, s.connect(s.clientConfig()).Stats().Nodes)

	s.signal(s.etcd, syscall.SIGSTOP)
	assert.Equal(t, 3.0, must(pyhost.Call[float64](s.ctx, client.Pool("work"), "math:sqrt", 9)))
	require.NoError(t, node.Close(s.ctx))
	require.NoError(t, client.Close(s.ctx))
}

func TestLargeValuesCrossIntactUpToTheLimit(t *testing.T) {
	s := newSite(t)
	s.startEtcd()
	s.startNodes(1)
	cfg := s.clientConfig()
	cfg.Timeout = time.Minute // the race detector makes large copies stall a process
	pool := s.connect(cfg)

	sent := make([]byte, 64<<20)
	must(rand.Read(sent))
	got, err := pyhost.Call[[2][]byte](s.ctx, pool, "digest_and_echo", sent)
	require.NoError(t, err)
	assert.Equal(t, sha256.Sum256(sent), [32]byte(got[0]))
	assert.True(t, bytes.Equal(sent, got[1]))

	_, err = pyhost.Call[any](s.ctx, pool, "digest_and_echo", make([]byte, cluster.MaxSize))
	assert.ErrorIs(t, err, pyhost.ErrConversion)
	assert.ErrorIs(t, err, pyhost.ErrNotRun)
	_, err = pyhost.Call[any](s.ctx, pool, "zeros", cluster.MaxSize)
	assert.ErrorIs(t, err, pyhost.ErrConversion)
	assert.ErrorContains(t, err, "256 MiB")
	assert.NotErrorIs(t, err, pyhost.ErrNotRun)
	assert.Len(t, must(pyhost.Call[[]byte](s.ctx, pool, "zeros", 1)), 1)
}

func TestStrangersAreRefused(t *testing.T) {
	s := newSite(t)
	s.startEtcd()
	node, cfg := s.startNodes(1)[0], s.clientConfig()
	pool := s.connect(cfg)
	for address, name := range map[string]string{node.address: cluster.NodeName, s.endpoint: "localhost"} {
		anonymous := must(tls.Dial("tcp", address, &tls.Config{RootCAs: cfg.Credentials.Authority, ServerName: name}))
		_, err := anonymous.Read(make([]byte, 1))
		assert.ErrorContains(t, err, "certificate")
		_ = anonymous.Close() // the other side has
	}
	dir := t.TempDir()
	require.NoError(t, cluster.WriteCertificates(dir))
	cfg.Credentials = must(cluster.LoadCredentials(filepath.Join(dir, "client")))
	_, err := cluster.Connect(s.ctx, cfg)
	assert.ErrorContains(t, err, "unknown authority")

	_, err = pyhost.Call[int](s.ctx, pool, "os:getpid")
	assert.ErrorIs(t, err, cluster.ErrNotExposed)
	assert.Equal(t, node.Process.Pid, must(pyhost.Call[int](s.ctx, pool, "where")))
}

func TestClientsNeedOnlyReadEtcd(t *testing.T) {
	s := newSite(t)
	etcd := s.startEtcd()
	for user, permission := range map[string]clientv3.PermissionType{
		"root": clientv3.PermissionType(clientv3.PermReadWrite), "pyhost-node": clientv3.PermissionType(clientv3.PermReadWrite),
		"pyhost-client": clientv3.PermissionType(clientv3.PermRead),
	} {
		must(etcd.UserAdd(s.ctx, user, rand.Text()))
		must(etcd.RoleAdd(s.ctx, user))
		must(etcd.RoleGrantPermission(s.ctx, user, "/pyhost/", clientv3.GetPrefixRangeEnd("/pyhost/"), permission))
		must(etcd.UserGrantRole(s.ctx, user, user))
	}
	must(etcd.AuthEnable(s.ctx))
	pool := s.connect(s.clientConfig())
	s.untilServedBy(pool, s.startNodes(1)...)
}
