package cpython

// #include "glue.h"
import "C"

import (
	"math"
	"time"
)

// waitRules cut the standard library's common waits into slices, with the eval
// breaker between them. CPython lets only a signal end a wait, and only on its main thread.
var waitRules = []rule{
	{owner: "_thread:LockType", names: "acquire __enter__", filter: C.PYHOST_WHEN_LOCKED, before: acquireLock},
	{owner: "_thread:RLock", names: "acquire __enter__", filter: C.PYHOST_WHEN_ANOTHERS, before: acquireLock},
	{owner: "_thread:_ThreadHandle", names: "join", filter: C.PYHOST_ON_GO_THREADS, before: joinThread},
	{owner: "_queue:SimpleQueue", names: "get", filter: C.PYHOST_WHEN_EMPTY, before: getItem},
	{owner: "select", names: "select", filter: C.PYHOST_ON_GO_THREADS, before: selectLists},
	{owner: "select:epoll", names: "poll", filter: C.PYHOST_ON_GO_THREADS, before: pollEvents},
	{owner: "select:poll()", names: "poll", filter: C.PYHOST_ON_GO_THREADS, before: pollDescriptors},
	{owner: "_io:FileIO", names: "readall readinto", filter: C.PYHOST_ON_GO_THREADS, before: awaitPipe},
	{owner: "posix", names: "waitpid", arity: 2, filter: C.PYHOST_ON_GO_THREADS, before: awaitChild},
	{owner: "_socket:socket", names: "recv recv_into recvfrom _accept", filter: C.PYHOST_ON_GO_THREADS, before: awaitSocket},
}

// slice is the longest that a cancellation or a signal waits for such a thread.
const slice = 25 * time.Millisecond

var forever = math.Inf(1)

// timeoutForm is how a function reads its timeout. Beyond longest seconds it overflows.
type timeoutForm struct {
	perSecond, longest float64
	endless            func(seconds float64) bool
}

const (
	longestTime = float64(math.MaxInt64 / time.Second) // threading.TIMEOUT_MAX
	longestPoll = math.MaxInt32 / 1000
)

var (
	plainTimeout = timeoutForm{1, longestTime, func(float64) bool { return false }}
	lockTimeout  = timeoutForm{1, longestTime, func(seconds float64) bool { return seconds == -1 }}
	epollTimeout = timeoutForm{1, longestPoll, func(seconds float64) bool { return seconds < 0 && seconds >= -longestPoll }}
	pollTimeout  = timeoutForm{1000, longestPoll, epollTimeout.endless}
)

// timeout returns an argument in seconds. It is not ok if the original has to judge it.
func (c *invocation) timeout(index int, keyword string, form timeoutForm) (seconds float64, ok bool) {
	arg := c.arg(index, keyword)
	if arg == nil {
		return forever, true
	}
	switch given := loosely(arg).(type) {
	case nil:
		return forever, c.name != "acquire"
	case int64:
		seconds = float64(given) / form.perSecond
	case float64:
		seconds = given / form.perSecond
	}
	if form.endless(seconds) {
		return forever, true
	}
	return seconds, seconds > slice.Seconds() && seconds <= form.longest
}

// waiter returns the calling thread if an exception may end its wait, or else nil.
func waiter() *thread {
	if t := requestHere(); t != nil && placeOf(t.state) != forbidden {
		return t
	}
	return nil
}

// inSlices calls the original with args(timeout) until it has not timed out, or the time is up.
func (c *invocation) inSlices(seconds float64, args func(timeout float64) *C.PyObject, timedOut func() bool) bool {
	t := waiter()
	if t == nil {
		return false
	}
	original := C.pyhost_original((*C.pyhost_invocation)(c.rawInvocation))
	defer decref(original)
	for start := time.Now(); ; {
		left := max(seconds-time.Since(start).Seconds(), 0)
		t.sleeping = true
		c.result = call(original, args(min(left, slice.Seconds())))
		t.sleeping = false
		if left <= slice.Seconds() || !timedOut() {
			t.ringAgain()
			return true
		}
		C.py_PyErr_Clear()
		if decref(c.result); t.interrupted() {
			return c.answer(nil)
		}
	}
}

func (c *invocation) isFalse() bool { return c.result != nil && C.py_PyObject_IsTrue(c.result) == 0 }

func blockFor(timeout float64) *C.PyObject { return build(true, timeout) }

// hasOnly reports whether the call has no arguments but these, which is left to the original to say.
func (c *invocation) hasOnly(keywords ...string) bool {
	given := 0
	for i, keyword := range keywords {
		if c.arg(i, keyword) != nil {
			given++
		}
	}
	return given == c.argCount()
}

func acquireLock(c *invocation) bool {
	seconds, ok := c.timeout(1, "timeout", lockTimeout)
	return ok && c.hasOnly("blocking", "timeout") && c.truth(0, "blocking", true) && c.inSlices(seconds, blockFor, c.isFalse)
}

func joinThread(c *invocation) bool {
	seconds, ok := c.timeout(0, "", lockTimeout)
	return ok && c.hasOnly("") && c.inSlices(seconds, func(timeout float64) *C.PyObject { return build(timeout) }, func() bool {
		if c.result == nil {
			return false
		}
		isDone := attribute(c.self, "is_done")
		defer decref(isDone)
		done, ok := take[bool](call(isDone, build()))
		return ok && !done
	})
}

func getItem(c *invocation) bool {
	seconds, ok := c.timeout(1, "timeout", plainTimeout)
	return ok && c.hasOnly("block", "timeout") && c.truth(0, "block", true) &&
		c.inSlices(seconds, blockFor, func() bool {
			raised := C.py_PyErr_GetRaisedException()
			defer C.py_PyErr_SetRaisedException(raised)
			return raised != nil && typeName(raised) == "_queue.Empty"
		})
}

func pollEvents(c *invocation) bool {
	seconds, ok := c.timeout(0, "timeout", epollTimeout)
	most, given := c.integer(1, "maxevents")
	if c.arg(1, "maxevents") == nil {
		most, given = -1, true
	}
	return ok && given && c.hasOnly("timeout", "maxevents") && c.inSlices(seconds, func(timeout float64) *C.PyObject { return build(timeout, most) }, c.isFalse)
}

func pollDescriptors(c *invocation) bool {
	seconds, ok := c.timeout(0, "", pollTimeout)
	return ok && c.hasOnly("") && c.inSlices(seconds, func(timeout float64) *C.PyObject { return build(timeout * pollTimeout.perSecond) }, c.isFalse)
}

func selectLists(c *invocation) bool {
	seconds, ok := c.timeout(3, "", plainTimeout)
	if !ok || c.count < 3 || c.count > 4 {
		return false
	}
	for i := range 3 { // an iterator could be read only once
		if C.py_PyObject_Size(c.arg(i, "")) < 0 {
			C.py_PyErr_Clear()
			return false
		}
	}
	return c.inSlices(seconds, func(timeout float64) *C.PyObject {
		args := build(nil, nil, nil, timeout)
		for i := 0; i < 3 && args != nil; i++ {
			C.py_PyTuple_SetItem(args, C.Py_ssize_t(i), C.py_Py_NewRef(c.arg(i, "")))
		}
		return args
	}, func() bool {
		ready := c.result == nil
		for i := C.Py_ssize_t(0); i < 3 && !ready; i++ {
			ready = C.py_PyObject_IsTrue(C.py_PyTuple_GetItem(c.result, i)) == 1
		}
		return !ready
	})
}
