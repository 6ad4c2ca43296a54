package link

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/pyhost/pyhost/internal/wire"
)

// terms is the Data of the Start that opens each connection, and of its Reply.
type terms struct {
	// Silence is how long the side waits for a sign of life. The shorter one holds.
	Silence time.Duration
	// Ticket comes from the node on the first connection, and goes back on the second.
	Ticket string
	// Greeting is the node's.
	Greeting []byte
}

// MinSilence is the least time for which a side may wait for the other.
const MinSilence = 100 * time.Millisecond

// handshakeTime has a floor, because TLS takes a busy machine far longer than a heartbeat.
func handshakeTime(silence time.Duration) time.Duration { return max(silence, 3*time.Second) }

func agree(ours, theirs time.Duration) time.Duration { return max(min(ours, theirs), MinSilence) }

// readOpening reads the first frame of a connection, and nothing of what follows.
func readOpening(c net.Conn) (f wire.Frame, err error) {
	const most = 1 << 20
	err = wire.Read(io.LimitReader(c, most), &f, nil)
	return f, err
}

// Dial returns a link to a node, and the node's greeting. Any goroutine may call it.
func Dial(ctx context.Context, address string, cfg *tls.Config, silence time.Duration) (*Link, []byte, error) {
	r, err := sharedRemoting()
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTime(silence))
	defer cancel()
	out, theirs, err := open(ctx, address, cfg, terms{Silence: silence})
	if err != nil {
		return nil, nil, err
	}
	in, _, err := open(ctx, address, cfg, terms{Ticket: theirs.Ticket})
	if err != nil {
		_ = out.NetConn().Close() // it has carried nothing
		return nil, nil, err
	}
	return newLink(r, in, out, agree(silence, theirs.Silence)), theirs.Greeting, nil
}

func open(ctx context.Context, address string, cfg *tls.Config, ours terms) (c *tls.Conn, theirs terms, err error) {
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, theirs, err
	}
	c = tls.Client(raw, cfg)
	err = within(ctx, raw, func() error {
		// A node that has refused the certificate says so to the reader.
		_, unsent := wire.Write(c, &wire.Frame{Kind: wire.Start, Ref: wire.Version, Data: wire.Pack(ours)}, nil)
		reply, err := readOpening(c)
		if err := cmp.Or(err, unsent, reply.Err(NoOrigin)); err != nil {
			return err
		}
		theirs, err = wire.Unpack[terms](reply.Data)
		return err
	})
	return c, theirs, err
}

// NoOrigin is for wire.Frame.Err: no Go error goes to a node, so none comes back.
func NoOrigin(uint64) error { return nil }

// within closes raw unless handshake succeeds before ctx ends.
func within(ctx context.Context, raw net.Conn, handshake func() error) error {
	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	err := handshake()
	if !stop() {
		err = fmt.Errorf("the handshake was not completed: %w", ctx.Err())
	}
	if err != nil {
		_ = raw.Close() // the handshake's error is the cause
	}
	return err
}
