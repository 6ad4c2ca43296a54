//go:build etcd

package processtest

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/cluster"
)

// load is more callers than the nodes have threads, with a record of every answer.
type load struct {
	*site
	stop    func()
	started atomic.Int64

	mu      sync.Mutex
	answers map[int]error
	// served counts the successes by process, and failed has the failures that no test has taken.
	served map[int]int
	failed []error
}

func (s *site) startLoad(pool *cluster.Pool) *load {
	l := &load{site: s, answers: map[int]error{}, served: map[int]int{}}
	going, cancel := context.WithCancel(s.ctx)
	var callers sync.WaitGroup
	l.stop = func() { cancel(); callers.Wait() }
	s.Cleanup(l.stop)
	for caller := range 24 {
		callers.Go(func() {
			for going.Err() == nil {
				call, target := int(l.started.Add(1)), pyhost.Target(pool)
				if caller%6 == 0 {
					target = pool.Key(fmt.Sprint(call))
				}
				got, err := pyhost.Call[[2]int](s.ctx, target, "work", call)
				l.record(call, got, err)
			}
		})
	}
	return l
}

func (l *load) record(call int, got [2]int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.answers[call] = err; err != nil {
		l.failed = append(l.failed, err)
	} else if assert.Equal(l, call, got[0], "the answer is another call's") {
		l.served[got[1]]++
	}
}

// untilEachServes waits for more answers from each node.
func (l *load) untilEachServes(nodes ...*process) {
	l.Helper()
	l.mu.Lock()
	clear(l.served)
	l.mu.Unlock()
	for _, p := range nodes {
		l.until(p.address+" serves", func() bool {
			l.mu.Lock()
			defer l.mu.Unlock()
			return l.served[p.Process.Pid] >= 50
		})
	}
}

// takeFailures returns those since it was last called, once every call that has begun is answered.
func (l *load) takeFailures() (failed []error) {
	started := int(l.started.Load())
	l.until("the calls so far are answered", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		for call := range started {
			if _, answered := l.answers[call+1]; !answered {
				return false
			}
		}
		failed, l.failed = l.failed, nil
		return true
	})
	return failed
}

// requireLost checks that the only failures are of calls which that node had.
func (l *load) requireLost(node *process) (failed []error) {
	l.Helper()
	failed = l.takeFailures()
	for _, err := range failed {
		require.ErrorIs(l, err, pyhost.ErrMayHaveRun)
		require.ErrorIs(l, err, cluster.ErrNodeLost)
		require.ErrorContains(l, err, node.address)
	}
	return failed
}

// audit compares the answers with what the nodes wrote down.
func (l *load) audit() {
	l.stop()
	require.Empty(l, l.takeFailures())
	runs := map[int]int{}
	for _, line := range strings.Fields(string(must(os.ReadFile(l.ledger())))) {
		runs[must(strconv.Atoi(line))]++
	}
	require.Len(l, l.answers, int(l.started.Load()))
	lost := 0
	for call, err := range l.answers {
		if err == nil {
			require.Equal(l, 1, runs[call], "runs of the successful call %d", call)
		} else {
			lost++
			require.LessOrEqual(l, runs[call], 1, "runs of the failed call %d", call)
		}
	}
	l.Logf("%d calls, of which %d may have run", len(l.answers), lost)
}
