package pyhost

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"strconv"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/bridge"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/poolactor"
	"github.com/pyhost/pyhost/threadactor"
)

// served is a pool as a cluster node sees it.
type served struct{ client *poolactor.Client }

func (s served) Room() int { return s.client.Room() }

func (s served) route(to bridge.Route) poolactor.Route {
	switch {
	case to.Interpreter != 0:
		return poolactor.Only(to.Interpreter)
	case to.Keyed:
		return s.client.Key(to.Key)
	case to.Pending: // it needs no free member, so any will do
		return s.client.Key(strconv.Itoa(rand.Int()))
	}
	return poolactor.Route{}
}

func (s served) At(to bridge.Route) bridge.Runner {
	r := &routed{s.client, s.route(to)}
	switch {
	case to.Pending:
		return undecoded{pendingRouted{r}}
	case to == bridge.Route{}:
		return wholePool{undecoded{r}, s.client}
	}
	return undecoded{r}
}

// wholePool gives Exec the meaning that it has for a Pool.
type wholePool struct {
	undecoded
	client *poolactor.Client
}

func (p wholePool) Run(ctx context.Context, r engine.Request) ([]byte, error) {
	if r.Op != engine.Exec {
		return p.undecoded.Run(ctx, r)
	}
	if err := execOnAll(ctx, p.client, r.Text, func(m member) Target { return undecoded{m} }); err != nil {
		return nil, unseal(err)
	}
	none, _, err := codec.AppendValue(nil, reflect.Value{}, "")
	return none, err
}

func (s served) Locate(ctx context.Context, to bridge.Route) (id int64, width int, err error) {
	m, err := s.client.Locate(ctx, s.route(to))
	if err != nil {
		return 0, 0, err
	}
	return m.Home.Native.ID(), s.client.WidthOf(m), nil
}

// pendingRouted is the pending-call queue of a route's member as a Target.
type pendingRouted struct{ *routed }

func (p pendingRouted) run(ctx context.Context, c *threadactor.Call) error {
	for {
		m, err := p.client.Locate(ctx, p.route)
		if err != nil {
			return err
		}
		if m.Pin(); m.Retired() { // it may have begun to close
			m.Unpin()
			continue
		}
		c.KeepPin(m)
		if err = m.Home.Handle.Load().(*Interpreter).pending.run(ctx, c); err != nil {
			c.Done()
		}
		return err
	}
}

// undecoded is a Target whose results and exceptions are for another process to decode.
type undecoded struct{ Target }

// sealed hides an error from fromEngine.
type sealed struct{ error }

func (u undecoded) run(ctx context.Context, c *threadactor.Call) error {
	err := u.Target.run(ctx, c)
	if err == nil || messages.IsNotRun(err) {
		return err
	}
	return sealed{err}
}

func unseal(err error) error {
	if s, ok := errors.AsType[sealed](err); ok {
		return s.error
	}
	return err
}

func (u undecoded) Run(ctx context.Context, r engine.Request) ([]byte, error) {
	c, err := u.newCall()
	if err != nil {
		return nil, err
	}
	c.Request = r
	ctx, o := observe(ctx, c)
	err = u.Target.run(ctx, c)
	if o.end(err); err != nil {
		return nil, err
	}
	return u.take(c), nil
}

func (u undecoded) take(c *threadactor.Call) []byte {
	data := c.TakeData()
	u.freeCall(c)
	return data
}

func (u undecoded) Open(ctx context.Context, r engine.Request) (bridge.Cursor, error) {
	c, err := u.newCall()
	if err != nil {
		return nil, err
	}
	c.Request = r
	source, err := result[*Object](ctx, u, c, nil)
	if err != nil {
		return nil, unseal(err)
	}
	defer func() { _ = source.Close() }()
	home, err := source.target()
	if err != nil {
		return nil, messages.CauseOf(err)
	}
	stream, err := build[*Object](ctx, undecoded{home}, streamOf(source))
	if err != nil {
		return nil, begun(unseal(err))
	}
	return cursor{undecoded{home}, stream}, nil
}

type cursor struct {
	home   undecoded
	stream *Object
}

func (k cursor) Step(ctx context.Context) ([]byte, error) {
	c, cargo, err := prepareBuild(ctx, k.home, methodCall(k.stream, "step"))
	if err == nil {
		err = submit(ctx, k.home, c, cargo)
	}
	if err != nil {
		return nil, begun(unseal(err))
	}
	return k.home.take(c), nil
}

func (k cursor) Close(ctx context.Context) { closeStream(ctx, k.stream) }
