// Package cluster spreads pools over machines. A [Node] serves pools by name, and a
// [Client] reaches all the nodes that serve a name as one [pyhost.Target]. They find
// each other through etcd or a list of addresses, and always use mutual TLS.
//
// The manual is docs/reference/cluster.md.
package cluster

import (
	"errors"

	"github.com/pyhost/pyhost/cluster/internal/link"
	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/poolactor"
)

// Prepare starts Proto.Actor's remoting, which the first [Serve] or [Connect] does
// otherwise. That puts gRPC's global logger back to its default, without a lock. So a
// program that uses gRPC itself calls Prepare first, and grpclog.SetLoggerV2 after it.
// Any goroutine may call it, and later calls do nothing.
func Prepare() error { return link.Prepare() }

// MaxSize is how many bytes a call may take when encoded, and its result too. More is
// a [pyhost.ErrConversion].
const MaxSize = link.MaxFrame

// Errors to test for with [errors.Is], from any goroutine.
var (
	// ErrNodeLost means that a call's node died, went silent or was cut off.
	ErrNodeLost = errors.New("pyhost: lost the node")
	// ErrStateLost means that a pinned key's interpreter no longer serves. See [Key.Pin].
	ErrStateLost = poolactor.ErrStateLost
	// ErrNotExposed means that the node does not let clients run what was asked for.
	ErrNotExposed = wire.ErrNotExposed
	// ErrVersion means that a client and a node are from releases that cannot work together.
	ErrVersion = wire.ErrVersion
)
