package cpython

/*
#cgo CFLAGS: -fvisibility=hidden -ftls-model=initial-exec
#cgo linux LDFLAGS: -ldl
#cgo nocallback pyhost_os_thread
#include "glue.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"unsafe"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/pyfind"
	"github.com/pyhost/pyhost/internal/pymem"
)

// process is the state that outlives a runtime: libpython cannot be unloaded.
var process struct {
	sync.Mutex
	library string
	runtime pymem.Runtime
	live    bool
	// broken is why CPython can be neither finalized nor started again.
	broken error
}

type cpython struct {
	cfg    Config
	python pyfind.Python

	// identity tells the runtime from the earlier ones of the process.
	identity  *byte
	host      engine.Host
	listeners listeners
	signals   signals
	solitude  solitude
	accounts  accounts
	pollers   []int
	startups  sync.Map // of *startup, by OSThread
	compiled  sync.Map // of marshalled code, by the name of pyhost's file
}

// Available says whether this build can load Python.
const Available = true

// New returns the engine. Any goroutine may call it.
func New(cfg Config) (engine.Engine, error) {
	return &cpython{cfg: cfg, python: cfg.Python, identity: new(byte)}, nil
}

func (*cpython) NativeLock() bool { return true }

func (*cpython) OSThread() uint64 { return uint64(C.pyhost_os_thread()) }

func claimProcess(library string) error {
	process.Lock()
	defer process.Unlock()
	library, err := filepath.EvalSymlinks(library)
	switch {
	case err != nil:
		return fmt.Errorf("pyhost: %w", err)
	case process.broken != nil:
		return fmt.Errorf("pyhost: CPython cannot start again in this process, after: %w", process.broken)
	case process.live:
		return ErrRuntimeLive
	case process.library == "":
		if err := load(library); err != nil {
			return fmt.Errorf("%w: cannot load %s: %w; run `pyhost setup`", pyfind.ErrNotFound, library, err)
		}
		process.library = library
	case process.library != library:
		return fmt.Errorf("pyhost: this process has loaded %s, and cannot change to %s", process.library, library)
	}
	process.live = true
	return nil
}

func releaseProcess() {
	process.Lock()
	defer process.Unlock()
	process.live = false
}

// breakProcess records err unless it is nil, and returns what is on record.
func breakProcess(err error) error {
	process.Lock()
	defer process.Unlock()
	process.broken = errors.Join(process.broken, err)
	return process.broken
}

func load(library string) (err error) {
	var cs cStrings
	defer cs.free()
	if reason := C.pyhost_load(cs.add(library)); reason != nil {
		cs = append(cs, reason)
		return errors.New(C.GoString(reason))
	}
	if v := version(); v>>16 != 0x030e {
		return fmt.Errorf("it is Python %d.%d, not %s", v>>24, v>>16&0xff, pyfind.Series)
	}
	if process.runtime, err = locate(); err == nil {
		setABI(process.runtime.Offsets)
	}
	return err
}

// version is sys.hexversion.
func version() uint64 { return uint64(*C.pyhost_api.Py_Version) }

func (e *cpython) NewInterpreter(sharedGIL bool, b engine.Breaker) (first engine.Thread, err error) {
	defer e.solitude.interrupt()()
	if tracingMemory() {
		return nil, errTracemalloc
	}
	config := C.PyInterpreterConfig{
		allow_threads: 1, allow_daemon_threads: 1, check_multi_interp_extensions: 1, gil: C.PYHOST_OWN_GIL,
	}
	if sharedGIL {
		config.gil, config.use_main_obmalloc = C.PYHOST_SHARED_GIL, 1
	}
	var state *C.PyThreadState
	account := e.accounts.open(sharedGIL)
	err = e.startUp(false, func() error {
		if status := C.py_Py_NewInterpreterFromConfig(&state, &config); state == nil {
			e.accounts.close(account)
			return fmt.Errorf("pyhost: creating an interpreter: %s", C.GoString(status.err_msg))
		}
		first, err = e.adopt(b, !sharedGIL, account)
		return err
	})
	return first, err
}

var errNoMemory = errors.New("pyhost: CPython is out of memory")

// cStrings are C strings that are freed together.
type cStrings []*C.char

func (cs *cStrings) add(s string) *C.char {
	*cs = append(*cs, C.CString(s))
	return (*cs)[len(*cs)-1]
}

func (cs *cStrings) free() {
	for _, s := range *cs {
		C.free(unsafe.Pointer(s))
	}
}
