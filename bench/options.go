package main

import (
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/pyhost/pyhost"
)

const optionSource = addSource + `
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

// workload is timed in an interpreter that has optionSource.
type workload struct {
	name   string
	target float64
	run    func(in *pyhost.Interpreter) cost
}

// options times what is chosen for a whole runtime, so each run starts its own.
func (b *bench) options() {
	const allowed = 0.97
	running := func(function string) func(*pyhost.Interpreter) cost {
		return func(in *pyhost.Interpreter) cost {
			return b.inBatches(1, func() { must(pyhost.Call[any](b.ctx, in, function)) })()
		}
	}
	imports, calls := workload{"imports", allowed, running("imports")}, workload{"calls in Python", allowed, running("calls")}
	fromGo := workload{"Call", allowed, func(in *pyhost.Interpreter) cost {
		return b.closedLoop(1, func(int) adder { return b.adderOn(in) })()
	}}
	attached := workload{"Call on an attached thread", allowed, b.attachedLoop}

	b.option("Unwanted audit events", func() *pyhost.Runtime {
		rt := must(pyhost.Start(b.ctx, pyhost.Config{}))
		check(rt.AddAuditHook(b.ctx, func(pyhost.AuditEvent) error { return nil }, "os.system", "socket.connect", "subprocess.Popen"))
		return rt
	}, imports, calls, workload{"deepcopy, which audits each object", 0, running("audited")})
	b.option("Metrics on", func() *pyhost.Runtime {
		provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader()))
		return must(pyhost.Start(b.ctx, pyhost.Config{MeterProvider: provider}))
	}, imports, calls, fromGo, attached)
	fromGo.target = 0
	b.option("Every call traced", func() *pyhost.Runtime {
		provider := sdktrace.NewTracerProvider(sdktrace.WithSyncer(tracetest.NewNoopExporter()))
		return must(pyhost.Start(b.ctx, pyhost.Config{TracerProvider: provider}))
	}, fromGo)
}

func (b *bench) option(name string, start func() *pyhost.Runtime, workloads ...workload) {
	for _, w := range workloads {
		on := func(start func() *pyhost.Runtime) func() cost {
			return func() cost {
				rt := start()
				defer func() { check(rt.Close(b.ctx)) }()
				return w.run(must(rt.NewInterpreter(b.ctx, pyhost.InterpreterConfig{Setup: optionSource + "imports()"})))
			}
		}
		b.compare(name+", "+w.name, w.target, on(start), contestant{"off", on(func() *pyhost.Runtime { return must(pyhost.Start(b.ctx, pyhost.Config{})) })})
	}
}
