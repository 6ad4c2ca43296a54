package main

import (
	"sync/atomic"

	"github.com/pyhost/pyhost"
)

const auditSource = addSource + `
import copy, importlib, sys
def imports():
    before = set(sys.modules)
    for name in "argparse", "email.message", "http.client", "logging", "unittest":
        importlib.import_module(name)
    for name in set(sys.modules) - before:
        if getattr(sys.modules[name], "__file__", "").endswith(".py"):
            del sys.modules[name]
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
def calls(): fib(20)
tree = [{"a": [1, 2], "b": {"c": "d"}} for _ in range(100)]
def audited(): copy.deepcopy(tree)
`

// unwantedEvents starts a runtime for each run, because hooks cannot be removed.
func (b *bench) unwantedEvents() {
	run := func(function string, hooked bool) func() cost {
		return func() cost {
			rt := must(pyhost.Start(b.ctx, pyhost.Config{}))
			defer func() { check(rt.Close(b.ctx)) }()
			if hooked {
				check(rt.AddAuditHook(b.ctx, func(pyhost.AuditEvent) error { return nil }, "os.system", "socket.connect", "subprocess.Popen"))
			}
			in := must(rt.NewInterpreter(b.ctx, pyhost.InterpreterConfig{Setup: auditSource + function + "()"}))
			return b.timed(1, func(_ int, stop *atomic.Bool) (n int) {
				for ; n == 0 || !stop.Load(); n++ {
					must(pyhost.Call[any](b.ctx, in, function))
				}
				return n
			})
		}
	}
	for _, row := range []struct {
		work, function string
		target         float64
	}{{"imports", "imports", 0.97}, {"calls", "calls", 0.97}, {"deepcopy, which audits each object", "audited", 0}} {
		b.compare("Unwanted audit events, "+row.work, row.target, run(row.function, true), contestant{"no hook", run(row.function, false)})
	}
}
