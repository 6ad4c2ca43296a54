// Package alarm wakes a goroutine many times a second, as cheaply as the system allows.
package alarm

import (
	"context"
	"time"
)

func withGoTimer(ctx context.Context) (sleep func(time.Duration)) {
	return func(d time.Duration) {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
}
