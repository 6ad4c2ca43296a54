package interpactor

import (
	"cmp"
	"context"
	"errors"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// pause is the state of the pause protocol.
type pause struct {
	tokens   map[*messages.PauseToken]struct{}
	stopping []chan error
	stopped  bool
	// scoutHeld is the Seen that keeps the scout on the native lock.
	scoutHeld chan<- struct{}
	// refused is set once the interpreter is closing.
	refused bool
}

func (g *gil) paused() bool { return len(g.pause.tokens) > 0 }

func (g *gil) addPause(msg messages.Pause) {
	p := &g.pause
	if msg.Stopped != nil {
		p.stopping = append(p.stopping, msg.Stopped)
	}
	if p.refused {
		p.answer(messages.ErrClosed)
		return
	}
	if p.tokens == nil {
		p.tokens = map[*messages.PauseToken]struct{}{}
	}
	p.tokens[msg.Token] = struct{}{}
}

// settlePaused answers the pauses once nothing can run.
func (g *gil) settlePaused() {
	p := &g.pause
	g.bell.Store(messages.Stop)
	if g.nativeLock {
		// Without a scout the interpreter is starting, and has run nobody's code yet.
		p.stopped = p.stopped || p.scoutHeld != nil || (!g.guestOnDeck() && !g.scout())
	} else {
		p.stopped = g.deck == nil && g.inside == 0
	}
	if p.stopped {
		p.answer(nil)
	}
}

func (g *gil) resume(token *messages.PauseToken) {
	p := &g.pause
	if delete(p.tokens, token); g.paused() {
		return
	}
	p.answer(messages.ErrClosed) // to those that have left, or were refused
	if p.stopped = false; p.scoutHeld != nil {
		p.scoutHeld <- struct{}{}
		p.scoutHeld = nil
	}
}

// refusePauses lets a closing interpreter drain.
func (g *gil) refusePauses() {
	g.pause.refused = true
	clear(g.pause.tokens)
	g.resume(nil)
	g.settle(false)
}

func (p *pause) answer(err error) {
	for _, stopped := range p.stopping {
		stopped <- err
	}
	p.stopping = nil
}

var errPauseFromInside = errors.New("pyhost: Pause called by a goroutine that has a Thread; release it first")

// Pause stops the threads of the interpreter's GIL until resume is called.
func (c *Client) Pause(ctx context.Context) (resume func(), err error) {
	if err := c.gate.Enter(ctx); err != nil {
		return nil, err
	}
	c.gate.Leave()
	token := new(messages.PauseToken)
	resume = actors.Once(func() { c.SendToGIL(messages.Resume{Token: token}) })
	if err := Stop(ctx, token, c); err != nil {
		resume()
		return nil, err
	}
	if c.leased == nil {
		return resume, nil
	}
	// The actor knows nothing of a lease's Close.
	undo, stop := resume, context.AfterFunc(c.leased, resume)
	return func() {
		stop()
		undo()
	}, nil
}

// SendToGIL posts a message to the actor that owns the interpreter's GIL.
func (c *Client) SendToGIL(msg any) { c.home.GIL.Actor.Send(msg) }

// Stop pauses the clients together and waits for them. Of several, it passes
// over those that are closing. The token is to be resumed in any case.
func Stop(ctx context.Context, token *messages.PauseToken, clients ...*Client) error {
	if threadactor.Current() != nil {
		return errPauseFromInside
	}
	replies := make([]chan error, len(clients))
	for i, c := range clients {
		replies[i] = make(chan error, 1)
		c.SendToGIL(messages.Pause{Token: token, Stopped: replies[i]})
	}
	for i, c := range clients {
		refusal, err := actors.Await(ctx, c.home.Life, replies[i])
		if len(clients) == 1 {
			return cmp.Or(refusal, err)
		}
		if err != nil && ctx.Err() != nil {
			return messages.Over(ctx, c.home.Life)
		}
	}
	return nil
}
