package machine

// This file reorders instructions within a sliding window, to fill the ALU's latency and to form
// VOPD pairs. The dependencies of each instruction in the window are a bit mask, so time is linear.
// Instructions other than arithmetic keep their order.

import (
	"math/bits"

	"github.com/krnlang/krn/codegen/internal/latency"
	"github.com/krnlang/krn/codegen/internal/mir"
	"github.com/krnlang/krn/isa"
)

const (
	windowSize    = 16
	usualPairCost = 4  // of banks.cost: two accumulators and two sources, with no wait
	overtaking    = 64 // places in the order, for each unit of that cost
	partnerDelay  = 2  // cycles that an instruction may wait for an unplanned partner
)

type slots = uint16

type slot struct {
	in      *Inst
	order   int
	after   slots
	readyAt int32 // once after is empty
}

type reorderer struct {
	window           [windowSize]slot
	used             slots
	ordered, pinned  slots
	readers, writers [numRegs]slots
	readyAt          [numRegs]int32
	now              int32
	banks            banks
}

// Reorder schedules each block.
func (f *Func) Reorder() {
	r := &f.reorder
	*r = reorderer{}
	f.rewrite(func(id int, out []*Inst) []*Inst {
		b := &f.Blocks[id]
		for next := 0; next < len(b.Insts) || r.used != 0; {
			for ; next < len(b.Insts) && r.used != ^slots(0); next++ {
				in := b.Insts[next]
				if next+1 < len(b.Insts) && b.Insts[next+1].Dual && f.pair(in, b.Insts[next+1]) {
					next++
				}
				r.add(in, next)
			}
			in := r.issue(r.pick())
			if f.Mode.Wave == 32 && canPair(in) {
				f.findPartner(in)
			}
			r.banks.issue(in)
			_, cost := latency.Of(in.Op)
			r.now += cost
			out = append(out, in)
		}
		return out
	})
}

func (r *reorderer) add(in *Inst, order int) {
	i := bits.TrailingZeros16(^r.used)
	bit, after := slots(1)<<i, r.pinned
	for _, s := range in.writes() {
		for reg := s.first; reg < s.end; reg++ {
			after |= r.readers[reg] | r.writers[reg]
			r.writers[reg] |= bit
		}
	}
	for _, s := range in.reads() {
		for reg := s.first; reg < s.end; reg++ {
			after |= r.writers[reg]
			r.readers[reg] |= bit
		}
	}
	switch unit, role := in.Op.Unit(), in.Note.Role; {
	case role.IsPinned() && unit != isa.UnitSALU || role >= mir.TablePC && role <= mir.TableHigh:
		after = r.used
		r.pinned |= bit
	case unit != isa.UnitSALU && !unit.IsVALU():
		after |= r.ordered
		r.ordered |= bit
	}
	r.used |= bit
	r.window[i] = slot{in: in, order: order, after: after &^ bit}
	r.findReadyTime(&r.window[i])
}

func (r *reorderer) findReadyTime(s *slot) {
	if s.after != 0 {
		return
	}
	for _, spans := range [...][]span{s.in.reads(), s.in.writes()} {
		for _, sp := range spans {
			s.readyAt = max(s.readyAt, r.readyAt[sp.first], r.readyAt[sp.end-1])
		}
	}
}

// pick returns the slot that can issue soonest: among equals a load, or else the oldest. In a run
// of pairs, the one whose operands come quickest may overtake.
func (r *reorderer) pick() int {
	best, bestKey := 0, int64(-1)
	for rest := r.used; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros16(rest)
		if s := &r.window[i]; s.after == 0 {
			key := int64(max(s.readyAt-r.now, 0))<<33 + int64(s.order)
			if !s.in.Op.Is(isa.Load) {
				key += 1 << 31
			}
			if s.in.OpY != 0 && r.banks.held != (ports{}) {
				cost, _ := r.banks.cost(s.in)
				key += int64(cost-usualPairCost) * overtaking
			}
			if bestKey < 0 || key < bestKey {
				best, bestKey = i, key
			}
		}
	}
	return best
}

func (r *reorderer) issue(i int) *Inst {
	in, keep := r.window[i].in, ^(slots(1) << i)
	r.now = max(r.now, r.window[i].readyAt)
	delay, _ := latency.Of(in.Op)
	for _, s := range in.reads() {
		for reg := s.first; reg < s.end; reg++ {
			r.readers[reg] &= keep
		}
	}
	for _, s := range in.writes() {
		for reg := s.first; reg < s.end; reg++ {
			r.writers[reg] &= keep
			r.readyAt[reg] = r.now + delay
		}
	}
	r.readyAt[regSCC] = 0 // it is forwarded
	r.used, r.ordered, r.pinned = r.used&keep, r.ordered&keep, r.pinned&keep
	for rest := r.used; rest != 0; rest &= rest - 1 {
		if s := &r.window[bits.TrailingZeros16(rest)]; s.after&^keep != 0 {
			s.after &= keep
			r.findReadyTime(s)
		}
	}
	return in
}

// findPartner makes in, which has just been issued, a pair with another instruction in the window.
func (f *Func) findPartner(in *Inst) {
	r := &f.reorder
	for rest := r.used; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros16(rest)
		if s := &r.window[i]; s.after == 0 && s.readyAt <= r.now+partnerDelay && f.pair(in, s.in) {
			r.issue(i)
			return
		}
	}
}

func canPair(in *Inst) bool { return in.Op.Is(isa.DualY) && in.OpY == 0 }

// pair makes x a VOPD with y, which follows it, if the hardware allows some arrangement of them.
func (f *Func) pair(x, y *Inst) bool {
	if !canPair(x) || !canPair(y) || (x.Args[0].Reg()^y.Args[0].Reg())&1 == 0 || overwritesSource(x, y) {
		return false
	}
	a, b := x.Inst, y.Inst
	if !a.Op.Is(isa.DualX) {
		a, b = b, a
	}
	if !f.Mode.CanPair(&a, &b, true) && !f.canPairTurned(&a, &a, &b) && !f.canPairTurned(&b, &a, &b) {
		return false
	}
	x.Inst = isa.Pair(a, b)
	x.ports.set(0, &a)
	x.ports.set(1, &b)
	x.turns = a.Op.Is(isa.Commutes) && b.Op.Is(isa.Commutes) && min(x.ports[0][0], x.ports[0][1]) != 0
	for _, s := range y.reads() {
		if s != f.execSpan() {
			x.touch(s, isa.Read)
		}
	}
	x.touch(y.writes()[0], isa.Write)
	return true
}

// canPairTurned exchanges the sources of one half, and leaves them so if the pair is then legal.
func (f *Func) canPairTurned(half, a, b *isa.Inst) bool {
	op, ok := half.Op.Swapped()
	if !ok {
		return false
	}
	was := *half
	half.Op, half.Args[1], half.Args[2] = op, was.Args[2], was.Args[1]
	if ok = f.Mode.CanPair(a, b, true); !ok {
		*half = was
	}
	return ok
}
