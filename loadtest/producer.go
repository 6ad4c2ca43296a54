package loadtest

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/pyhost/pyhost"
)

// producer numbers its calls, so that the ledger can tell what became of each.
type producer struct {
	*run
	index  int
	target *target
	seen   sequence // the ledger's
	// addNative is set if the producer uses CPython's queue.
	addNative func(token uint64) bool
	// nativeDue has more places than that queue, so none is reused too soon.
	nativeDue *[512]atomic.Int64

	_                 [64]byte // the calls write seen from another core
	accepted, refused atomic.Int64
	// inBatch is set while accepted may lag behind.
	inBatch atomic.Bool
}

// produce tries its share of the calls, unless ctx ends first.
func (p *producer) produce(ctx context.Context) error {
	cfg := p.cfg
	share := cfg.Calls / int64(cfg.Producers)
	if int64(p.index) < cfg.Calls%int64(cfg.Producers) {
		share++
	}
	batch := make([]pyhost.PendingCall, 0, cfg.Batch)
	for round, tried := 0, int64(0); cfg.Calls == 0 || tried < share; round++ {
		n := int64(cfg.Batch)
		if cfg.Calls > 0 {
			n = min(n, share-tried)
		}
		tried += n
		due := p.now()
		if cfg.Rate > 0 { // the producers take turns
			due = time.Duration(float64(round*cfg.Producers+p.index) * float64(cfg.Batch) / cfg.Rate * 1e9)
		}
		if cfg.Duration > 0 && max(due, p.now()) >= cfg.Duration {
			return nil
		}
		p.waitUntil(ctx, due)
		if err := p.add(ctx, batch, n, due); ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (p *producer) waitUntil(ctx context.Context, due time.Duration) {
	if p.cfg.Rate == 0 {
		return
	}
	// Timers are up to a millisecond late, which would count as latency. A
	// producer with a core to spare waits out the end actively.
	var early time.Duration
	if p.cfg.Producers < runtime.GOMAXPROCS(0) {
		early = 2 * time.Millisecond
	}
	sleep(ctx, due-early-p.now())
	for p.now() < due && ctx.Err() == nil {
		runtime.Gosched()
	}
}

func sleep(ctx context.Context, d time.Duration) {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
}

func (p *producer) add(ctx context.Context, batch []pyhost.PendingCall, n int64, due time.Duration) error {
	if p.addNative != nil {
		p.addToNative(ctx, n, due)
		return nil
	}
	first, queue := p.accepted.Load(), p.target.in.Pending()
	for number := first; number < first+n; number++ {
		call := func(th *pyhost.Thread) error {
			p.execute(number, due)
			if p.cfg.Payload != nil && !p.hurry.Load() {
				return p.cfg.Payload(th)
			}
			return nil
		}
		if p.cfg.wrap != nil {
			batch = append(batch, p.cfg.wrap(call)...)
		} else {
			batch = append(batch, call)
		}
	}
	var err error
	switch {
	case len(batch) != 1:
		p.inBatch.Store(true)
		defer p.inBatch.Store(false)
		var accepted int
		if accepted, err = queue.AddBatch(ctx, batch...); err != nil {
			p.accepted.Add(int64(accepted))
		}
	case p.cfg.NoWait:
		err = queue.TryAdd(batch[0])
	default:
		err = queue.Add(ctx, batch[0])
	}
	if err == nil {
		p.accepted.Add(n)
	} else if errors.Is(err, pyhost.ErrQueueFull) {
		p.refused.Add(1)
		return nil
	}
	return err
}

// A native token is the producer's index above the call's number.
const numberBits = 44

func (p *producer) addToNative(ctx context.Context, n int64, due time.Duration) {
	for range n {
		number := p.accepted.Load()
		p.nativeDue[number%int64(len(p.nativeDue))].Store(int64(due))
		for ctx.Err() == nil {
			if p.addNative(uint64(p.index)<<numberBits | uint64(number)) {
				p.accepted.Add(1)
				break
			}
			if p.refused.Add(1); p.cfg.NoWait {
				break
			}
			runtime.Gosched()
		}
	}
}

func (r *run) executeNative(token uint64) {
	p, number := r.producers[token>>numberBits], int64(token&(1<<numberBits-1))
	p.execute(number, time.Duration(p.nativeDue[number%int64(len(p.nativeDue))].Load()))
}

func (p *producer) execute(number int64, due time.Duration) {
	now := p.now()
	p.target.ledger.record(&p.seen, number, due, now)
	for end := now + p.cfg.Cost; now < end && !p.hurry.Load(); {
		now = p.now()
	}
}
