package cpython

/*
#cgo CFLAGS: -fvisibility=hidden
#cgo linux LDFLAGS: -ldl
#cgo nocallback pyhost_os_thread
#include "glue.h"
*/
import "C"

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"unsafe"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/pyfind"
)

// process is the state that outlives a runtime: libpython cannot be unloaded.
var process struct {
	sync.Mutex
	library string
	live    bool
	// broken is why CPython can be neither finalized nor started again.
	broken error
}

type cpython struct {
	cfg    Config
	python pyfind.Python
}

// New finds the Python that cfg asks for. Any goroutine may call it.
func New(ctx context.Context, cfg Config) (engine.Engine, error) {
	python, err := pyfind.Find(ctx, cfg.Python)
	if err != nil {
		return nil, err
	}
	return &cpython{cfg, python}, nil
}

func (*cpython) NativeLock() bool { return true }

func (*cpython) OSThread() uint64 { return uint64(C.pyhost_os_thread()) }

func (e *cpython) Initialize(b engine.Breaker) (engine.Thread, error) {
	if err := claimProcess(e.python.Library); err != nil {
		return nil, err
	}
	if err := e.initialize(); err != nil {
		return nil, breakProcess(fmt.Errorf("pyhost: starting %s: %w", e.python.Executable, err))
	}
	return e.adopt(b, true)
}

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

func load(library string) error {
	var cs cStrings
	defer cs.free()
	if reason := C.pyhost_load(cs.add(library)); reason != nil {
		cs = append(cs, reason)
		return errors.New(C.GoString(reason))
	}
	if v := version(); v>>16 != 0x030e {
		return fmt.Errorf("it is Python %d.%d, not %s", v>>24, v>>16&0xff, pyfind.Series)
	}
	return nil
}

// version is sys.hexversion.
func version() uint64 { return uint64(*C.pyhost_api.Py_Version) }

// options turns PyInitConfig's isolated defaults into those of the python
// command, but leaves the host its locale, C streams and signal handlers.
func (e *cpython) options() map[string]int64 {
	options := map[string]int64{
		"isolated": 0, "use_environment": 1, "user_site_directory": 1, "safe_path": 0,
		"utf8_mode": 1, "parse_argv": 1,
	}
	// CPython reads this variable only if the option is undecided, which
	// PyInitConfig cannot express.
	ignoreEnv := slices.Contains(e.cfg.Flags, "-E") || slices.Contains(e.cfg.Flags, "-I")
	if seed, err := strconv.ParseUint(os.Getenv("PYTHONHASHSEED"), 10, 32); err == nil && !ignoreEnv {
		options["use_hash_seed"], options["hash_seed"] = 1, int64(seed)
	}
	return options
}

func (e *cpython) initialize() error {
	C.py__PyPathConfig_ClearGlobal() // or the last runtime's prefixes would win
	config := C.py_PyInitConfig_Create()
	if config == nil {
		return errNoMemory
	}
	defer C.py_PyInitConfig_Free(config)
	var cs, argv cStrings
	defer cs.free()
	defer argv.free()
	for _, arg := range append([]string{e.python.Executable}, e.cfg.Flags...) {
		argv.add(arg)
	}
	status := C.py_PyInitConfig_SetStr(config, cs.add("executable"), argv[0])
	status |= C.py_PyInitConfig_SetStrList(config, cs.add("argv"), C.size_t(len(argv)), &argv[0])
	for name, value := range e.options() {
		status |= C.py_PyInitConfig_SetInt(config, cs.add(name), C.int64_t(value))
	}
	if status < 0 || C.py_Py_InitializeFromInitConfig(config) < 0 {
		var reason *C.char
		C.py_PyInitConfig_GetError(config, &reason)
		return fmt.Errorf("%s (flags %q)", C.GoString(reason), e.cfg.Flags)
	}
	if C.pyhost_find_gilstate_key() == 0 {
		return errors.New("it does not keep the gilstate in a pthread key")
	}
	C.pyhost_ignore_sigpipe()
	return nil
}

func (e *cpython) NewInterpreter(sharedGIL bool, b engine.Breaker) (engine.Thread, error) {
	config := C.PyInterpreterConfig{
		allow_threads: 1, allow_daemon_threads: 1, check_multi_interp_extensions: 1, gil: C.PYHOST_OWN_GIL,
	}
	if sharedGIL {
		config.gil, config.use_main_obmalloc = C.PYHOST_SHARED_GIL, 1
	}
	var state *C.PyThreadState
	if status := C.py_Py_NewInterpreterFromConfig(&state, &config); state == nil {
		return nil, fmt.Errorf("pyhost: creating an interpreter: %s", C.GoString(status.err_msg))
	}
	return e.adopt(b, !sharedGIL)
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
