package codec

import (
	"encoding/binary"
	"maps"
	"reflect"
	"slices"
)

// A shape tells Python's side where a Go type wants handles instead of copies.
// It is little-endian 32-bit numbers and text, and starts with the root's place.
// A place is shapeCopy, shapeHandle or the offset of a node:
//
//	the place for a dict's keys; the place for items that no entry matches; a count;
//	that many entries of a place, a length and a name
//
// An entry matches the item with its name or, if items have none, its position.
const (
	shapeCopy   = 0
	shapeHandle = 1
)

type shapeEntry struct {
	name string
	plan *plan
}

type shaper struct {
	buf    []byte
	places map[*plan]uint32
}

func shapeOf(p *plan) []byte {
	return newShape(func(s *shaper) uint32 { return s.place(p) }, p)
}

// Shape returns the shape of a t, or nil if it cannot hold a handle.
func Shape(t reflect.Type) []byte { return planOf(t).shape() }

// ArgsShape returns the shape of arguments for these parameters, or nil if none
// can hold a handle. names may be short or nil; rest, if not nil, is the type of
// any further arguments.
func ArgsShape(params []reflect.Type, names []string, rest reflect.Type) []byte {
	all := make([]*plan, len(params)+1)
	entries := make([]shapeEntry, len(params))
	for i, t := range params {
		all[i] = planOf(t)
		if entries[i].plan = all[i]; i < len(names) {
			entries[i].name = names[i]
		}
	}
	if rest != nil {
		all[len(params)] = planOf(rest)
	}
	return newShape(func(s *shaper) uint32 { return s.node(nil, all[len(params)], entries) }, all...)
}

func newShape(root func(*shaper) uint32, roots ...*plan) []byte {
	if !slices.ContainsFunc(roots, (*plan).holdsHandles) {
		return nil
	}
	s := &shaper{buf: make([]byte, 4), places: map[*plan]uint32{}}
	s.set(0, root(s))
	return s.buf
}

// walk calls visit for p and, while that returns true, for the plans inside it.
func (p *plan) walk(seen map[*plan]bool, visit func(*plan) bool) {
	if p == nil || seen[p] {
		return
	}
	if seen[p] = true; visit(p) {
		p.key.walk(seen, visit)
		p.elem.walk(seen, visit)
		for _, f := range p.fields {
			f.plan.walk(seen, visit)
		}
	}
}

func (p *plan) adopts() bool { return p.extension != nil && p.extension.Adopt != nil }

func (p *plan) holdsHandles() (found bool) {
	p.walk(map[*plan]bool{}, func(p *plan) bool {
		found = found || p.adopts()
		return !p.customIn
	})
	return found
}

func (s *shaper) set(at int, n uint32) { binary.LittleEndian.PutUint32(s.buf[at:], n) }

func (s *shaper) place(p *plan) uint32 {
	switch {
	case !p.holdsHandles():
		return shapeCopy
	case p.adopts():
		return shapeHandle
	case p.form == formPointer:
		return s.place(p.elem)
	case s.places[p] != 0:
		return s.places[p]
	}
	s.places[p] = uint32(len(s.buf))
	var entries []shapeEntry
	for _, f := range p.fields {
		entries = append(entries, shapeEntry{f.name, f.plan})
	}
	for _, name := range slices.Sorted(maps.Keys(p.byName)) {
		if f := p.fields[p.byName[name]]; f.name != name {
			entries = append(entries, shapeEntry{name, f.plan})
		}
	}
	return s.node(p.key, p.elem, entries)
}

func (s *shaper) node(key, rest *plan, entries []shapeEntry) uint32 {
	start := len(s.buf)
	slots, children := []int{start, start + 4}, []*plan{key, rest}
	s.buf = binary.LittleEndian.AppendUint32(append(s.buf, make([]byte, 8)...), uint32(len(entries)))
	for _, entry := range entries {
		slots, children = append(slots, len(s.buf)), append(children, entry.plan)
		s.buf = binary.LittleEndian.AppendUint32(append(s.buf, 0, 0, 0, 0), uint32(len(entry.name)))
		s.buf = append(s.buf, entry.name...)
	}
	for i, child := range children {
		s.set(slots[i], s.place(child))
	}
	return uint32(start)
}
