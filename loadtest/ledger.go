package loadtest

import (
	"slices"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// ledger is where one interpreter's calls sign in. Its memory grows only with
// the faults that it finds. It has a lock, so as not to trust the queue for that.
type ledger struct {
	mu      sync.Mutex
	latency *hdrhistogram.Histogram
	last    time.Duration

	executed, duplicated, reordered int64
}

// sequence is what has been seen of one producer's numbers.
type sequence struct {
	next int64
	// skipped is the half-open ranges below next that have not run.
	skipped [][2]int64
}

const maxLatency = time.Hour

func newHistogram() *hdrhistogram.Histogram { return hdrhistogram.New(1, int64(maxLatency), 3) }

func (l *ledger) record(s *sequence, number int64, due, now time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.executed++
	l.last = now
	_ = l.latency.RecordValue(int64(min(max(now-due, 1), maxLatency))) // in range, so it cannot fail
	if number >= s.next {
		if number > s.next {
			s.skipped = append(s.skipped, [2]int64{s.next, number})
		}
		s.next = number + 1
		return
	}
	i, late := slices.BinarySearchFunc(s.skipped, number, func(gap [2]int64, n int64) int {
		return int(max(gap[0]-n, 0) + min(gap[1]-1-n, 0))
	})
	if !late {
		l.duplicated++
		return
	}
	l.reordered++
	rest := [][2]int64{{s.skipped[i][0], number}, {number + 1, s.skipped[i][1]}}
	s.skipped = slices.Replace(s.skipped, i, i+1, slices.DeleteFunc(rest, func(gap [2]int64) bool { return gap[0] == gap[1] })...)
}

func (l *ledger) count() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.executed
}

func (l *ledger) addTo(r *Report) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r.Executed += l.executed
	r.Duplicated += l.duplicated
	r.Reordered += l.reordered
	r.Elapsed = max(r.Elapsed, l.last)
	r.Histogram.Merge(l.latency)
}
