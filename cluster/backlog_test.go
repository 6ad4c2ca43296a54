package cluster

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/internal/wire"
)

func TestRequestsThatABacklogHeldGoOneByOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, large := newBacklog(), &wire.Frame{Data: make([]byte, maxBacklog)}
		taken := b.add(large)
		short, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := b.admit(short)
		require.ErrorIs(t, err, pyhost.ErrNotRun)
		require.ErrorIs(t, err, context.DeadlineExceeded)

		admitted := make(chan func(), 3)
		for range cap(admitted) {
			go func() {
				answered, err := b.admit(t.Context())
				assert.NoError(t, err)
				admitted <- answered
			}()
		}
		expect := func(n int) {
			t.Helper()
			synctest.Wait()
			require.Len(t, admitted, n)
		}
		expect(0)
		taken()
		expect(1)
		taken = b.add(large)
		(<-admitted)()
		expect(0)
		taken()
		expect(1)
		time.Sleep(quick)
		expect(2)
	})
}
