package link

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// spyListener calls wrote after each write to any of its connections.
type spyListener struct {
	net.Listener
	wrote func()
}

func (l spyListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return spyConn{c, l.wrote}, err
}

type spyConn struct {
	net.Conn
	wrote func()
}

func (c spyConn) Write(p []byte) (int, error) {
	defer c.wrote()
	return c.Conn.Write(p)
}

// A client sends calls as soon as Dial returns, and they would be lost.
func TestADrainAtAnyStepOfTheHandshakeServesOrRefuses(t *testing.T) {
	cfg := newEchoNode(t).tls
	for step, dialled := int64(1), false; !dialled; step++ {
		ctx, drain := context.WithCancel(t.Context())
		var writes atomic.Int64
		listener := spyListener{must(net.Listen("tcp", "127.0.0.1:0")), func() {
			if writes.Add(1) == step {
				drain()
			}
		}}
		served := false
		a := &Acceptor{TLS: cfg, Silence: time.Minute, Greeting: func() []byte { return nil }, Log: slog.New(slog.DiscardHandler)}
		a.Serve = func(l *Link) { served = true; l.End(nil); _ = l.Serve(nil) }
		var accepting sync.WaitGroup
		accepting.Go(func() { a.Accept(ctx, listener) })
		l, _, err := Dial(t.Context(), listener.Addr().String(), cfg, time.Minute)
		drain()
		accepting.Wait()
		if dialled = err == nil; dialled {
			l.End(nil)
			_ = l.Serve(nil) // which frees it
		}
		require.Equal(t, dialled, served, "after write %d", step)
		require.Less(t, step, int64(20), "%v", err)
	}
}
