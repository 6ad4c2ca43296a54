package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost/bench/baseline/echo"
	"github.com/pyhost/pyhost/cluster"
)

const (
	remoteOne   = "Cluster call, 1 caller"
	remoteMany  = "Cluster call, 64 callers"
	remoteWide  = "Cluster call, 64 callers on 100 nodes"
	remoteShare = "Cluster call's CPU time"
	remotePeer  = "Cluster peer, idle"
	peers       = 100
)

// remote is a client of nodes in another process, on loopback.
type remote struct {
	*bench
	server      *server
	credentials cluster.Credentials
}

// cluster counts the CPU time of both processes. The node runs add in Python, where
// the baseline only echoes a number.
func (b *bench) cluster() {
	if !slices.ContainsFunc([]string{remoteOne, remoteMany, remoteWide, remoteShare, remotePeer}, b.only.MatchString) {
		return
	}
	certs := must(os.MkdirTemp("", "certs"))
	defer func() { check(os.RemoveAll(certs)) }()
	check(cluster.WriteCertificates(certs))
	r := &remote{b, b.startServer(certs), must(cluster.LoadCredentials(filepath.Join(certs, "client")))}
	defer r.server.close()
	r.againstEcho()
	r.manyNodes()
}

func (r *remote) startNodes(n int) (addresses []string) {
	for range n {
		addresses = append(addresses, r.server.ask(order{Start: "node"}).Address)
	}
	return addresses
}

func (r *remote) connect(addresses []string) *cluster.Client {
	return must(cluster.Connect(r.ctx, cluster.ClientConfig{Credentials: r.credentials, Nodes: addresses}))
}

// loop is closedLoop that also returns the server's CPU time for each call.
func (r *remote) loop(callers int, add adder) (c cost, serverCPU float64) {
	var calls atomic.Int64
	before := r.server.ask(order{}).CPU
	c = r.timed(callers, func(_ int, stop *atomic.Bool) int {
		n := addUntil(stop, add)
		calls.Add(int64(n))
		return n
	})
	return c, float64(r.server.ask(order{}).CPU-before) / float64(calls.Load())
}

func (r *remote) bothSides(callers int, add adder) func() cost {
	return func() cost {
		c, serverCPU := r.loop(callers, add)
		c.cpu += serverCPU
		return c
	}
}

func (r *remote) againstEcho() {
	client := r.connect(r.startNodes(1))
	defer func() { check(client.Close(r.ctx)) }()
	add, baselines := r.adderOn(client.Pool("add")), map[int][]contestant{}
	for _, kind := range []string{"echo", "tuned echo"} {
		conn := must(echo.Dial(r.server.ask(order{Start: kind}).Address, sameTLS(r.credentials), kind != "echo"))
		defer func() { check(conn.Close()) }()
		echoSum := func(x, y int) int { return must(conn.Echo(r.ctx, x+y)) }
		checkSum(echoSum(1, 2), 3) // which connects
		for _, callers := range []int{1, 64} {
			baselines[callers] = append(baselines[callers], contestant{"gRPC " + kind, r.bothSides(callers, echoSum)})
		}
	}
	r.compare(remoteOne, 0.67, r.bothSides(1, add), baselines[1]...)
	r.compare(remoteMany, 1, r.bothSides(64, add), baselines[64]...)
	r.split("1 caller", 1, add)
	r.split("64 callers", 64, add)
}

// split reports each side's share of a call's CPU time.
func (r *remote) split(load string, callers int, add adder) {
	if !r.only.MatchString(remoteShare) {
		return
	}
	costs := r.medians(
		contestant{run: func() cost { c, _ := r.loop(callers, add); return c }},
		contestant{run: func() cost { _, cpu := r.loop(callers, add); return cost{cpu: cpu} }})
	r.row(remoteShare+", "+load, fmt.Sprintf("client %s, node %s", duration(costs[0].cpu), duration(costs[1].cpu)), "", "", "", "")
}

func (r *remote) manyNodes() {
	if !slices.ContainsFunc([]string{remoteWide, remoteShare, remotePeer}, r.only.MatchString) {
		return
	}
	addresses := r.startNodes(peers)
	usages := func(weigh bool) [2]usage { return [2]usage{ownUsage(weigh), r.server.ask(order{Weigh: weigh})} }
	apart, start := usages(true), time.Now()
	client := r.connect(addresses)
	defer func() { check(client.Close(r.ctx)) }()
	connecting, pool := time.Since(start), client.Pool("add")
	checkSum(len(pool.Stats().Nodes), peers)

	if r.only.MatchString(remotePeer) {
		const idle = 3 * time.Second
		time.Sleep(time.Second) // for every link to have carried a heartbeat
		joined := usages(true)
		time.Sleep(idle)
		for i, later := range usages(false) {
			r.row(remotePeer+[]string{", for the client", ", for the node"}[i], fmt.Sprintf("%d KiB, %d goroutines, %s a second",
				(joined[i].Bytes-apart[i].Bytes)/peers>>10, (joined[i].Goroutines-apart[i].Goroutines+peers/2)/peers,
				duration(float64(later.CPU-joined[i].CPU)/peers/idle.Seconds())), "", "", "", "")
		}
		r.row("Cluster peer, connecting", duration(float64(connecting)/peers), "", "", "", "")
	}
	r.report(remoteWide, r.bothSides(64, r.adderOn(pool)))
	r.split("64 callers on 100 nodes", 64, r.adderOn(pool))
}
