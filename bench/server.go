package main

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/bench/baseline/echo"
	"github.com/pyhost/pyhost/cluster"
)

// server is another process of this program, with nodes or with an echo service. It
// takes orders on its standard input, and ends with that.
type server struct {
	cmd     *exec.Cmd
	orders  io.WriteCloser
	answers *json.Decoder
}

type order struct {
	// Start is "node", "echo", "tuned echo" or nothing.
	Start string
	// Weigh asks for more of the usage than its CPU time.
	Weigh bool
}

// usage is what a process has taken so far.
type usage struct {
	CPU               time.Duration
	Bytes, Goroutines int
	// Address is that of what it was told to start.
	Address string
}

func ownUsage(weigh bool) (u usage) {
	if weigh {
		var memory runtime.MemStats
		runtime.GC()
		runtime.GC() // which empties the pools of buffers
		runtime.ReadMemStats(&memory)
		u.Bytes, u.Goroutines = int(memory.HeapAlloc+memory.StackInuse), runtime.NumGoroutine()
	}
	u.CPU = cpuTime()
	return u
}

func (b *bench) startServer(certs string) *server {
	cmd := exec.CommandContext(b.ctx, must(os.Executable()), "-serve", certs)
	cmd.Stderr = os.Stderr
	s := &server{cmd, must(cmd.StdinPipe()), json.NewDecoder(must(cmd.StdoutPipe()))}
	check(cmd.Start())
	return s
}

func (s *server) ask(o order) (u usage) {
	check(json.NewEncoder(s.orders).Encode(o))
	check(s.answers.Decode(&u))
	return u
}

func (s *server) close() {
	check(s.orders.Close())
	check(s.cmd.Wait())
}

// serve is the server's side. All its nodes have the same pool, of two interpreters.
func (b *bench) serve(certs string) {
	credentials := must(cluster.LoadCredentials(filepath.Join(certs, "node")))
	pool := must(b.rt.NewPool(b.ctx, pyhost.PoolConfig{Size: 2, Interpreter: pyhost.InterpreterConfig{Setup: addSource}}))
	pools := map[string]cluster.Service{"add": {Pool: pool, Expose: []string{"add"}}}
	for orders, o := json.NewDecoder(os.Stdin), (order{}); orders.Decode(&o) == nil; {
		u := ownUsage(o.Weigh)
		switch o.Start {
		case "node":
			u.Address = must(cluster.Serve(b.ctx, cluster.NodeConfig{Credentials: credentials, Pools: pools})).Addr()
		case "echo", "tuned echo":
			listener, tuned := must(net.Listen("tcp", "127.0.0.1:0")), o.Start != "echo"
			u.Address = listener.Addr().String()
			go func() { check(echo.Serve(listener, sameTLS(credentials), tuned)) }()
		}
		check(json.NewEncoder(os.Stdout).Encode(u))
	}
}

// sameTLS is what a cluster makes of the credentials, for either side.
func sameTLS(c cluster.Credentials) *tls.Config {
	return &tls.Config{
		Certificates: []tls.Certificate{c.Certificate}, MinVersion: tls.VersionTLS13,
		RootCAs: c.Authority, ServerName: cluster.NodeName, ClientCAs: c.Authority, ClientAuth: tls.RequireAndVerifyClientCert,
	}
}
