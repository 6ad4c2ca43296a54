package worker

import (
	"context"
	"time"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/wire"
)

// batch is how long samples stay in the child, and so what a crash loses of a profile.
const batch = 250 * time.Millisecond

// sample answers with a batch of samples, early if ctx or the runtime ends.
func (w *worker) sample(ctx context.Context, f *wire.Frame) {
	w.sampling.RLock()
	defer w.sampling.RUnlock()
	period := time.Duration(f.Ref)
	ctx, cancel := context.WithTimeout(ctx, max(batch, period))
	defer cancel()
	var samples []engine.Sample // with no children here, only one goroutine emits
	wait, err := w.rt.Sample(ctx, period, func(s engine.Sample) { samples = append(samples, s) })
	if err == nil {
		err = wait()
	}
	w.link.Send(wire.Answer(f.ID, wire.Pack(samples), err))
}
