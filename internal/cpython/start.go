package cpython

// #include "glue.h"
import "C"

import (
	"errors"
	"fmt"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/preconfig"
)

// options are the fields of PyConfig that differ from the python command's.
type options map[string]int

func (e *cpython) Preinitialize(host engine.Host) error {
	if allocator := e.cfg.Preconfig.Allocator; e.python.FreeThreaded && allocator >= preconfig.AllocatorMalloc && allocator < preconfig.AllocatorMimalloc {
		return fmt.Errorf("pyhost: %s is free-threaded, and needs the mimalloc allocator, not %v; check PYTHONMALLOC", e.python.Executable, allocator)
	}
	if err := claimProcess(e.python.Library); err != nil {
		return err
	}
	if e.cfg.InInit && !takeOverThreads() {
		return errors.New("pyhost: this program cannot be its own child process with this libpython; set ProcessConfig.Worker")
	}
	pre := e.cfg.Preconfig
	var config C.PyPreConfig
	C.py_PyPreConfig_InitIsolatedConfig(&config)
	config.isolated, config.use_environment = C.int(pre.Isolated), C.int(pre.UseEnvironment)
	config.configure_locale, config.utf8_mode = C.int(pre.ConfigureLocale), C.int(pre.UTF8Mode)
	config.coerce_c_locale, config.coerce_c_locale_warn = C.int(pre.CoerceCLocale), C.int(pre.CoerceCLocaleWarn)
	config.dev_mode, config.allocator = C.int(pre.DevMode), C.int(pre.Allocator)
	if status := C.py_Py_PreInitialize(&config); status._type != 0 {
		releaseProcess()
		return fmt.Errorf("pyhost: pre-initializing %s: %s", e.python.Executable, C.GoString(status.err_msg))
	}
	e.accounts.start(e.cfg)
	e.host, e.pollers = host, findPollers()
	e.signals.open(e.cfg.Dedicated)
	live.Store(e)
	C.pyhost_set_open_code()
	e.listeners.open()
	return nil
}

func (e *cpython) Initialize(b engine.Breaker) (engine.Thread, error) {
	C.py__PyPathConfig_ClearGlobal() // or the last runtime's prefixes would win
	if err := e.startUp(true, func() error { return e.initialize(e.cfg.Flags, e.options(0)) }); err != nil {
		return nil, errors.Join(err, e.Abandon())
	}
	if C.pyhost_find_gilstate_key() == 0 {
		return nil, breakProcess(fmt.Errorf("pyhost: %s does not keep the gilstate in a pthread key", e.python.Executable))
	}
	e.signals.ignoreBrokenPipes()
	interceptImported()
	return e.adopt(b, true, e.accounts.main)
}

func (e *cpython) Finish() error {
	in := currentInterpreter()
	in.first.sealed = true
	defer func() { in.first.sealed = false }()
	if err := e.startUp(true, func() error { return e.initialize(e.cfg.Flags, e.options(1)) }); err != nil {
		return err
	}
	if !in.bootstrap(true) {
		return fmt.Errorf("pyhost: preparing the main interpreter: Python raised %s", takeExceptionType())
	}
	return nil
}

// options leaves the host its C streams and signal handlers.
func (e *cpython) options(initMain int) options {
	pre := e.cfg.Preconfig
	return options{
		"_init_main": initMain, "configure_c_stdio": 0, "install_signal_handlers": 0,
		"isolated": pre.Isolated, "use_environment": pre.UseEnvironment, "dev_mode": pre.DevMode,
	}
}

func (e *cpython) initialize(flags []string, opts options) error {
	config := C.py_PyInitConfig_Create()
	if config == nil {
		return errNoMemory
	}
	defer C.py_PyInitConfig_Free(config)
	if C.pyhost_undecide(config) < 0 {
		return fmt.Errorf("pyhost: %s has a PyInitConfig of unknown layout", e.python.Executable)
	}
	var cs, argv cStrings
	defer cs.free()
	defer argv.free()
	for _, arg := range append([]string{e.python.Executable}, flags...) {
		argv.add(arg)
	}
	status := C.py_PyInitConfig_SetStr(config, cs.add("executable"), argv[0])
	status |= C.py_PyInitConfig_SetStrList(config, cs.add("argv"), C.size_t(len(argv)), &argv[0])
	for name, value := range opts {
		status |= C.py_PyInitConfig_SetInt(config, cs.add(name), C.int64_t(value))
	}
	defer e.signals.settleAll() // -X faulthandler takes some
	if status == 0 && C.py_Py_InitializeFromInitConfig(config) == 0 {
		return nil
	}
	var reason *C.char
	C.py_PyInitConfig_GetError(config, &reason)
	err := fmt.Errorf("pyhost: starting %s with flags %q: %s", e.python.Executable, flags, C.GoString(reason))
	if C.py_PyThreadState_GetUnchecked() != nil {
		if exception := C.py_PyErr_GetRaisedException(); exception != nil {
			defer decref(exception)
			err = fmt.Errorf("%w: %w", err, describePlainly(exception))
		}
	}
	return err
}

func (e *cpython) Abandon() error { return e.finalize() }

// finalize first completes a start that stopped short, as plainly as it can:
// CPython can only be finalized once it is initialized.
func (e *cpython) finalize() error {
	e.listeners.close()
	if C.py_Py_IsInitialized() == 0 {
		live.Store(nil)
		C.py__PyPathConfig_ClearGlobal()
		if err := e.initialize([]string{"-I", "-S"}, e.options(1)); err != nil {
			return breakProcess(err)
		}
	}
	defer releaseProcess()
	defer e.accounts.stop()
	defer live.Store(nil)
	defer e.signals.close()
	defer e.listeners.drop(engine.EveryInterpreter)
	if C.py_Py_FinalizeEx() < 0 {
		return errors.New("pyhost: flushing Python's standard streams failed")
	}
	return nil
}

// startup is the start of an interpreter, whose failure CPython reports without its cause.
type startup struct {
	main bool
	veto error
	// heldBack is a veto that has yet to take effect.
	heldBack error
}

// startUp calls fn, and adds to its error what the hooks had to do with it.
func (e *cpython) startUp(main bool, fn func() error) error {
	start := &startup{main: main}
	e.startups.Store(e.OSThread(), start)
	defer e.startups.Delete(e.OSThread())
	err := fn()
	if start.heldBack != nil {
		return fmt.Errorf("pyhost: an audit hook vetoed the start: %w", start.heldBack)
	}
	if err != nil && start.veto != nil && !errors.Is(err, start.veto) {
		return fmt.Errorf("%w, after an audit hook's veto: %w", err, start.veto)
	}
	return err
}

func (e *cpython) startupHere() *startup {
	found, _ := e.startups.Load(e.OSThread())
	start, _ := found.(*startup)
	return start
}
