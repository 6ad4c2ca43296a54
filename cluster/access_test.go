package cluster_test

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/cluster"
	"github.com/pyhost/pyhost/internal/wire"
)

func exposing(names ...string) func(*pyhost.PoolConfig, *cluster.Service, *cluster.NodeConfig) {
	return func(_ *pyhost.PoolConfig, s *cluster.Service, _ *cluster.NodeConfig) { s.Expose = names }
}

// marker would call put while the arguments are built.
type marker struct {
	Key   string `py:"key"`
	Value bool   `py:"value"`
}

func (marker) PythonClass() string { return "put" }

func TestClientsCallOnlyWhatIsExposed(t *testing.T) {
	w := newWorld(t)
	pool := w.pool(w.node("a", exposing("echo", "__main__:get", "json:*", "os:path.basename")))
	assert.Equal(t, "[1]", call[string](w, pool, "json:dumps", []int{1}))
	assert.Equal(t, "b", call[string](w, pool, "os:path.basename", "a/b"))
	assert.Equal(t, 1, call[int](w, pool, "__main__:echo", 1))

	_, evaluated := pyhost.Eval[int](w.ctx, pool, "1")
	refused := []error{
		evaluated, pool.Exec(w.ctx, "pass"), pool.Key("k").Exec(w.ctx, "pass"), pool.Pending().Exec(w.ctx, "pass"),
		w.try(pool, "echo", []any{marker{"ran", true}}), w.try(pool.Pending(), "put", "ran", true),
	}
	for _, target := range []pyhost.Target{pool, pool.Pending(), pool.Key("k"), must(pool.Key("k").Pin(w.ctx)).Pending()} {
		put := must(pyhost.Bind[func(context.Context, string, bool) error](w.ctx, target, "put"))
		echo := must(pyhost.Bind[func(context.Context, map[string]*marker) error](w.ctx, target, "echo"))
		_, evaluated := pyhost.Eval[any](w.ctx, target, "put('ran', True)")
		refused = append(refused, evaluated, put(w.ctx, "ran", true), echo(w.ctx, map[string]*marker{"k": {"ran", true}}),
			firstError[int](w, target, "put", "ran", true), firstError[int](w, target, "echo", []marker{{"ran", true}, {"ran", true}}),
			w.try(target, "echo", pyhost.Kw("value", struct{ Inner marker }{marker{"ran", true}})),
			w.try(target, "echo", map[marker]int{{"ran", true}: 1}))
	}
	for _, function := range []string{"add", "os:getpid", "echo.__globals__.get", "json:dumps.__call__", "json:codecs.lookup", "json:*", "json.decoder:JSONDecoder", ""} {
		refused = append(refused, w.try(pool, function))
	}
	for _, err := range refused {
		w.requireAll(err, cluster.ErrNotExposed, pyhost.ErrNotRun)
	}
	assert.Nil(t, call[any](w, pool, "get", "ran"))
}

func TestAStarExposesOnlyWhatTheModuleDefines(t *testing.T) {
	w := newWorld(t)
	pool := w.pool(w.node("a"))
	assert.Equal(t, 1, call[int](w, pool, "add", 1))
	for _, function := range []string{"getpid", "os.getpid", "_private", "state", "state.clear", "Point.mro", "test.where"} {
		w.requireAll(w.try(pool, function), cluster.ErrNotExposed, pyhost.ErrNotRun)
	}
}

func strangerCerts(t *testing.T, role string) cluster.Credentials {
	dir := t.TempDir()
	require.NoError(t, cluster.WriteCertificates(dir))
	return must(cluster.LoadCredentials(filepath.Join(dir, role)))
}

func TestANodeRefusesAClientWithoutItsAuthoritysCertificate(t *testing.T) {
	w := newWorld(t)
	node := w.node("a")
	anonymous := must(tls.Dial("tcp", node.Addr(), &tls.Config{RootCAs: userCerts.Authority, ServerName: cluster.NodeName}))
	defer func() { _ = anonymous.Close() }()
	_, err := anonymous.Read(make([]byte, 1))
	require.ErrorContains(t, err, "certificate required")

	cfg := clientConfig(node)
	cfg.Credentials = strangerCerts(t, "client")
	_, err = cluster.Connect(w.ctx, cfg)
	require.ErrorContains(t, err, "the same authority", "it does not trust the node")

	cfg.Credentials.Authority.AppendCertsFromPEM(must(os.ReadFile(filepath.Join(certs, "node", "ca.pem"))))
	_, err = cluster.Connect(w.ctx, cfg)
	require.ErrorContains(t, err, "remote error: tls", "the node does not trust it")

	assert.Equal(t, "a", call[string](w, w.pool(node), "where"))
}

type listener struct{ net.Listener }

func (l listener) Addr() string { return l.Listener.Addr().String() }

// impostor gives one client a refusal.
func (w *world) impostor(credentials cluster.Credentials, refusal error) listener {
	server := must(tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{credentials.Certificate}}))
	w.Cleanup(func() { require.NoError(w, server.Close()) })
	go func() {
		if c, err := server.Accept(); err == nil {
			_ = wire.Read(c, new(wire.Frame), nil)
			_, _ = wire.Write(c, wire.Answer(0, nil, refusal), nil)
			_ = c.Close()
		}
	}()
	return listener{server}
}

func TestConnectSaysThatANodeIsOfAnotherVersion(t *testing.T) {
	w := newWorld(t)
	node := w.impostor(nodeCerts, wire.ErrVersion)
	_, err := cluster.Connect(w.ctx, clientConfig(node))
	require.ErrorIs(t, err, cluster.ErrVersion)
	assert.ErrorContains(t, err, node.Addr())
}

func TestOnlyANodesCertificateMakesANode(t *testing.T) {
	w := newWorld(t)
	pools := map[string]cluster.Service{"p": {Pool: w.node("a").pool, AllowAll: true}}
	for _, role := range []string{"client", "etcd"} {
		credentials := must(cluster.LoadCredentials(filepath.Join(certs, role)))
		_, err := cluster.Serve(w.ctx, cluster.NodeConfig{Credentials: credentials, Pools: pools})
		require.ErrorContains(t, err, "will not do for a node")

		_, err = cluster.Connect(w.ctx, clientConfig(w.impostor(credentials, nil)))
		require.ErrorAs(t, err, new(*tls.CertificateVerificationError))
		assert.ErrorContains(t, err, "not a pyhost node")
	}
}

func TestAnExpiredCertificateIsNamed(t *testing.T) {
	own, old := userCerts.Certificate, *userCerts.Certificate.Leaf
	old.NotAfter = time.Now().Add(-time.Minute)
	own.Certificate = [][]byte{must(x509.CreateCertificate(rand.Reader, &old, &old, old.PublicKey, own.PrivateKey))}
	_, err := cluster.Connect(t.Context(), cluster.ClientConfig{
		Credentials: cluster.Credentials{Certificate: own, Authority: userCerts.Authority}, Nodes: []string{newWorld(t).node("a").Addr()},
	})
	assert.ErrorContains(t, err, "has expired")
}

func TestANodeListensOnLoopbackUnlessTold(t *testing.T) {
	w := newWorld(t)
	for _, address := range []string{"", ":0"} {
		assert.Regexp(t, `^127\.0\.0\.1:\d+$`, w.node("a", listeningAt(address)).Addr())
	}
}

func TestBadConfigurationsNameTheCause(t *testing.T) {
	w := newWorld(t)
	node := w.node("a")
	serving := func(names ...string) func(*cluster.NodeConfig) {
		return func(c *cluster.NodeConfig) { c.Pools["p"] = cluster.Service{Pool: node.pool, Expose: names} }
	}
	for cause, spoil := range map[string]func(*cluster.NodeConfig){
		"needs Credentials":   func(c *cluster.NodeConfig) { c.Credentials = cluster.Credentials{} },
		"Pools is empty":      func(c *cluster.NodeConfig) { c.Pools = nil },
		"has no Pool":         func(c *cluster.NodeConfig) { c.Pools["p"] = cluster.Service{} },
		"exposes nothing":     serving(),
		"not a function name": serving("json:"),
		"all of one module":   serving("*:dumps"),
		"'prise'":             serving("prise"),
		"is not callable":     serving("state"),
		"No module named":     serving("absent:*"),
		"already in use":      func(c *cluster.NodeConfig) { c.Listen = node.Addr() },
		"or :port":            func(c *cluster.NodeConfig) { c.Listen = "7420" },
		`"nowhere" is not`:    func(c *cluster.NodeConfig) { c.Advertise = "nowhere" },
		"the least is":        func(c *cluster.NodeConfig) { c.Timeout = time.Millisecond },
		"needs TLS too":       func(c *cluster.NodeConfig) { c.Etcd.Endpoints = []string{"http://" + node.Addr()} },
		"cluster's name":      func(c *cluster.NodeConfig) { c.Etcd.Cluster = "a/b" },
		"is to advertise":     func(c *cluster.NodeConfig) { c.Etcd.Endpoints, c.Advertise = []string{node.Addr()}, "0.0.0.0:1" },
	} {
		cfg := cluster.NodeConfig{Credentials: nodeCerts, Pools: map[string]cluster.Service{}}
		serving("add")(&cfg)
		spoil(&cfg)
		_, err := cluster.Serve(w.ctx, cfg)
		assert.ErrorContains(t, err, cause)
	}
	require.NoError(t, node.Close(w.ctx))
	for cause, spoil := range map[string]func(*cluster.ClientConfig){
		"needs Credentials":    func(c *cluster.ClientConfig) { c.Credentials = cluster.Credentials{} },
		"either Nodes or Etcd": func(c *cluster.ClientConfig) { c.Nodes = nil },
		"want host:port":       func(c *cluster.ClientConfig) { c.Nodes = []string{"localhost"} },
		"MaxInFlight":          func(c *cluster.ClientConfig) { c.MaxInFlight = -1 },
		"connection refused":   func(*cluster.ClientConfig) {},
		"etcd at":              func(c *cluster.ClientConfig) { c.Nodes, c.Etcd.Endpoints = nil, c.Nodes },
	} {
		cfg := clientConfig(node)
		spoil(&cfg)
		_, err := cluster.Connect(w.ctx, cfg)
		assert.ErrorContains(t, err, cause)
	}
}

func TestCertificatesArePrivateAndNeverOverwritten(t *testing.T) {
	assert.Equal(t, fs.FileMode(0o600), must(os.Stat(filepath.Join(certs, "node", "key.pem"))).Mode())
	assert.ErrorIs(t, cluster.WriteCertificates(certs), fs.ErrExist)
	assert.ErrorContains(t, cluster.WriteCertificates(t.TempDir(), "etcd:2379"), "no host name")
	_, err := cluster.LoadCredentials(certs)
	assert.ErrorIs(t, err, fs.ErrNotExist)
	assert.ErrorContains(t, err, `"node" or "client"`)

	dir := t.TempDir()
	require.NoError(t, cluster.WriteCertificates(dir, "etcd.test", "192.0.2.1"))
	leaf := must(cluster.LoadCredentials(filepath.Join(dir, "etcd"))).Certificate.Leaf
	for _, host := range []string{"etcd.test", "192.0.2.1", "localhost"} {
		assert.NoError(t, leaf.VerifyHostname(host))
	}
}
