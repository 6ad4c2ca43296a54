package pymem

import (
	"encoding/binary"
	"slices"
	"time"
)

// Interpreters in which no Python has run for dozeAfter looks take turns, dozersPerLook
// at a time. Touching them is what a look costs, since they are in no cache.
const dozeAfter, dozersPerLook = 100, 16

// fact is a word of memory that a list was made from. The list stands while its facts do.
// Each costs a cache miss, so an idle interpreter has just two.
type fact struct{ address, value uint64 }

// roster is what a Sampler remembers of one interpreter.
type roster struct {
	interpreter
	facts []fact
	stale bool
	// awake counts down the looks until it dozes, and unseen is the time since its last turn.
	awake  int
	unseen time.Duration
	// inPython are the threads that had a stack. Each of the others has a fact that says it has none.
	inPython []*tracked
	// codes stand until the interpreter frees a code object, which changes its generation.
	codes      map[uint64]code
	generation uint64
}

func (r *reader) fact(address uint64) fact { return fact{address, r.word(address)} }

// choose picks the interpreters for this look.
func (s *Sampler) choose(elapsed time.Duration) {
	s.looks++
	s.chosen = s.chosen[:0]
	turns := len(s.rosters)/dozersPerLook + 1
	for i, in := range s.rosters {
		in.unseen += elapsed
		if in.awake = max(in.awake-1, 0); in.awake > 0 || in.stale || (i+s.looks)%turns == 0 {
			s.chosen = append(s.chosen, in)
		}
	}
}

// refresh checks their facts all at once, and reads again only the lists that have changed.
func (s *Sampler) refresh(elapsed time.Duration) {
	s.spans = s.spans[:0]
	ask := func(facts []fact) {
		for _, f := range facts {
			s.spans = append(s.spans, span{f.address, wordSize})
		}
	}
	ask(s.facts)
	for _, in := range s.chosen {
		ask(in.facts)
	}
	s.words = append(s.words[:0], make([]byte, len(s.spans)*wordSize)...)
	words, readable := s.words, s.self.gather(s.spans, s.words)
	stand := func(facts []fact) bool {
		same := readable && len(facts) > 0
		for _, f := range facts {
			same, words = same && binary.NativeEndian.Uint64(words) == f.value, words[wordSize:]
		}
		return same
	}
	listed := stand(s.facts)
	for _, in := range s.chosen {
		in.stale = !stand(in.facts) || in.stale
	}
	if !listed {
		s.listInterpreters(elapsed)
	}
	for _, in := range s.chosen {
		if in.stale {
			s.listThreads(in)
		}
	}
}

func (s *Sampler) listInterpreters(elapsed time.Duration) {
	var list []interpreter
	if !s.retry(func() {
		list = s.interpreters()
		s.facts = append(s.facts[:0], s.fact(s.Address+s.at["runtime_state.interpreters_head"]))
		if len(list) > 0 { // a new one comes first, and the end of one shows in its threads
			s.facts = append(s.facts, s.fact(list[0].address+s.at["interpreter_state.id"]))
		}
	}) {
		s.facts = nil
		return
	}
	before := map[interpreter]*roster{}
	for _, in := range s.rosters {
		before[in.interpreter] = in
	}
	s.rosters = nil
	for _, found := range list {
		in := before[found]
		if delete(before, found); in == nil {
			in = &roster{interpreter: found, stale: true, unseen: elapsed, codes: map[uint64]code{}}
			s.chosen = append(s.chosen, in)
		}
		s.rosters = append(s.rosters, in)
	}
	for _, in := range before {
		s.flush(in.inPython...)
	}
	s.chosen = slices.DeleteFunc(s.chosen, func(in *roster) bool { return before[in.interpreter] == in })
}

func (s *Sampler) listThreads(in *roster) {
	var found []identity
	in.stale = !s.retry(func() {
		found, in.facts = nil, append(in.facts[:0], s.fact(in.address+s.at["interpreter_state.threads_head"]))
		threads := s.threads(in.interpreter)
		s.require(len(threads) > 0)
		for i, t := range threads {
			if i < len(threads)-1 { // nothing is ever added after the last
				in.facts = append(in.facts, s.fact(t.address+s.at["thread_state.next"]))
			}
			if top := s.fact(t.address + s.at["thread_state.current_frame"]); top.value == 0 {
				in.facts = append(in.facts, top)
			} else {
				in.facts = append(in.facts, s.fact(t.address+s.at["thread_state.native_thread_id"]))
				found = append(found, identity{t.address, t.OSThread})
			}
		}
	})
	if in.stale { // it is starting or ending
		in.facts, s.facts = nil, nil
	}
	before := map[identity]*tracked{}
	for _, t := range in.inPython {
		before[t.identity] = t
	}
	in.inPython = nil
	for _, id := range found {
		t := before[id]
		if delete(before, id); t == nil {
			t = &tracked{identity: id}
			t.held.Interpreter, t.held.Thread = in.id, id.osThread
		}
		in.inPython = append(in.inPython, t)
	}
	for _, t := range before {
		s.flush(t)
	}
}
