package pymem

import "encoding/binary"

// fact is a word of memory that a list was made from. The list stands while its facts do.
// Each costs a cache miss at every look, so an idle interpreter has just two.
type fact struct{ address, value uint64 }

// roster is what a Sampler remembers of one interpreter.
type roster struct {
	interpreter
	facts []fact
	stale bool
	// inPython are the threads that had a stack. Each of the others has a fact that says it has none.
	inPython []*tracked
	// codes stand until the interpreter frees a code object, which changes its generation.
	codes      map[uint64]code
	generation uint64
}

func (r *reader) fact(address uint64) fact { return fact{address, r.word(address)} }

// refresh checks every fact at once, and reads again only the lists that have changed.
func (s *Sampler) refresh() {
	s.spans = s.spans[:0]
	ask := func(facts []fact) {
		for _, f := range facts {
			s.spans = append(s.spans, span{f.address, wordSize})
		}
	}
	ask(s.facts)
	for _, in := range s.rosters {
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
	for _, in := range s.rosters {
		in.stale = !stand(in.facts) || in.stale
	}
	if !listed {
		s.listInterpreters()
	}
	for _, in := range s.rosters {
		if in.stale {
			s.listThreads(in)
		}
	}
}

func (s *Sampler) listInterpreters() {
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
			in = &roster{interpreter: found, stale: true, codes: map[uint64]code{}}
		}
		s.rosters = append(s.rosters, in)
	}
	for _, in := range before {
		s.flush(in.inPython...)
	}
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
