package machine

// This file tidies the branches that selection left. It made a block for every edge that might need
// moves, and a skip after every narrowing of EXEC; most of both turn out to be needless.

import (
	"github.com/krnlang/krn/codegen/internal/latency"
	"github.com/krnlang/krn/codegen/internal/mir"
	"github.com/krnlang/krn/isa"
)

// A skip costs about as much as this many cycles of issue: it waits for EXEC to leave the vector
// pipeline. One that ends a loop is tested on every turn and taken once.
const (
	skipCost     = 12
	loopSkipCost = 64
	maxThreading = 16
)

// TidyBranches shortens chains of jumps and joins blocks.
func (f *Func) TidyBranches() {
	for id := range f.Blocks {
		f.thread(&f.Blocks[id])
	}
	f.compact()
	for id := range f.Blocks {
		b := &f.Blocks[id]
		if !b.jumps() {
			continue
		}
		if b.Target == id+1 {
			b.Branch = 0
		}
		// A branch over a jump is the opposite branch.
		if b.Branch.Is(isa.Conditional) && b.Target == id+2 && !f.targeted[id+1] {
			if jump := &f.Blocks[id+1]; len(jump.Insts) == 0 && jump.Branch == isa.SBranch {
				b.Branch, _ = b.Branch.Negated()
				b.Target, jump.Branch = jump.Target, 0
			}
		}
	}
	f.compact()
}

// thread points b's branch past empty blocks whose way on is certain.
func (f *Func) thread(b *Block) {
	for step := 0; step < maxThreading && b.jumps(); step++ {
		to := &f.Blocks[b.Target]
		switch {
		case len(to.Insts) > 0:
			return
		case to.Branch == 0:
			b.Target++
		case to.Branch == isa.SBranch || to.Branch == b.Branch:
			b.Target = to.Target
		case to.Branch == isa.SEndpgm && b.Branch == isa.SBranch:
			b.Branch = isa.SEndpgm
		default:
			return
		}
	}
}

// compact drops the blocks that nothing reaches, and appends to its predecessor each that only falling through does.
func (f *Func) compact() {
	f.findTargets()
	f.renumber = mir.Zeroed(f.renumber, len(f.Blocks))
	last := 0
	for id := 1; id < len(f.Blocks); id++ {
		b, before := &f.Blocks[id], &f.Blocks[last]
		switch {
		case !f.targeted[id] && !before.fallsThrough():
		case before.Branch == 0 && (!f.targeted[id] || len(before.Insts) == 0 && last > 0):
			before.Insts = concatenate(before.Insts, b.Insts)
			before.Branch, before.Target, before.Depth = b.Branch, b.Target, b.Depth
		default:
			last++
			f.Blocks[last] = *b
		}
		f.renumber[id] = last
	}
	f.Blocks = f.Blocks[:last+1]
	for id := range f.Blocks {
		if b := &f.Blocks[id]; b.jumps() {
			b.Target = f.renumber[b.Target]
		}
	}
	f.findTargets()
}

// concatenate moves b down to follow a, over whatever lay between them in their common slice.
func concatenate(a, b []*Inst) []*Inst {
	if len(a) == 0 {
		return b
	}
	return append(a, b...)
}

func (f *Func) findTargets() {
	f.targeted = mir.Zeroed(f.targeted, len(f.Blocks))
	for id := range f.Blocks {
		if b := &f.Blocks[id]; b.jumps() {
			f.targeted[b.Target] = true
		}
	}
}

// DropSkips deletes each s_cbranch_execz over code that is cheaper to run with no lanes.
func (f *Func) DropSkips() {
	for id := len(f.Blocks) - 1; id >= 0; id-- {
		if b := &f.Blocks[id]; b.Branch == isa.SCbranchExecz && b.Target > id && f.cheapWithoutLanes(id) {
			b.Branch = 0
		}
	}
	f.compact()
}

func (f *Func) cheapWithoutLanes(id int) bool {
	skip, allowed := &f.Blocks[id], int32(skipCost)
	if f.Blocks[skip.Target].Depth < skip.Depth {
		allowed = loopSkipCost
	}
	for id++; id < skip.Target; id++ {
		b := &f.Blocks[id]
		if b.Depth > skip.Depth || b.Branch != 0 && b.Branch != isa.SCbranchExecnz && (b.Branch != skip.Branch || b.Target != skip.Target) {
			return false
		}
		for i := range b.Insts {
			_, cost := latency.Of(b.Insts[i].Op)
			if allowed -= cost; allowed < 0 || !idlesWithoutLanes(b.Insts[i]) {
				return false
			}
		}
	}
	return true
}

// idlesWithoutLanes reports whether in does no harm with EXEC empty. A scalar load might use an
// address that the skipped test was guarding.
func idlesWithoutLanes(in *Inst) bool {
	switch unit := in.Op.Unit(); {
	case unit == isa.UnitSALU:
		return true
	case in.Note.Role > mir.AtomicAccess:
		return false
	default:
		return in.Op.Reads()&isa.ImplicitEXEC != 0 && !in.Op.Is(isa.CrossLane)
	}
}
