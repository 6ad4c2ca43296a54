package cpython

/*
#include <pthread.h>
#include "glue.h"
int pyhost_take_over_threads(void);
void pyhost_keep_callbacks_home(PyObject *ctypes);
void pyhost_run_thread(uintptr_t body, uintptr_t arg);
static inline uintptr_t own_id(void) { return (uintptr_t)pthread_self(); }
*/
import "C"

import (
	"runtime"
	"sync"
)

func takeOverThreads() bool { return C.pyhost_take_over_threads() != 0 }

func keepCallbacksHome(ctypes *C.PyObject) {
	intercepting.Lock()
	defer intercepting.Unlock()
	C.pyhost_keep_callbacks_home(ctypes)
}

// goThreads has Python's threads that are neither joined nor detached, by their pthread_t.
var goThreads sync.Map

type goThread struct{ finished, freed chan struct{} }

//export pyhostStartThread
func pyhostStartThread(body, arg C.uintptr_t) C.uintptr_t {
	started := make(chan C.uintptr_t)
	go func() {
		runtime.LockOSThread() // never unlocked, so the OS thread ends with the goroutine
		id, t := C.own_id(), goThread{make(chan struct{}), make(chan struct{})}
		goThreads.Store(id, t)
		started <- id
		C.pyhost_run_thread(body, arg)
		close(t.finished)
		<-t.freed // until then its id must not be reused
	}()
	return <-started
}

// pyhostFreeThread returns 0 for a thread that Go did not start.
//
//export pyhostFreeThread
func pyhostFreeThread(id C.uintptr_t, wait C.int) C.int {
	found, ok := goThreads.LoadAndDelete(id)
	if !ok {
		return 0
	}
	if wait != 0 {
		<-found.(goThread).finished
	}
	close(found.(goThread).freed)
	return 1
}
