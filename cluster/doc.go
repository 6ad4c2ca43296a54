// Package cluster spreads pools over machines. A [Node] serves pools by name, and a
// [Client] reaches all the nodes that serve a name as one [pyhost.Target]. They find
// each other through etcd or a list of addresses, and always use mutual TLS.
//
// The manual is docs/reference/cluster.md.
package cluster
