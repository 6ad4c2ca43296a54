package alarm

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestSleepLastsUntilItsTimeOrItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	sleep := New(ctx)
	for _, d := range []time.Duration{time.Millisecond, -time.Second, 0, 3 * time.Millisecond, 3 * time.Millisecond} {
		start := time.Now()
		sleep(d)
		assert.GreaterOrEqual(t, time.Since(start), d)
	}
	time.AfterFunc(time.Millisecond, cancel)
	sleep(time.Hour)
	assert.Error(t, ctx.Err())
}
