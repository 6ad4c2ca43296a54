package main

import (
	"strings"

	"github.com/pyhost/pyhost"
)

// children counts only this process's CPU time, as does the baseline.
func (b *bench) children() {
	const one, many, start = "Call into a child, 1 caller", "Call into a child, 64 on 2", "New child and Close"
	if !b.only.MatchString(strings.Join([]string{one, many, start}, "\n")) {
		return
	}
	cfg := pyhost.InterpreterConfig{Placement: pyhost.Process, Setup: addSource}
	in, pool := must(b.rt.NewInterpreter(b.ctx, cfg)), must(b.rt.NewPool(b.ctx, pyhost.PoolConfig{Size: 2, Interpreter: cfg}))
	defer func() { check(in.Close(b.ctx)); check(pool.Close(b.ctx)) }()
	b.compare(one, 2, b.closedLoop(1, func(int) adder { return b.adderOn(in) }), b.stdlib(in, "process_pool"))
	b.compare(many, 2, b.closedLoop(64, func(int) adder { return b.adderOn(pool) }), b.stdlib(in, "busy_process_pool"))
	b.report(start, b.inBatches(1, func() { check(must(b.rt.NewInterpreter(b.ctx, cfg)).Close(b.ctx)) }))
}
