package cpython

// #include "glue.h"
import "C"

import (
	"fmt"
	"slices"
	"unsafe"
)

// descriptorRules keep Python from closing the descriptors that the host cannot do without.
var descriptorRules = []rule{
	{owner: "posix", names: "close", shared: true, before: func(c *invocation) bool {
		fd, ok := c.integer(0, "fd")
		// Not an OSError, which a loop over all descriptors would pass over to close the host's sockets.
		return ok && (isStandard(fd) || slices.Contains(c.engine.pollers, fd)) &&
			c.refuse("RuntimeError", fmt.Sprintf("descriptor %d is the host's; %s", fd, ownProcess))
	}},
	{owner: "_io", names: "open", shared: true, before: openWithoutClosing},
}

func isStandard(fd int) bool { return fd >= 0 && fd <= 2 }

// findPollers returns the descriptors on which Go's runtime waits, where the system tells.
func findPollers() (pollers []int) {
	const early = 64 // the runtime opens them with a program's first file
	for fd := range early {
		if isPoller(fd) {
			pollers = append(pollers, fd)
		}
	}
	return pollers
}

// openWithoutClosing adds closefd=False to open(1, "wb") and the like.
func openWithoutClosing(c *invocation) bool {
	const closefdAt = 6
	if c.count == 0 || C.py_Py_TYPE(c.arg(0, "")) != C.pyhost_api.PyLong_Type {
		return false
	}
	if fd, ok := c.integer(0, ""); !ok || !isStandard(fd) {
		return false
	}
	args, no := slices.Clone(unsafe.Slice(c.args, c.argCount())), C.py_PyBool_FromLong(0) // False is immortal
	var names []any
	if c.keywords != nil {
		names, _ = loosely(c.keywords).([]any)
	}
	if i := slices.Index(names, "closefd"); i >= 0 {
		args[int(c.count)+i] = no
	} else if c.count > closefdAt {
		args[closefdAt] = no
	} else {
		args, names = append(args, no), append(names, "closefd")
	}
	original, keywords := C.pyhost_original((*C.pyhost_invocation)(c.rawInvocation)), build(names...)
	defer decref(original, keywords)
	if original == nil || keywords == nil {
		return c.answer(nil)
	}
	return c.answer(C.py_PyObject_Vectorcall(original, &args[0], C.size_t(c.count), keywords))
}
