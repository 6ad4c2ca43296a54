package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync/atomic"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/bench/baseline"
)

type record = baseline.Record

func records(n int) []baseline.Record {
	random := rand.New(rand.NewPCG(1, 1))
	rows := make([]baseline.Record, n)
	for i := range rows {
		rows[i] = baseline.Record{ID: 1000 + i, Name: fmt.Sprint("user-", i), Score: float64(random.IntN(10000)) / 100, Active: i%3 == 0}
	}
	return rows
}

func (b *bench) values() {
	p := b.newPair(addSource + baseline.ValuesSource)
	defer p.close()
	random := rand.New(rand.NewPCG(1, 1))
	floats := make([]float64, 1_000_000)
	for i := range floats {
		floats[i] = random.Float64()
	}
	text := func(line string) string { return strings.Repeat(line, 16<<20/len(line)) }
	type v = *baseline.Values
	eachWay(p, "10,000 records", 2, records(10_000), v.SendRecords, v.ReceiveRecords)
	eachWay(p, "100,000 records", 0, records(100_000), v.SendRecords, v.ReceiveRecords)
	eachWay(p, "a million floats", 2, floats, v.SendFloats, v.ReceiveFloats)
	eachWay(p, "16 MiB of ASCII text", 2, text("The quick brown fox jumps over.\n"), v.SendText, v.ReceiveText)
	eachWay(p, "16 MiB of other text", 2, text("Zwölf Boxkämpfer — 十二人\n"), v.SendText, v.ReceiveText)
}

// eachWay times all contestants on threads that are already attached. Python
// keeps what it is sent, so each also pays for freeing the value before.
func eachWay[T any](p *pair, what string, target float64, value T, send func(*baseline.Values, T) int, receive func(*baseline.Values) T) {
	// Each starts with a round trip, which is checked and not timed.
	run := func(send func(), receive func() T, sending bool) cost {
		if send(); !reflect.DeepEqual(receive(), value) {
			log.Fatalf("%s came back changed", what)
		}
		return p.timedHere(func(stop *atomic.Bool) (n int) {
			for ; n == 0 || !stop.Load(); n++ {
				if sending {
					send()
				} else {
					receive()
				}
			}
			return n
		})
	}
	for _, direction := range []string{"to", "from"} {
		sending := direction == "to"
		attached := func(name string, body func(v *baseline.Values) cost) contestant {
			return contestant{name, func() (c cost) {
				p.theirs[0].Attached(func() {
					v := baseline.NewValues()
					defer v.Close()
					c = body(v)
				})
				return c
			}}
		}
		p.compare(fmt.Sprintf("Values: %s %s Python", what, direction), target, func() cost {
			th := must(p.ours[0].Ensure(p.ctx))
			defer func() { check(th.Release()) }()
			return run(func() { must(pyhost.Call[int](p.ctx, th, "keep", value)) }, func() T { return must(pyhost.Call[T](p.ctx, th, "give")) }, sending)
		}, attached("bindings", func(v *baseline.Values) cost {
			return run(func() { send(v, value) }, func() T { return receive(v) }, sending)
		}), attached("json", func(v *baseline.Values) cost {
			return run(func() { v.SendJSON(value) }, func() (out T) { v.ReceiveJSON(&out); return out }, sending)
		}))
	}
}
