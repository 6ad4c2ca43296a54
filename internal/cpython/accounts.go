package cpython

// #include "glue.h"
import "C"

import (
	"sync"

	"github.com/pyhost/pyhost/preconfig"
)

// accounts counts the interpreters' memory, with accounts.c.
type accounts struct {
	on   bool
	mu   sync.Mutex
	main *C.pyhost_account
}

// start comes after pre-initialization. Only CPython's usual allocator can be
// counted: the free-threaded build has another.
func (as *accounts) start(cfg Config) {
	usual := cfg.Preconfig.Allocator <= preconfig.AllocatorDefault || cfg.Preconfig.Allocator == preconfig.AllocatorPymalloc
	if as.on = cfg.CountMemory && usual && !freeThreaded() && C.pyhost_start_accounts() != 0; as.on {
		as.main = as.open(false)
	}
}

func (as *accounts) stop() {
	if as.on {
		as.close(as.main)
		C.pyhost_stop_accounts()
	}
}

// open returns the account for the interpreter that the calling thread is about to make, or nil.
func (as *accounts) open(sharesHeap bool) *C.pyhost_account {
	if !as.on {
		return nil
	}
	as.mu.Lock()
	defer as.mu.Unlock()
	if sharesHeap {
		return C.pyhost_open_account(as.main)
	}
	return C.pyhost_open_account(nil)
}

func (*accounts) name(a *C.pyhost_account, id int64) {
	if a != nil {
		C.pyhost_name_account(a, C.int64_t(id))
	}
}

func (as *accounts) close(a *C.pyhost_account) { as.name(a, C.PYHOST_NO_ACCOUNT) }

// Memory implements engine.Weigher.
func (in *interpreter) Memory() int64 {
	if in.account == nil || !in.open.Load() {
		return -1
	}
	return max(int64(C.pyhost_balance(in.account)), 0)
}
