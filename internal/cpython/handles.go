package cpython

// #include "glue.h"
import "C"

import (
	"sync"
	"sync/atomic"

	"github.com/pyhost/pyhost/engine"
)

// dropped has the handles that were given up without the GIL.
type dropped struct {
	keeper engine.Keeper
	due    atomic.Bool

	mu     sync.Mutex
	ids    []uint64
	closed bool
	// One sweep is under way at a time, however long it waits for the GIL. asked is
	// set from the call of Sweep, and coming once the keeper has found it due.
	asked, coming bool
}

// SetKeeper implements engine.HandleOwner.
func (in *interpreter) SetKeeper(k engine.Keeper) { in.dropped.keeper = k }

// Keeper implements codec.Owner.
func (in *interpreter) Keeper() any { return in.dropped.keeper }

// Drop implements codec.Owner.
func (in *interpreter) Drop(ids ...uint64) {
	d := &in.dropped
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

func (d *dropped) stillDue() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.asked, d.coming = false, len(d.ids) > 0
	return d.coming
}

func (d *dropped) take() (ids []uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.due.Store(false)
	ids, d.ids, d.coming = d.ids, nil, false
	return ids
}

func (d *dropped) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed, d.ids = true, nil
	d.due.Store(false)
}

// sweep needs the GIL, and runs finalizers.
func (in *interpreter) sweep() {
	for _, id := range in.dropped.take() {
		C.pyhost_drop_handle(in.values, C.uint64_t(id))
	}
}
