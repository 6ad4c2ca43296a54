package bridge

import (
	"context"
	"time"

	"github.com/pyhost/pyhost/actors"
	"github.com/pyhost/pyhost/engine"
)

// Insides returns the Runtime of a *pyhost.Runtime. Package pyhost sets it when it is initialized.
var Insides func(rt any) Runtime

// Runtime is what packages pyprof and pydebug need beyond a snapshot.
type Runtime interface {
	Sample(ctx context.Context, period time.Duration, emit func(engine.Sample)) (wait func() error, err error)
	Tree(ctx context.Context) ([]actors.Node, error)
}
