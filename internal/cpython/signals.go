package cpython

// #include "glue.h"
import "C"

import (
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// signalRules follow the standard library's changes to signals.
var signalRules = []rule{
	{owner: "_signal", names: "signal siginterrupt", after: func(c *invocation) {
		if number, ok := c.integer(0, ""); ok && c.result != nil {
			c.engine.signals.afterPython(syscall.Signal(number), c)
		}
		if c.name == "signal" {
			hideHostHandler(c)
		}
	}},
	{owner: "_signal", names: "getsignal", after: hideHostHandler},
	{owner: "_signal", names: "pthread_sigmask", shared: true, filter: C.PYHOST_ON_GO_THREADS, after: func(*invocation) {
		for _, sig := range neededByGo {
			C.pyhost_unblock_signal(C.int(sig))
		}
	}},
	{
		// It gives the thread a signal stack, and frees that while Go still has the thread.
		owner: "faulthandler", names: "enable disable register unregister",
		before: func(*invocation) bool { C.pyhost_keep_signal_stack(0); return false },
		after: func(c *invocation) {
			if C.pyhost_on_go_thread() != 0 {
				C.pyhost_keep_signal_stack(1)
			}
			c.engine.signals.settleAll()
		},
	},
}

// hideHostHandler reports Go's handler as SIG_DFL. Python says None, which cannot be put back.
func hideHostHandler(c *invocation) {
	if c.result == C.pyhost_api._Py_NoneStruct {
		c.result = C.py_PyLong_FromLongLong(C.longlong(defaultAction))
	}
}

const defaultAction, ignoreAction C.uintptr_t = 0, 1

var neededByGo = []syscall.Signal{syscall.SIGURG, syscall.SIGPROF, syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGFPE}

// ignoredByGo would end any other program, and end a Go program that takes one on a thread of Python's.
var ignoredByGo = func() []syscall.Signal {
	all := []syscall.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGVTALRM, syscall.SIGXCPU, syscall.SIGXFSZ, syscall.SIGIO}
	const firstFreeRealTime = 35
	for sig := syscall.Signal(firstFreeRealTime); sig < C.NSIG; sig++ {
		all = append(all, sig)
	}
	return all
}()

// hostsAlone reports whether no guest may have a share in sig. readline's handler
// of SIGWINCH calls the one before it in a way that Go's cannot take.
func hostsAlone(sig syscall.Signal) bool {
	return slices.Contains(harmful, sig) || slices.Contains(neededByGo, sig) || sig == syscall.SIGWINCH
}

// The states of the watch for handlers that native code installs unannounced.
const (
	unneeded = iota // only the standard library has been loaded
	due
	resting
)

// watchRest is the least time between two looks that calls lead to. A look takes 60 system calls.
const watchRest = 10 * time.Millisecond

// signals keeps the host's signal handlers in place. Any goroutine may use it.
type signals struct {
	watch atomic.Int32

	mu                sync.Mutex
	isOpen, dedicated bool
	settled           [C.NSIG]C.struct_sigaction
	// python is the C handler behind all that are written in Python, once it has been seen.
	python C.uintptr_t
	// pythons has the signals that Python handles or ignores.
	pythons [C.NSIG]bool
	timer   *time.Timer
	// arrivals has the signals that an idle main thread is to be woken for.
	arrivals chan os.Signal
}

// open is for the main thread.
func (s *signals) open(dedicated bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isOpen, s.dedicated = true, dedicated
	C.pyhost_note_main_thread()
	for number := range C.int(C.NSIG) {
		s.settled[number] = actionOf(number)
		C.pyhost_host_actions[number], C.pyhost_guest_actions[number] = s.settled[number], C.struct_sigaction{}
	}
	for _, sig := range ignoredByGo {
		s.giveBack(C.int(sig))
		s.settled[sig] = actionOf(C.int(sig))
	}
}

func actionOf(number C.int) (action C.struct_sigaction) {
	C.sigaction(number, nil, &action)
	return action
}

func (s *signals) ignoreBrokenPipes() {
	C.pyhost_ignore_sigpipe()
	s.settleAll()
}

// close gives the host all its signals back.
func (s *signals) close() {
	s.settleAll()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.arrivals != nil {
		signal.Stop(s.arrivals)
		close(s.arrivals)
		s.arrivals = nil
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	for number := range C.int(C.NSIG) {
		if s.isOpen && C.pyhost_dispatcher(C.pyhost_handler(s.settled[number])) != 0 {
			C.sigaction(number, &C.pyhost_host_actions[number], nil)
		}
	}
	s.isOpen = false
}

func (s *signals) settleAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for number := C.int(1); number < C.NSIG && s.isOpen; number++ {
		s.settle(number)
	}
}

// settle answers a change of a signal's action, if there has been one.
func (s *signals) settle(number C.int) {
	present, last := actionOf(number), &s.settled[number]
	handler := C.pyhost_handler(present)
	if handler == C.pyhost_handler(*last) && present.sa_flags == last.sa_flags {
		return
	}
	defer func() { *last = actionOf(number) }()
	sig, host, guest := syscall.Signal(number), &C.pyhost_host_actions[number], &C.pyhost_guest_actions[number]
	isFunction := handler != defaultAction && handler != ignoreAction
	switch {
	case C.pyhost_dispatcher(handler) == C.PYHOST_WITH_GUEST: // put back, or by siginterrupt
		guest.sa_flags = present.sa_flags
		s.dispatch(number)
		return
	case C.pyhost_dispatcher(handler) != 0, isFunction && handler == C.pyhost_handler(*host): // put back, perhaps by signal(), which drops the flags
		*guest = C.struct_sigaction{}
		s.giveBack(number)
		return
	case isFunction && C.pyhost_is_host_code(handler) != 0, handler == ignoreAction && signal.Ignored(sig):
		*host = present
		return
	}
	switch *guest = present; {
	case sig == syscall.SIGURG, !s.dedicated && (hostsAlone(sig) || !isFunction):
		s.giveBack(number)
	case s.dedicated && (!isFunction || handler != s.python):
		present.sa_flags |= C.SA_ONSTACK
		C.sigaction(number, &present, nil)
	default:
		s.dispatch(number)
	}
}

// giveBack leaves a signal to the host alone.
func (*signals) giveBack(number C.int) {
	if host := &C.pyhost_host_actions[number]; slices.Contains(ignoredByGo, syscall.Signal(number)) && C.pyhost_handler(*host) > ignoreAction {
		C.pyhost_dispatch_signal(number, C.PYHOST_WITHOUT_GUEST, 1, 0)
	} else {
		C.sigaction(number, host, nil)
	}
}

func (s *signals) dispatch(number C.int) {
	C.pyhost_dispatch_signal(number, C.PYHOST_WITH_GUEST, cBool(!s.dedicated), cBool(C.pyhost_handler(C.pyhost_guest_actions[number]) == s.python))
}

// afterPython follows signal.signal or signal.siginterrupt.
func (s *signals) afterPython(sig syscall.Signal, c *invocation) {
	special, isSpecial := c.integer(1, "")
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.name == "signal" {
		s.pythons[sig] = !isSpecial || C.uintptr_t(special) != defaultAction
		if present := actionOf(C.int(sig)); !isSpecial && C.pyhost_is_host_code(C.pyhost_handler(present)) == 0 {
			s.python = C.pyhost_handler(present)
		}
	}
	if s.settle(C.int(sig)); c.name == "signal" && !isSpecial && !s.dedicated && !hostsAlone(sig) && !signal.Ignored(sig) {
		s.wakeMainThreadFor(sig)
	}
}

// wakeMainThreadFor keeps a handler from waiting for the next call, and raising its exception there.
func (s *signals) wakeMainThreadFor(sig syscall.Signal) {
	if s.arrivals == nil {
		s.arrivals = make(chan os.Signal, 1)
		go func(arrivals <-chan os.Signal, main *thread) {
			for range arrivals {
				main.breaker.Tidy()
			}
		}(s.arrivals, currentInterpreter().first)
	}
	signal.Notify(s.arrivals, sig)
}

func (s *signals) setByPython(sig syscall.Signal) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pythons[sig]
}

// dropPythonHandlers comes before finalization, which would leave their signals
// to their default actions for as long as it takes.
func (s *signals) dropPythonHandlers() {
	for sig := range syscall.Signal(C.NSIG) {
		if s.setByPython(sig) && !s.dedicated {
			set := lookup(nil, "_signal:signal")
			decref(call(set, build(int(sig), int(defaultAction))), set)
			C.py_PyErr_Clear()
		}
	}
}

// suspect starts the watch, because there is now native code that may do anything.
func (s *signals) suspect() {
	s.watch.CompareAndSwap(unneeded, due)
	s.settleAll()
}

func (s *signals) afterImport(module string) {
	if module == "_ctypes" || module == "readline" || module == "_curses" || module == "_tkinter" {
		s.suspect()
	} else if s.watch.Load() != unneeded {
		s.settleAll()
	}
}

// afterRequest looks at once, except after a request that comes soon after another and is no Exec. A timer looks for those.
func (s *signals) afterRequest(isExec bool) {
	if isExec {
		s.settleAll()
	} else if s.watch.Load() == due && s.watch.CompareAndSwap(due, resting) {
		s.settleAll()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.timer = time.AfterFunc(watchRest, func() {
			s.watch.Store(due)
			s.settleAll()
		})
	}
}
