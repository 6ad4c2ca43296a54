package cpython

// #include "glue.h"
import "C"

import (
	"path/filepath"
	"sync"
)

// extensionRules follow the import of native modules.
var extensionRules = []rule{
	{owner: "_imp", names: "create_dynamic", before: refuseStale, after: noteExtension},
	{owner: "_imp", names: "exec_builtin exec_dynamic", after: func(c *invocation) {
		name := attributeText(c.arg(0, ""), "__name__")
		intercept(name, c.arg(0, ""))
		if name == "_ctypes" {
			keepCallbacksHome(c.arg(0, ""))
		}
		if c.name == "exec_dynamic" {
			c.engine.signals.afterImport(name)
		}
	}},
}

// stateful has the extensions that may keep Python objects in static variables,
// by path. Those objects die with the runtime that is the value.
var stateful sync.Map

func refuseStale(c *invocation) bool {
	spec := c.arg(0, "")
	if spec == nil {
		return false
	}
	loader, found := stateful.Load(attributeText(spec, "origin"))
	if !found || loader == c.engine.identity {
		return false
	}
	return c.refuse("ImportError", "module "+attributeText(spec, "name")+" was loaded by an earlier runtime of this process; "+ownProcess)
}

func noteExtension(c *invocation) {
	if c.count == 0 {
		return
	}
	path := attributeText(c.arg(0, ""), "origin")
	if filepath.Base(filepath.Dir(path)) == "lib-dynload" { // the standard library
		return
	}
	c.engine.signals.suspect()
	if c.result != nil && C.pyhost_is_isolated(c.result) == 0 {
		stateful.Store(path, c.engine.identity)
	}
}
