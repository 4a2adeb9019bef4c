package ir

// How many turns a loop makes. A loop that compares a counter with a bound has a formula. For any
// other, the few instructions that its test depends on are run on facts, turn by turn, which also
// settles loops whose start differs between lanes by less than a step.

import "slices"

// A trip says that a loop's lanes pass its test so many times, and then all take it.
type trip struct {
	test   Value
	turns  uint64
	unsure uint64 // the one turn, if below turns, at which some may take it early
}

// neverWraps reports whether the counter's last step stays in range.
func (r *rewriter) neverWraps(c *countedLoop) bool {
	t, bound, step, promises := r.src.Type(c.param), r.outerFact(c.bound), r.outerFact(c.step), r.src.Imm(c.next)
	if step.least < 1 {
		return false
	}
	if c.signed {
		_, wraps := signedSum(t, bound.most, step.most-1, 0)
		return wraps == 0 || promises&NoSignedWrap != 0
	}
	_, wraps := unsignedSum(t, bound.hi, step.hi-1, 0)
	return !wraps || promises&NoUnsignedWrap != 0
}

// tripByFormula handles a bound at a known distance from the start. If only the distance is known,
// the bound may have wrapped, and then the first test fails.
func (r *rewriter) tripByFormula(loop Value) (trip, bool) {
	c, ok := r.src.countedLoop(loop)
	if !ok || !r.neverWraps(&c) {
		return trip{}, false
	}
	k, t := r.k, r.src.Type(c.param)
	initial, bound := r.value(c.initial), r.value(c.bound)
	step, ok := r.constant(r.value(c.step))
	from, start := k.splitConstant(initial)
	to, end := k.splitConstant(bound)
	if k.Op(initial) == Const && k.Op(bound) == Const {
		from, to, start, end = 0, 0, k.Imm(initial), k.Imm(bound)
	}
	if !ok || from != to {
		return trip{}, false
	}
	distance := (end - start) & t.mask()
	first := trip{c.test, distance/step + min(distance%step, 1), 0}
	if from != 0 {
		return first, distance < t.signBit()
	}
	if c.signed && t.signed(start) >= t.signed(end) || !c.signed && start >= end {
		first.turns = 0
	}
	first.unsure = first.turns
	return first, true
}

// maxTestSize limits the instructions that a simulated test may depend on.
const maxTestSize = 256

type simulator struct {
	*rewriter
	loop  Value
	slice []Value // what the test depends on, in order
	index table[int32]
	facts []fact // for the slice
	nexts []fact
}

// trip finds a test that ends the loop within limit turns. Past the limit it returns limit+1 turns.
func (s *simulator) trip(loop Value, limit uint64) (trip, bool) {
	if found, ok := s.tripByFormula(loop); ok {
		return found, true
	}
	s.loop = loop
	src, tries := s.src, 0
	for v := src.after(loop); v < src.End(loop) && tries < 4; v = src.next(v) {
		if src.Op(v) == Exit && src.Region(v) == loop {
			if found, ok := s.simulate(v, limit); ok {
				return found, true
			}
			tries++
		}
	}
	return trip{}, false
}

func (s *simulator) simulate(test Value, limit uint64) (trip, bool) {
	src, cond := s.src, s.src.Args(test)[0]
	for _, v := range s.slice {
		s.index[v] = 0
	}
	s.slice, s.facts = s.slice[:0], s.facts[:0]
	s.include(cond)
	slices.Sort(s.slice)
	params := 0
	for i, v := range s.slice {
		s.index[v], s.facts = int32(i+1), append(s.facts, anyValue(src.Type(v)))
		if v < src.after(s.loop) {
			s.facts[i], params = s.outerFact(src.Args(s.loop)[src.Imm(v)]), i+1
		}
	}
	found := trip{test: test, unsure: ^uint64(0)}
	for ; found.turns <= limit; found.turns++ {
		s.effort += len(s.slice)
		for i, v := range s.slice[params:] {
			s.facts[params+i] = s.step(v)
		}
		switch taken := s.factOf(cond); {
		case taken.lo == 1:
			found.unsure = min(found.unsure, found.turns)
			return found, true
		case taken.hi == 1 && (found.turns == 0 || found.unsure < found.turns), src.alwaysExits(src.End(s.loop) - 1):
			return found, false
		case taken.hi == 1:
			found.unsure = found.turns
		}
		s.nexts = s.nexts[:0]
		for _, p := range s.slice[:params] {
			s.nexts = append(s.nexts, s.factOf(src.Args(src.End(s.loop))[src.Imm(p)]))
		}
		copy(s.facts, s.nexts)
	}
	return found, true
}

// sources calls visit with each value that may become the Result v of an If or a Scope.
func (k *Kernel) sources(v Value, visit func(Value)) {
	end, i := k.arg(v, 0), k.Imm(v)
	region := k.Region(end)
	for from := region; from <= end; from++ {
		if op := k.Op(from); (op == Else || op == End || op == Exit) && k.Region(from) == region {
			if values := k.Args(from); op == Exit {
				visit(values[1+i])
			} else if len(values) > 0 {
				visit(values[i])
			}
		}
	}
}

// merges reports whether v is a Result of an If or a Scope.
func (k *Kernel) merges(v Value) bool {
	return k.Op(v) == Result && k.Op(k.arg(v, 0)) == End && k.Op(k.Region(k.arg(v, 0))) != Loop
}

// include adds v and what it depends on to the slice, as far as there is room.
func (s *simulator) include(v Value) {
	src := s.src
	if v < s.loop || s.index[v] != 0 || len(s.slice) == maxTestSize {
		return
	}
	isParam := v < src.after(s.loop)
	if !isParam && !src.Op(v).is(folds) && !src.merges(v) {
		return
	}
	s.index[v], s.slice = 1, append(s.slice, v)
	switch {
	case isParam:
		if nexts := src.Args(src.End(s.loop)); len(nexts) > 0 {
			s.include(nexts[src.Imm(v)])
		}
	case src.merges(v):
		if region := src.Region(src.arg(v, 0)); src.Op(region) == If {
			s.include(src.arg(region, 0))
		}
		src.sources(v, s.include)
	default:
		for _, x := range src.Args(v) {
			s.include(x)
		}
	}
}

func (s *simulator) factOf(v Value) fact {
	switch {
	case v < s.loop:
		return s.outerFact(v)
	case s.index[v] != 0:
		return s.facts[s.index[v]-1]
	}
	return anyValue(s.src.Type(v))
}

// step returns the fact of v in this turn.
func (s *simulator) step(v Value) fact {
	src, in := s.src, &s.src.insts[v]
	if in.op == Result {
		return s.merge(v)
	}
	x, y, z := s.factOf(in.args[0]), s.factOf(in.args[1]), s.factOf(in.args[2])
	if x.isExact() && y.isExact() && z.isExact() {
		return exactly(in.typ, eval(in.op, in.typ, src.Type(in.args[0]), in.imm, x.lo, y.lo, z.lo))
	}
	var f fact
	f.transfer(in.op, in.typ, src.Type(in.args[0]), in.imm, &x, &y, &z)
	return f
}

func (s *simulator) merge(v Value) fact {
	src, end := s.src, s.src.arg(v, 0)
	if region := src.Region(end); src.Op(region) == If {
		if cond := s.factOf(src.arg(region, 0)); cond.isExact() {
			if values := src.Args([...]Value{end, src.Else(region)}[cond.lo]); len(values) > 0 {
				return s.factOf(values[src.Imm(v)])
			}
		}
	}
	s.effort += int(end - src.Region(end))
	f, first := anyValue(src.Type(v)), true
	src.sources(v, func(x Value) {
		if first {
			f, first = s.factOf(x), false
		}
		f = f.join(s.factOf(x))
	})
	return f
}
