package cpython

// #include "glue.h"
import "C"

import (
	"sync"
	"sync/atomic"

	"github.com/pyhost/pyhost/internal/codec"
)

// dropped has the handles that were given up without the GIL.
type dropped struct {
	due    atomic.Bool
	mu     sync.Mutex
	ids    []uint64
	keeper codec.Keeper
	closed bool
	// sweeping is set while the keeper has yet to ask whether a sweep is due.
	sweeping bool
}

// SetKeeper implements codec.Owner.
func (in *interpreter) SetKeeper(k codec.Keeper) {
	in.dropped.mu.Lock()
	defer in.dropped.mu.Unlock()
	if in.dropped.keeper == nil {
		in.dropped.keeper = k
	}
}

// Keeper implements codec.Owner.
func (in *interpreter) Keeper() codec.Keeper {
	in.dropped.mu.Lock()
	defer in.dropped.mu.Unlock()
	return in.dropped.keeper
}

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
	if !d.sweeping && d.keeper != nil {
		d.sweeping = true
		d.keeper.Sweep(d.stillDue)
	}
}

func (d *dropped) stillDue() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sweeping = false
	return len(d.ids) > 0
}

func (d *dropped) take() (ids []uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.due.Store(false)
	ids, d.ids = d.ids, nil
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
