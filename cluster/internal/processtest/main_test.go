//go:build etcd

// Package processtest checks a cluster of real processes on loopback. Run it with
// `make test-cluster`.
package processtest

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"log"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"github.com/pyhost/pyhost/cluster"
)

var etcdCommand, pyhostCommand, certs string

func TestMain(m *testing.M) { goleak.VerifyTestMain(withCommands{m}) }

type withCommands struct{ *testing.M }

func (m withCommands) Run() int {
	if etcdCommand = os.Getenv("PYHOST_ETCD"); etcdCommand == "" {
		log.Panic("PYHOST_ETCD does not name an etcd; run `make test-cluster`")
	}
	dir := must(os.MkdirTemp("", "cluster"))
	defer func() { _ = os.RemoveAll(dir) }()
	pyhostCommand, certs = filepath.Join(dir, "pyhost"), filepath.Join(dir, "certs")
	for _, args := range [][]string{{"go", "build", "-race", "-o", pyhostCommand, "github.com/pyhost/pyhost/cmd/pyhost"}, {pyhostCommand, "certs", certs}} {
		if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			log.Panicf("%v: %v\n%s", args, err, out)
		}
	}
	must(0, cluster.Prepare()) // before these tests use gRPC themselves
	return m.M.Run()
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return v
}

func credentials(role string) cluster.Credentials {
	return must(cluster.LoadCredentials(filepath.Join(certs, role)))
}

// site is one test's etcd and nodes.
type site struct {
	*testing.T
	ctx                  context.Context
	dir                  string
	endpoint, peerListen string
	etcd                 *process
}

func newSite(t *testing.T) *site {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	s := &site{T: t, ctx: ctx, dir: t.TempDir()}
	for _, address := range []*string{&s.endpoint, &s.peerListen} {
		free := must(net.Listen("tcp", "127.0.0.1:0"))
		defer func() { _ = free.Close() }()
		*address = free.Addr().String()
	}
	s.etcd = s.prepareEtcd()
	return s
}

type process struct {
	*exec.Cmd
	// wait returns how it ended.
	wait    func() error
	address string
}

// prepare keeps the process's log for a test that fails.
func (s *site) prepare(name string, args ...string) *process {
	p, output := &process{Cmd: exec.Command(name, args...)}, must(os.CreateTemp(s.dir, "log"))
	p.Stderr, p.wait = output, sync.OnceValue(p.Wait)
	s.Cleanup(func() {
		if p.Process != nil {
			_, _ = p.Process.Kill(), p.wait() // it may have ended
		}
		said := string(must(os.ReadFile(output.Name())))
		if s.Failed() {
			s.Logf("%s %s:\n%s", filepath.Base(name), p.address, said[max(0, len(said)-4000):])
		}
		require.NoError(s, output.Close())
		require.NotContains(s, said, "DATA RACE")
	})
	return p
}

func (s *site) signal(p *process, sig syscall.Signal) { require.NoError(s, p.Process.Signal(sig)) }

func (s *site) prepareEtcd() *process {
	client, peer := "https://"+s.endpoint, "https://"+s.peerListen
	args := []string{
		"--data-dir", filepath.Join(s.dir, "etcd"), "--listen-client-urls", client, "--advertise-client-urls", client,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default=" + peer,
	}
	for _, side := range []string{"--", "--peer-"} {
		file := func(name string) string { return filepath.Join(certs, "etcd", name) }
		args = append(args, side+"client-cert-auth", side+"trusted-ca-file", file("ca.pem"), side+"cert-file", file("cert.pem"), side+"key-file", file("key.pem"))
	}
	return s.prepare(etcdCommand, args...)
}

// startEtcd returns a client of it, once it answers.
func (s *site) startEtcd() *clientv3.Client {
	require.NoError(s, s.etcd.Start())
	own := credentials("etcd")
	client := must(clientv3.New(clientv3.Config{
		Endpoints: []string{"https://" + s.endpoint}, Logger: zap.NewNop(),
		TLS: &tls.Config{RootCAs: own.Authority, Certificates: []tls.Certificate{own.Certificate}},
	}))
	s.Cleanup(func() { _ = client.Close() })
	s.registered(client)
	return client
}

// registered counts the nodes in etcd.
func (s *site) registered(etcd *clientv3.Client) int {
	got, err := etcd.Get(s.ctx, "/pyhost/", clientv3.WithPrefix())
	require.NoError(s, err)
	return len(got.Kvs)
}

// startNodes returns once all of them serve.
func (s *site) startNodes(n int) (nodes []*process) {
	var outputs []*bufio.Reader
	for range n {
		p := s.prepare(pyhostCommand,
			"node", "--certs", filepath.Join(certs, "node"), "--etcd", s.endpoint, "--listen", "127.0.0.1:0",
			"--pool", "work=testdata/recorded.py", "--expose", "*", "--size", "2", "--timeout", "1m",
		)
		p.Env = append(os.Environ(), "LEDGER="+s.ledger())
		nodes, outputs = append(nodes, p), append(outputs, bufio.NewReader(must(p.StdoutPipe())))
		require.NoError(s, p.Start())
	}
	for i, p := range nodes {
		_, err := fmt.Fscanf(outputs[i], "Serving at %s", &p.address)
		require.NoError(s, err)
	}
	return nodes
}

func (s *site) ledger() string { return filepath.Join(s.dir, "ledger") }

func (s *site) clientConfig() cluster.ClientConfig {
	return cluster.ClientConfig{
		Credentials: credentials("client"), Etcd: cluster.Etcd{Endpoints: []string{s.endpoint}}, Logger: slog.New(slog.NewTextHandler(s.Output(), nil)),
	}
}

func (s *site) connect(cfg cluster.ClientConfig) *cluster.Pool {
	client, err := cluster.Connect(s.ctx, cfg)
	require.NoError(s, err)
	s.Cleanup(func() { require.NoError(s, client.Close(context.Background())) })
	return client.Pool("work")
}

// until is for what other processes announce in no other way.
func (s *site) until(what string, reached func() bool) {
	s.Helper()
	for deadline := time.Now().Add(30 * time.Second); !reached(); time.Sleep(5 * time.Millisecond) {
		require.True(s, time.Now().Before(deadline), "waiting until %s", what)
	}
}

func (s *site) untilServedBy(pool *cluster.Pool, nodes ...*process) {
	s.Helper()
	var want []string
	for _, p := range nodes {
		want = append(want, p.address)
	}
	slices.Sort(want)
	s.until("the nodes are "+strings.Join(want, " "), func() bool { return slices.Equal(want, pool.Stats().Nodes) })
}
