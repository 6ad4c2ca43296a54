package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"time"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/cluster/internal/link"
	"github.com/pyhost/pyhost/internal/wire"
)

// dialler keeps a client connected to one address.
type dialler struct {
	address string
	// wanted decides only whether to dial again. A link that works is kept whatever
	// etcd says, so that trouble there fails no call.
	wanted bool
	// tried is closed after the first attempt, whose error is firstErr.
	tried    chan struct{}
	firstErr error
}

// want sets the addresses to be connected to.
func (c *Client) want(addresses []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, d := range c.diallers {
		d.wanted = false
	}
	for _, address := range addresses {
		if d := c.diallers[address]; d != nil {
			d.wanted = true
		} else if c.gate.Life.Err() == nil {
			d = &dialler{address: address, wanted: true, tried: make(chan struct{})}
			c.diallers[address] = d
			c.dialling.Go(func() { c.keepDialling(d) })
		}
	}
}

func (c *Client) keepDialling(d *dialler) {
	const shortest, longest = 50 * time.Millisecond, time.Second
	life, pause := c.gate.Life, shortest
	// The log hears of each loss, and when a node that was absent begins to refuse.
	var wasAbsent bool
	for first := true; ; first = false {
		p, err := c.dial(d.address)
		if first {
			d.firstErr = err
			close(d.tried)
		}
		news := first || (wasAbsent && !absent(err))
		if wasAbsent = absent(err); err == nil {
			err, pause, news, wasAbsent = p.serve(), shortest, true, true
		}
		if err != nil && life.Err() == nil {
			c.noteTrouble(err, news)
		}
		_, ended := actors.Await(life, life, time.After(pause/2+rand.N(pause)))
		if pause = min(2*pause, longest); ended != nil || c.forgetUnwanted(d) {
			return
		}
	}
}

func (c *Client) dial(address string) (*peer, error) {
	l, data, err := link.Dial(c.gate.Life, address, c.tls, c.timeout)
	if err != nil {
		return nil, fmt.Errorf("pyhost: connecting to the node %s: %w%s", address, err, advice(err))
	}
	hello, err := wire.Unpack[greeting](data)
	if err != nil || len(hello.Rooms) != len(hello.Pools) {
		hello = greeting{}
		l.End(errGarbled)
	}
	return c.addPeer(address, l, hello), nil
}

// advice says what TLS's errors mean here.
func advice(err error) string {
	switch {
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return "; the client and the node need credentials from the same authority"
	case errors.As(err, new(x509.HostnameError)), errors.As(err, new(tls.RecordHeaderError)):
		return "; what listens there is not a pyhost node"
	}
	return ""
}

func (c *Client) noteTrouble(err error, news bool) {
	c.mu.Lock()
	c.lastErr = err
	c.mu.Unlock()
	if news {
		c.log.Warn("pyhost: a node is out of reach", "error", err)
	}
}

func (c *Client) forgetUnwanted(d *dialler) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !d.wanted {
		delete(c.diallers, d.address)
	}
	return !d.wanted
}

func (c *Client) awaitFirstAttempts(ctx context.Context) error {
	c.mu.Lock()
	diallers := slices.Collect(maps.Values(c.diallers))
	c.mu.Unlock()
	reached, failures := false, []error(nil)
	for _, d := range diallers {
		if _, err := actors.Await(ctx, ctx, d.tried); err != nil {
			return err
		}
		if d.firstErr == nil {
			reached = true
		} else if c.roster == nil || !absent(d.firstErr) {
			failures = append(failures, d.firstErr)
		}
	}
	if reached {
		return nil
	}
	return errors.Join(failures...)
}

// absent reports whether a node did not answer, as opposed to refusing.
func absent(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return (ok && failed.Op == "dial") || errors.Is(err, context.DeadlineExceeded)
}
