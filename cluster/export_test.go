package cluster

// LeaveRoomFor makes the node act as if it held all the arguments that it can, but for so many bytes.
func (n *Node) LeaveRoomFor(bytes int64) { n.held.Add(maxHeld - bytes) }

// Held counts the bytes of the requests that the node has in hand.
func (n *Node) Held() int { return int(n.held.Load()) }

const MaxOutstanding, MaxBacklog = maxOutstanding, maxBacklog

// Outstanding counts the calls and streams that the pool's first node has been sent.
func (p *Pool) Outstanding() int {
	b := p.route.balancer
	b.client.mu.Lock()
	defer b.client.mu.Unlock()
	return len(b.shares[0].peer.outstanding)
}
