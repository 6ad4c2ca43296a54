package link

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/internal/wire"
)

// maxStrangers bounds the connections that have yet to show a certificate.
const maxStrangers = 256

// Acceptor is a node's side of Dial. Its fields must not change during Accept.
type Acceptor struct {
	TLS      *tls.Config
	Silence  time.Duration
	Greeting func() []byte
	Log      *slog.Logger
	// Serve is given each link, on a goroutine of its own.
	Serve func(*Link)

	tickets sync.Map // of chan *tls.Conn
}

// Accept closes listener when ctx ends, and returns once every Serve has.
func (a *Acceptor) Accept(ctx context.Context, listener net.Listener) {
	var conns sync.WaitGroup
	defer conns.Wait()
	conns.Go(func() {
		<-ctx.Done()
		_ = listener.Close() // nothing is lost with it
	})
	strangers := make(chan struct{}, maxStrangers)
	for actors.Offer(ctx, ctx, strangers, struct{}{}) == nil {
		raw, err := listener.Accept()
		if err == nil {
			conns.Go(func() { a.admit(ctx, raw, func() { <-strangers }) })
			continue
		}
		if <-strangers; ctx.Err() != nil {
			return
		}
		a.Log.Warn("pyhost: the node cannot accept a connection", "error", err)
		_, _ = actors.Await(ctx, ctx, time.After(time.Second)) // it may be out of descriptors
	}
}

func (a *Acceptor) admit(life context.Context, raw net.Conn, identified func()) {
	ctx, cancel := context.WithTimeout(life, handshakeTime(a.Silence))
	defer cancel()
	c := tls.Server(raw, a.TLS)
	var theirs terms
	err := within(ctx, raw, func() (err error) {
		defer identified()
		theirs, err = readStart(c)
		return err
	})
	var l *Link
	if err == nil && theirs.Ticket != "" {
		err = a.handOver(ctx, c, theirs.Ticket)
	} else if err == nil {
		l, err = a.pair(ctx, c, theirs)
	}
	if err != nil {
		if _ = raw.Close(); life.Err() == nil && !errors.Is(err, io.EOF) { // which is all that a health check says
			a.Log.Warn("pyhost: the node refused a connection", "from", raw.RemoteAddr().String(), "error", err)
		}
	} else if l != nil {
		a.Serve(l)
	}
}

func readStart(c *tls.Conn) (terms, error) {
	start, err := readOpening(c)
	if err != nil {
		return terms{}, err
	}
	if start.Kind != wire.Start || start.Ref != wire.Version {
		err := fmt.Errorf("%w: the node speaks version %d, and the client version %d; run the same release of pyhost on both",
			wire.ErrVersion, wire.Version, start.Ref)
		_, _ = wire.Write(c, wire.Answer(0, nil, err), nil) // the connection ends either way
		return terms{}, err
	}
	return wire.Unpack[terms](start.Data)
}

// pair answers a client's first connection, and waits for its second.
func (a *Acceptor) pair(ctx context.Context, in *tls.Conn, theirs terms) (*Link, error) {
	r, err := sharedRemoting()
	if err != nil {
		return nil, err
	}
	ticket, second := rand.Text(), make(chan *tls.Conn)
	a.tickets.Store(ticket, second)
	defer a.tickets.Delete(ticket)
	if err := answer(ctx, in, terms{Silence: a.Silence, Ticket: ticket, Greeting: a.Greeting()}); err != nil {
		return nil, err
	}
	out, err := actors.Await(ctx, ctx, second)
	if err != nil {
		return nil, fmt.Errorf("its second connection did not come: %w", err)
	}
	// With this answer the client begins to call, so a drain may no longer hang up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), handshakeTime(a.Silence))
	defer cancel()
	if err := answer(ctx, out, terms{}); err != nil {
		return nil, err
	}
	return newLink(r, in, out, agree(a.Silence, theirs.Silence)), nil
}

func (a *Acceptor) handOver(ctx context.Context, out *tls.Conn, ticket string) error {
	second, ok := a.tickets.LoadAndDelete(ticket)
	if !ok {
		return errors.New("its first connection is gone, or went to another node")
	}
	return actors.Offer(ctx, ctx, second.(chan *tls.Conn), out)
}

func answer(ctx context.Context, c *tls.Conn, ours terms) error {
	return within(ctx, c.NetConn(), func() error {
		_, err := wire.Write(c, wire.Answer(0, wire.Pack(ours), nil), nil)
		return err
	})
}
