package tests

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
)

const stages = `
import asyncio, pyhost
def double(source, sink):
    for n in source: sink.send(2 * n)
    sink.close()
async def increment(source, sink):
    async for n in source: await sink.asend(n + 1)
    sink.close()
async def impatient(source):
    got = []
    while True:
        try: got.append(await asyncio.wait_for(source.arecv(), 0.00002))
        except TimeoutError: pass
        except pyhost.ChannelClosed: return got
`

func TestChannelsJoinInterpretersAndGo(t *testing.T) {
	const items = 500
	ctx, rt := start(t, pyhost.Config{})
	channels := []*pyhost.Channel[int]{pyhost.NewChannel[int](1), pyhost.NewChannel[int](3), pyhost.NewChannel[int](0)}
	var group errgroup.Group
	for i, stage := range []string{"double", "increment"} {
		in := open(t, rt, pyhost.InterpreterConfig{Setup: stages})
		group.Go(func() error { _, err := pyhost.Call[any](ctx, in, stage, channels[i], channels[i+1]); return err })
	}
	var want []int
	group.Go(func() error {
		defer channels[0].Close()
		for n := range items {
			want = append(want, 2*n+1)
			if err := channels[0].Send(ctx, n); err != nil {
				return err
			}
		}
		return nil
	})
	got, err := pyhost.Call[[]int](ctx, open(t, rt, pyhost.InterpreterConfig{Setup: stages}), "impatient", channels[2])
	require.NoError(t, err)
	require.NoError(t, group.Wait())
	assert.Equal(t, want, got)
}

func TestChannelEdges(t *testing.T) {
	ch := pyhost.NewChannel[user](1)
	ctx, in := hostWith(t, map[string]any{"ch": ch}, "from host import ch; assert isinstance(ch, pyhost.Channel)")
	for _, step := range [][2]string{
		{"ch.recv(timeout=0.01)", "TimeoutError"},
		{"ch.send(1)", "TypeError"},
		{"ch.send({'name': 'a'}); ch.send({}, timeout=-1)", "TimeoutError"},
		{"ch.close(); ch.close(); ch.send({})", "pyhost.ChannelClosed"},
		{"assert ch.recv() == {'name': 'a'}; ch.recv()", "pyhost.ChannelClosed"},
	} {
		assert.Equal(t, step[1], exception(t, in.Exec(ctx, step[0])).Type, step[0])
	}
	assert.ErrorIs(t, in.Exec(ctx, "ch.recv()"), pyhost.ErrChannelClosed)

	// A goroutine gives up its GIL while it waits.
	back := pyhost.NewChannel[int](1)
	if placement == pyhost.Process {
		return
	}
	th := ensure(t, in)
	defer release(t, th)
	sent := async(func() error {
		_, err := pyhost.Call[any](ctx, in, "builtins:exec", "ch.send(7)", map[string]any{"ch": back})
		return err
	})
	n, err := back.Recv(ctx)
	assert.Equal(t, []any{7, nil}, []any{n, err})
	require.NoError(t, th.AllowThreads(ctx, func() error { return <-sent }))
	_, err = back.Recv(briefly(t))
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestCloseRacingSendersLosesNothing(t *testing.T) {
	ctx := patiently(t)
	for round := range 300 {
		ch := pyhost.NewChannel[int64](round%3 + 1)
		var next atomic.Int64
		var sent, received [3][]int64
		var wg sync.WaitGroup
		for i := range sent {
			wg.Go(func() {
				for n := next.Add(1); ch.Send(ctx, n) == nil; n = next.Add(1) {
					if sent[i] = append(sent[i], n); n >= int64(round) {
						ch.Close()
					}
				}
			})
			wg.Go(func() { received[i], _ = collect(ch.All(ctx)) })
		}
		wg.Wait()
		require.ElementsMatch(t, slices.Concat(sent[:]...), slices.Concat(received[:]...))
	}
}

func TestOnlyAChannelItselfIsAChannel(t *testing.T) {
	type job struct {
		*pyhost.Channel[int] `py:"results"`
		Name                 string `py:"name"`
	}
	members := map[string]any{"job": &job{pyhost.NewChannel[int](1), "first"}}
	stubs, err := pyhost.Stubs(pyhost.Module{Name: "host", Members: members})
	require.NoError(t, err)
	assert.Contains(t, stubs["host.pyi"], `"results": pyhost.Channel[int]`)

	ctx, in := hostWith(t, members, "from host import job")
	require.NoError(t, in.Exec(ctx, "assert job['name'] == 'first' and isinstance(job['results'], pyhost.Channel)"))
	_, err = pyhost.Call[any](ctx, in, "builtins:id", new(pyhost.Channel[int]))
	assert.ErrorContains(t, err, "NewChannel")
}
