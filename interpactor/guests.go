package interpactor

import (
	"runtime"
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// guests is the state of the gilstate protocol. Its methods run inside the actor.
type guests struct {
	all    map[*threadactor.Guest]struct{}
	idle   map[uint64]*[]*threadactor.Guest // by OS thread
	idlers int
	// evicted are for their claimants to retire, who may be aborted first.
	evicted []*threadactor.Guest
}

// maxIdle is above the number of OS threads that Go runs goroutines on.
func maxIdle() int { return max(32, 2*runtime.GOMAXPROCS(0)) }

func (gs *guests) claim(ctx actor.Context, home *threadactor.Home, osThread uint64) messages.Claimed {
	if g := gs.takeIdle(osThread); g != nil {
		return messages.Claimed{Guest: g}
	}
	g := threadactor.SpawnGuest(ctx, home, osThread)
	gs.all[g] = struct{}{}
	claimed := messages.Claimed{Guest: g}
	if gs.idlers >= maxIdle() { // their OS threads may be long gone
		for other := range gs.idle {
			evicted := gs.takeIdle(other)
			if len(*gs.idle[other]) == 0 {
				delete(gs.idle, other)
			}
			if evicted != nil {
				delete(gs.all, evicted)
				gs.evicted = append(slices.DeleteFunc(gs.evicted, (*threadactor.Guest).Retired), evicted)
				claimed.Evicted = evicted
				break
			}
		}
	}
	return claimed
}

func (gs *guests) takeIdle(osThread uint64) *threadactor.Guest {
	idle := gs.idle[osThread]
	if idle == nil || len(*idle) == 0 {
		return nil
	}
	g := (*idle)[len(*idle)-1]
	*idle = (*idle)[:len(*idle)-1]
	gs.idlers--
	return g
}

func (gs *guests) unclaim(g *threadactor.Guest) {
	if idle := gs.idle[g.OSThread]; idle != nil {
		*idle = append(*idle, g)
	} else {
		gs.idle[g.OSThread] = &[]*threadactor.Guest{g}
	}
	gs.idlers++
}

// takeAll is for when nobody can claim any more.
func (gs *guests) takeAll() []messages.Thread {
	all := make([]messages.Thread, 0, len(gs.all))
	for g := range gs.all {
		all = append(all, g)
	}
	for _, g := range slices.DeleteFunc(gs.evicted, (*threadactor.Guest).Retired) {
		all = append(all, g)
	}
	gs.evicted = nil
	clear(gs.all)
	clear(gs.idle)
	return all
}
