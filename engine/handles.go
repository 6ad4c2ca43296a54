package engine

import (
	"sync"
	"sync/atomic"
)

// HandleOwner is an Interpreter that holds objects for callers, and drops those
// that they gave up at the start of its next Request. Any goroutine may use it.
type HandleOwner interface {
	// SetKeeper is called once, before the first Request.
	SetKeeper(Keeper)
}

// Keeper is the callers' side of a HandleOwner. Any goroutine may use it.
type Keeper interface {
	// Sweep sees to it that the owner gets a Request soon, if due then still says
	// so. It does not wait.
	Sweep(due func() bool)
}

// Dropped is the part of a HandleOwner that has the handles that were given up
// without the GIL. Any goroutine may use it.
type Dropped struct {
	keeper Keeper
	due    atomic.Bool

	mu     sync.Mutex
	ids    []uint64
	closed bool
	// One sweep is under way at a time, however long it waits for the GIL. asked is
	// set from the call of Sweep, and coming once the keeper has found it due.
	asked, coming bool
}

// SetKeeper implements HandleOwner.
func (d *Dropped) SetKeeper(k Keeper) { d.keeper = k }

// Keeper implements codec.Owner.
func (d *Dropped) Keeper() any { return d.keeper }

// Drop implements codec.Owner.
func (d *Dropped) Drop(ids ...uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return
	}
	d.ids = append(d.ids, ids...)
	d.due.Store(true)
	if !d.asked && !d.coming {
		d.asked = true
		d.keeper.Sweep(d.stillDue)
	}
}

func (d *Dropped) stillDue() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.asked, d.coming = false, len(d.ids) > 0
	return d.coming
}

// Take returns the handles to drop, if any.
func (d *Dropped) Take() []uint64 {
	if !d.due.Load() {
		return nil
	}
	return d.take()
}

func (d *Dropped) take() (ids []uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.due.Store(false)
	ids, d.ids, d.coming = d.ids, nil, false
	return ids
}

// Close ignores all from now on.
func (d *Dropped) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed, d.ids = true, nil
	d.due.Store(false)
}
