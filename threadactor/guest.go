package threadactor

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/messages"
)

// Guest is a thread actor without a goroutine. Only its claimant sends to it,
// so each message is handled on the sender's OS thread.
type Guest struct {
	Thread
	// OSThread is the engine's number for the OS thread that the guest fits.
	OSThread uint64
	bindErr  error
	retired  atomic.Bool
	// gate is the one that the claimant came through.
	gate *actors.Gate
}

// SpawnGuest starts a guest. Only the interpreter actor calls it.
func SpawnGuest(parent actor.Context, home *Home, osThread uint64) *Guest {
	g := &Guest{Thread: Thread{home: home, role: Visitor}, OSThread: osThread}
	g.guest = g
	g.ref = home.System.SpawnInline(parent, g)
	return g
}

// Retired reports whether the guest has had Retire. Any goroutine may call it.
func (g *Guest) Retired() bool { return g.retired.Load() }

// Receive implements actor.Actor.
func (g *Guest) Receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case messages.Bind:
		native, err := g.home.Native.NewThread(&g.Thread)
		if g.bindErr = err; err == nil {
			g.bind(native)
		}
	case messages.Retire:
		defer ctx.Stop(ctx.Self())
		g.retired.Store(true)
		g.stopWatch()
		if g.native != nil {
			g.native.Discard()
		}
	default:
		actors.Unhandled(msg)
	}
}

// ticket is the messages of one outermost Ensure.
type ticket struct {
	waiter *messages.Waiter
	claim  messages.Claim
}

func newTicket() *ticket {
	return &ticket{waiter: messages.NewWaiter(false), claim: messages.Claim{Reply: make(chan messages.Claimed, 1)}}
}

// admit makes the calling goroutine a guest that holds the GIL.
func (h *Home) admit(ctx context.Context, gate *actors.Gate) (*Thread, error) {
	if err := gate.Enter(ctx); err != nil {
		return nil, err
	}
	if err := actors.Offer(ctx, gate.Life, h.seats, struct{}{}); err != nil {
		gate.Leave()
		return nil, messages.NotRun(err)
	}
	t, err := h.claim(ctx, gate.Life)
	if err != nil {
		<-h.seats
		gate.Leave()
		return nil, messages.NotRun(err)
	}
	t.guest.gate, t.life = gate, gate.Life
	t.breaker.rung.Store(true) // an abort may have rung before this guest was there
	return t, nil
}

func (h *Home) claim(ctx, life context.Context) (*Thread, error) {
	tk, wanted := h.tickets.Get().(*ticket), h.wantGIL()
	if err := h.GIL.await(ctx, life, tk.waiter); err != nil {
		return nil, err
	}
	runtime.LockOSThread()
	tk.claim.OSThread = h.Engine.OSThread()
	h.Actor.Send(&tk.claim)
	// The actor never blocks, so this wait needs no deadline.
	claimed, err := actors.Await(context.Background(), life, tk.claim.Reply)
	if err == nil {
		err = claimed.Guest.(*Guest).ensureBound()
	}
	if err != nil {
		runtime.UnlockOSThread()
		h.GIL.Actor.Send(messages.Withdraw{Waiter: tk.waiter})
		return nil, err
	}
	g := claimed.Guest.(*Guest)
	g.attach(wanted)
	h.tickets.Put(tk) // only now: until Acquired its waiter is on deck, where the next user's Withdraw would find it
	if claimed.Evicted != nil {
		claimed.Evicted.Send(messages.Retire{})
	}
	return &g.Thread, nil
}

func (g *Guest) ensureBound() error {
	if g.native == nil {
		g.bindErr = messages.ErrFailed // unless Bind says otherwise
		g.Send(messages.Bind{})
	}
	return g.bindErr
}

// leave undoes admit.
func (g *Guest) leave() {
	g.native.Reset()
	g.release()
	home, gate, pins := g.home, g.gate, g.pins
	g.pins = 0
	home.Actor.Send(messages.Unclaim{Guest: g})
	for range pins + 1 {
		runtime.UnlockOSThread()
	}
	<-home.seats
	gate.Leave()
}
