package loadtest

import (
	"context"
	"fmt"
	"math"

	"github.com/pyhost/pyhost"
)

// sustained is the share of its rate that a run must reach.
const sustained = 0.97

// Curve is the result of a sweep. Any goroutine may read it.
type Curve struct {
	// Steps are the runs at fixed rates, in rising order.
	Steps []*Report `json:"steps"`
	// Saturation is the highest rate that was sustained, or 0.
	Saturation float64 `json:"saturation"`
}

// Sweep runs cfg at rising fixed rates, each for cfg.Duration, until one is not
// sustained. The rates are shares of scale, for which a closed loop's throughput
// is a good value. If ctx ends, it returns the steps so far. Any goroutine may call it.
func Sweep(ctx context.Context, rt *pyhost.Runtime, cfg Config, scale float64) (*Curve, error) {
	if cfg.Calls != 0 || cfg.Rate != 0 {
		return nil, fmt.Errorf("%w: a sweep chooses its own rates, and runs for a duration", ErrConfig)
	}
	curve := new(Curve)
	for share := 0.01; ctx.Err() == nil; share = min(3*share, max(share+0.15, 1.15*share)) {
		cfg.Rate = math.Ceil(share * max(scale, 1))
		report, err := Run(ctx, rt, cfg)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			return nil, err
		}
		curve.Steps = append(curve.Steps, report)
		if report.Stalled || report.Throughput < sustained*cfg.Rate {
			break
		}
		curve.Saturation = cfg.Rate
	}
	return curve, nil
}
