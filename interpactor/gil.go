package interpactor

import (
	"container/list"
	"time"

	"github.com/pyhost/pyhost/messages"
)

// gil is the state of the GIL protocol. Its methods run inside the actor.
type gil struct {
	bell       messages.GILBell
	nativeLock bool
	interval   time.Duration
	// probe sends Probe to the scout, and reports whether there is one.
	probe func() bool
	// unlocked reports whether threads need not wait for each other.
	unlocked func() bool
	// due sends SwitchDue.
	due func()

	queue  list.List // of *messages.Waiter
	places map[*messages.Waiter]*list.Element
	deck   *messages.Waiter
	inside int

	probing bool
	timer   *time.Timer
	dueAt   time.Time // zero while nobody waits
	overdue bool

	pause pause
}

// receive reports whether msg belongs to the protocol.
func (g *gil) receive(msg any) bool {
	switch msg := msg.(type) {
	case messages.Acquire:
		if g.deck == nil && g.inside == 0 && !g.paused() { // so the queue is empty
			g.grant(msg.Waiter)
			return true
		}
		g.places[msg.Waiter] = g.queue.PushBack(msg.Waiter)
	case messages.Acquired:
		g.deck = nil
		g.inside++
	case messages.Release:
		g.inside--
	case messages.Withdraw:
		if g.deck == msg.Waiter {
			g.deck = nil
		} else {
			g.dequeue(msg.Waiter)
		}
	case messages.SwitchDue:
		// A timer that was reset may still have fired.
		g.overdue = !g.dueAt.IsZero() && !time.Now().Before(g.dueAt)
	case messages.Vacant:
		g.probing = false
		if g.paused() && !g.guestOnDeck() && !msg.Running {
			g.pause.scoutHeld = msg.Seen
			break
		}
		g.settle(true)
		msg.Seen <- struct{}{}
		return true
	case messages.Pause:
		g.addPause(msg)
	case messages.Resume:
		g.resume(msg.Token)
	default:
		return false
	}
	g.settle(false)
	return true
}

// settle grants what can be granted, and tells the holders who is left.
func (g *gil) settle(vacant bool) {
	if g.paused() {
		g.settlePaused()
		return
	}
	if g.deck == nil && g.queue.Len() > 0 {
		head := g.queue.Front().Value.(*messages.Waiter)
		if g.inside == 0 || vacant || (g.nativeLock && (head.Patient || g.unlocked() || !g.scout())) {
			g.dequeue(head)
			g.grant(head)
		}
	}
	behindOthers := g.deck != nil && g.inside > 0 && !g.unlocked()
	if g.queue.Len() == 0 && !behindOthers {
		g.stopClock()
		g.bell.Store(messages.Unwanted)
		return
	}
	g.startClock()
	if g.overdue || (behindOthers && !g.deck.Patient) {
		g.bell.Store(messages.Drop)
	} else {
		g.bell.Store(messages.Wanted)
	}
}

// guestOnDeck reports whether a goroutine is blocked on the native lock, where
// its context cannot reach it.
func (g *gil) guestOnDeck() bool { return g.deck != nil && !g.deck.Patient }

func (g *gil) scout() bool {
	if !g.probing {
		g.probing = g.probe()
	}
	return g.probing
}

func (g *gil) dequeue(w *messages.Waiter) {
	g.queue.Remove(g.places[w])
	delete(g.places, w)
}

func (g *gil) grant(w *messages.Waiter) {
	if g.bell.Load() >= messages.Drop {
		g.bell.Store(messages.Wanted) // the request was for the last holder
	}
	g.stopClock()
	g.deck = w
	w.Granted <- struct{}{}
}

func (g *gil) startClock() {
	if !g.dueAt.IsZero() {
		return
	}
	g.dueAt = time.Now().Add(g.interval)
	if g.timer == nil {
		g.timer = time.AfterFunc(g.interval, g.due)
	} else {
		g.timer.Reset(g.interval)
	}
}

func (g *gil) stopClock() {
	if !g.dueAt.IsZero() {
		g.timer.Stop()
		g.dueAt, g.overdue = time.Time{}, false
	}
}
