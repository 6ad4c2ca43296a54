package main

import (
	"log"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/pyhost/pyhost"
)

const arraySource = `
import numpy

def last(array): return array[-1]

def kept(mark):
    held[-1] = mark
    return held
`

// arrays compares a large array's crossing with copying it into new memory. It
// loads numpy into the main interpreter, which a process can do only once.
func (b *bench) arrays() {
	const items = 64 << 20 / 8
	var data []float64
	repeat := func(step func(mark float64) float64) func() cost {
		return func() cost {
			return b.timedHere(func(stop *atomic.Bool) (n int) {
				for ; n == 0 || !stop.Load(); n++ {
					if got := step(float64(n)); got != float64(n) {
						log.Fatalf("the array ends with %v, want %d", got, n)
					}
				}
				return n
			})
		}
	}
	clone := contestant{"slices.Clone", repeat(func(mark float64) float64 {
		data[items-1] = mark
		return slices.Clone(data)[items-1]
	})}
	for _, place := range []struct {
		name      string
		placement pyhost.Placement
	}{{"a child process", pyhost.Process}, {"Main", pyhost.Main}} {
		to, from := "Arrays: 64 MiB to "+place.name, "Arrays: 64 MiB from "+place.name
		if !b.only.MatchString(to) && !b.only.MatchString(from) {
			continue
		}
		data = slices.Repeat([]float64{1}, items)
		in := must(b.rt.NewInterpreter(b.ctx, pyhost.InterpreterConfig{Placement: place.placement}))
		must(pyhost.Call[any](b.ctx, in, "sys:path.append", filepath.Join(must(os.UserCacheDir()), "pyhost", "packages", "pandas")))
		check(in.Exec(b.ctx, arraySource))
		must(pyhost.Call[any](b.ctx, in, "__main__:__dict__.update", pyhost.Kw("held", pyhost.Array[float64]{Data: data})))
		b.compare(to, 0, repeat(func(mark float64) float64 {
			data[items-1] = mark
			return must(pyhost.Call[float64](b.ctx, in, "last", pyhost.Array[float64]{Data: data}))
		}), clone)
		b.compare(from, 0, repeat(func(mark float64) float64 {
			return must(pyhost.Call[pyhost.Array[float64]](b.ctx, in, "kept", mark)).Data[items-1]
		}), clone)
		check(in.Exec(b.ctx, "del held"))
		check(in.Close(b.ctx))
	}
}
