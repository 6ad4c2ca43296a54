package link

import (
	"fmt"
	"time"
)

// beats is how many heartbeats a peer may miss.
const beats = 6

// watch returns when the link has ended, and ends it if the peer is silent. It has a beat
// for each value of ticks, which is when that was due.
func (l *Link) watch(ticks <-chan time.Time) {
	for missed := 0.0; missed < beats; {
		select {
		case <-l.Life.Done():
			return
		case due := <-ticks:
			// Beats are counted, and not time, so that a pause of this process blames nobody.
			// While they come late its reader is starved too, so those count for little.
			if time.Since(due) > l.Beat/4 {
				missed += 0.25
			} else {
				missed++
			}
		}
		if l.in.heard.Swap(false) || l.delivering.Load() {
			missed = 0
		}
		select {
		case <-l.turn:
			if l.queued.Load() == 0 {
				l.post(nil)
			}
			l.turn <- struct{}{}
		default: // a frame will do as well
		}
	}
	l.End(fmt.Errorf("it was silent for %v", (beats * l.Beat).Round(time.Millisecond)))
}
