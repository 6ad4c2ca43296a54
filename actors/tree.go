package actors

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/asynkron/protoactor-go/actor"
)

// Named is an actor that the name of its type does not describe. Any goroutine may use it.
type Named interface{ ActorName() string }

// nameOf is the prefix of a's id, so the library's registry is all the record that Tree needs.
func nameOf(a actor.Actor) string {
	if named, ok := a.(Named); ok {
		return named.ActorName()
	}
	t := reflect.TypeOf(a)
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return strings.ToLower(strings.TrimSuffix(t.Name(), "Actor"))
}

// Node is an actor with its descendants. It is a plain value.
type Node struct {
	ID, Name string
	Children []Node
}

// Tree returns the top-level actors. It sends no message, so it waits for none of them.
func (s *System) Tree() []Node {
	children := map[string][]string{}
	for _, id := range s.ids() {
		parent := id[:max(strings.LastIndexByte(id, '/'), 0)]
		children[parent] = append(children[parent], id)
	}
	var below func(parent string) []Node
	below = func(parent string) (nodes []Node) {
		for _, id := range children[parent] {
			name, _, _ := strings.Cut(id[strings.LastIndexByte(id, '/')+1:], "$")
			nodes = append(nodes, Node{ID: id, Name: name, Children: below(id)})
		}
		slices.SortFunc(nodes, func(a, b Node) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID))
		})
		return nodes
	}
	return below("")
}

// Live counts the actors in the library's registry.
func (s *System) Live() int { return len(s.ids()) }

func (s *System) ids() (ids []string) {
	for _, bucket := range s.inner.ProcessRegistry.LocalPIDs.LocalPIDs {
		bucket.IterCb(func(id string, process any) {
			if _, ok := process.(*actor.ActorProcess); ok {
				ids = append(ids, id)
			}
		})
	}
	return ids
}
