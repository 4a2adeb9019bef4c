package sched

// This file estimates how many VGPRs are in use, in halves. A value is taken to live over one
// range of the layout, which overstates the pressure in the arms of an if but needs no dataflow.

import (
	"github.com/krnlang/krn/codegen/internal/mir"
	"github.com/krnlang/krn/regalloc"
)

// How many VGPRs the order may take beyond the source order's peak. Global loads hide the most time
// for their registers, and a loop repays its own many times over.
const (
	arithmeticSlack            = 2
	minLoadSlack, maxLoadSlack = 4, 8
	loopSlack, smallLoop       = 32, 56 // a loop beyond that size has work of its own to overlap
	largeLoopShare             = 8      // but may still take this part more
)

type lifetime struct {
	last     mir.BlockID
	outlives bool // it is still needed when the instructions of that block are done
	size     int8
	uses     int32 // left in the current block
}

type pressure struct {
	lives   []lifetime // by value
	atEntry []int32    // by block
	loops   []mir.BlockID
	widest  int   // of the tuples of VGPRs
	peak    int32 // of the source order
	ceiling int32 // beyond which a wave is lost

	block   mir.BlockID
	current int32
	profile []int32 // by node: the pressure there, if all that is left comes in source order
}

// measure finds the lifetimes, and from them the budget.
func (s *Scheduler) measure(limit int) {
	f := s.f
	s.findLifetimes()
	s.atEntry = mir.Zeroed(s.atEntry, len(f.Blocks)+1)
	for v, life := range s.lives {
		if from := f.Values[v].DefinedIn; life.last > from {
			s.atEntry[from+1] += int32(life.size)
			s.atEntry[life.last+1] -= int32(life.size)
		}
	}
	var live, peak int32
	for id := range f.Blocks {
		b := &f.Blocks[id]
		live += s.atEntry[id]
		s.atEntry[id] = live
		s.enterBlock(mir.BlockID(id))
		for i := range b.Insts {
			peak = max(peak, s.account(b.Insts[i:i+1]))
		}
	}

	step := min(limit, f.Step(int(peak+1)/2+f.Reserved))
	// The allocator may need room for a tuple beyond the pressure.
	s.peak, s.ceiling = peak, max(min(peak, int32(2*(step-f.Reserved))), 2*int32(step-f.Reserved-s.widest-1))
}

// budget returns the pressure that issuing n early may cause.
func (s *Scheduler) budget(n int32) int32 {
	slack := int32(arithmeticSlack)
	switch {
	case s.f.Blocks[s.block].Depth > 0:
		spare := (s.ceiling - s.peak) / 2 // wide tuples pack badly, so a large loop leaves half of this
		slack = max(min(loopSlack, smallLoop-s.peak/2), maxLoadSlack, min(s.peak/2/largeLoopShare, spare/2))
	case s.nodes[n].slow:
		slack = min(max(s.peak/5, minLoadSlack), maxLoadSlack) // two fifths, since the peak counts halves
	}
	return min(s.peak+2*slack, s.ceiling)
}

func (s *Scheduler) findLifetimes() {
	f := s.f
	s.lives, s.loops, s.widest = mir.Zeroed(s.lives, len(f.Values)), s.loops[:0], 1
	for id := range f.Blocks {
		b, here := &f.Blocks[id], mir.BlockID(id)
		for len(s.loops) > 0 && f.Blocks[s.loops[len(s.loops)-1]].LoopEnd < here {
			s.loops = s.loops[:len(s.loops)-1]
		}
		if b.LoopEnd != 0 {
			s.loops = append(s.loops, here)
		}
		s.define(b.Params)
		for i := range b.Insts {
			s.touch(&b.Insts[i], here, false)
		}
		for i := range b.Tests {
			s.touch(&b.Tests[i], here, true)
		}
		s.extend(f.List(f.Edges[b.Taken.Lane].Args), here, true)
		s.extend(f.List(f.Edges[b.Next.Lane].Args), here, true)
	}
}

func (s *Scheduler) touch(in *mir.Inst, here mir.BlockID, atExit bool) {
	for _, arg := range s.f.Args(in) {
		if s.vgprOf(arg) != 0 {
			s.widest = max(s.widest, arg.Values.Len())
		}
		if arg.Is&mir.Def != 0 {
			s.define(s.f.List(arg.Values))
		} else {
			s.extend(s.f.List(arg.Values), here, atExit)
		}
	}
}

func (s *Scheduler) define(values []mir.Value) {
	for _, v := range values {
		s.lives[v].size = [...]int8{regalloc.Vector: 2, regalloc.Half: 1}[s.f.Values[v].Class]
	}
}

// extend makes values live up to a use, and through every loop that is entered on the way there.
func (s *Scheduler) extend(values []mir.Value, here mir.BlockID, atExit bool) {
	for _, v := range values {
		life := &s.lives[v]
		if life.size == 0 {
			continue
		}
		last, outlives := here, atExit
		for i := len(s.loops) - 1; i >= 0 && s.loops[i] > s.f.Values[v].DefinedIn; i-- {
			last, outlives = s.f.Blocks[s.loops[i]].LoopEnd, true
		}
		if last > life.last {
			life.last, life.outlives = last, outlives
		} else if last == life.last {
			life.outlives = life.outlives || outlives
		}
	}
}

func (s *Scheduler) enterBlock(id mir.BlockID) {
	b := &s.f.Blocks[id]
	s.block, s.current = id, s.atEntry[id]
	for _, v := range b.Params {
		s.current += int32(s.lives[v].size)
	}
	s.countUses(b.Insts)
}

func (s *Scheduler) countUses(insts []mir.Inst) {
	for i := range insts {
		for _, arg := range s.f.Args(&insts[i]) {
			if arg.Is&mir.Def == 0 {
				for _, v := range s.f.List(arg.Values) {
					s.lives[v].uses++
				}
			}
		}
	}
}

// isDead reports whether nothing that is still to come reads v.
func (s *Scheduler) isDead(v mir.Value) bool {
	life := &s.lives[v]
	return life.uses == 0 && life.last <= s.block && !life.outlives
}

// isLastUse reports whether one instruction that is still to come reads v.
func (s *Scheduler) isLastUse(v mir.Value) bool {
	life := &s.lives[v]
	return life.uses == 1 && life.last <= s.block && !life.outlives
}

// account passes over insts, and returns the pressure as their results are written.
func (s *Scheduler) account(insts []mir.Inst) int32 {
	var unused int32
	for i := range insts {
		for _, arg := range s.f.Args(&insts[i]) {
			for _, v := range s.f.List(arg.Values) {
				life := &s.lives[v]
				if arg.Is&mir.Def != 0 {
					if s.current += int32(life.size); s.isDead(v) {
						unused += int32(life.size)
					}
				} else if life.uses--; s.isDead(v) {
					s.current -= int32(life.size)
				}
			}
		}
	}
	s.current -= unused
	return s.current + unused
}

// forecast fills the profile for the nodes of a run.
func (s *Scheduler) forecast() {
	before := s.current
	s.profile = s.profile[:0]
	for n := range s.nodes {
		s.profile = append(s.profile, s.account(s.instsOf(int32(n))))
	}
	s.current = before
	s.countUses(s.insts)
}

// growth returns what issuing n now would add to the pressure.
func (s *Scheduler) growth(n int32) (growth int32) {
	insts := s.instsOf(n)
	for i := range insts {
		for _, arg := range s.f.Args(&insts[i]) {
			for _, v := range s.f.List(arg.Values) {
				if arg.Is&mir.Def != 0 {
					growth += int32(s.lives[v].size)
				} else if s.isLastUse(v) {
					growth -= int32(s.lives[v].size)
				}
			}
		}
	}
	return growth
}

// fits reports whether n can be issued now without any place that it overtakes exceeding the budget.
func (s *Scheduler) fits(n int32) bool {
	growth := s.growth(n)
	if growth <= 0 {
		return true
	}
	budget := s.budget(n)
	for at := n - 1; at >= s.frontier; at-- {
		if s.profile[at]+growth > budget && !s.nodes[at].issued {
			s.nodes[n].blockedUntil = at + 1
			return false
		}
	}
	return true
}

func (s *Scheduler) commit(n int32) {
	before := s.current
	s.account(s.instsOf(n))
	if growth := s.current - before; growth != 0 {
		for at := s.frontier; at < n; at++ {
			s.profile[at] += growth
		}
	}
}
