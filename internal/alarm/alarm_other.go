//go:build !linux

package alarm

import (
	"context"
	"time"
)

// New returns a sleep that ends early with ctx, for one goroutine that wakes often.
func New(ctx context.Context) (sleep func(time.Duration)) { return withGoTimer(ctx) }
