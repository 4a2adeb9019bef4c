package machine

// This file removes needless scalar work, most of it on masks: EXEC restored only to be narrowed
// again or just before the end, the copies saved for that, and comparisons made twice.

import (
	"slices"

	"github.com/krnlang/krn/codegen/internal/mir"
	"github.com/krnlang/krn/isa"
)

// A scalarSet holds scalar registers and SCC.
type scalarSet [3]uint64

func (s *scalarSet) set(spans []span, on bool) {
	for _, sp := range spans {
		for r := sp.first; r < min(sp.end, firstVGPR); r++ {
			if s[r/64] &^= 1 << (r % 64); on {
				s[r/64] |= 1 << (r % 64)
			}
		}
	}
}

func (s *scalarSet) hasAny(spans []span) bool {
	for _, sp := range spans {
		for r := sp.first; r < min(sp.end, firstVGPR); r++ {
			if s[r/64]>>(r%64)&1 != 0 {
				return true
			}
		}
	}
	return false
}

func (s *scalarSet) add(t *scalarSet) {
	for i := range s {
		s[i] |= t[i]
	}
}

// TrimScalars deletes scalar instructions whose results are dead or already there, and fuses saving EXEC with narrowing it.
func (f *Func) TrimScalars() {
	f.liveIn = mir.Zeroed(f.liveIn, len(f.Blocks))
	for changed := true; changed; {
		changed = false
		for id := len(f.Blocks) - 1; id >= 0; id-- {
			if live := f.sweep(id, false); live != f.liveIn[id] {
				f.liveIn[id], changed = live, true
			}
		}
	}
	for id := range f.Blocks {
		b := &f.Blocks[id]
		f.sweep(id, true)
		f.fuseScalars(b.Insts)
		b.Insts = slices.DeleteFunc(b.Insts, func(in *Inst) bool { return in.Op == 0 && in.Note.Role == mir.Plain })
	}
}

// sweep returns what is live at the start of a block, and may blank its dead instructions.
func (f *Func) sweep(id int, erase bool) (live scalarSet) {
	b := &f.Blocks[id]
	if b.fallsThrough() {
		live = f.liveIn[id+1]
	}
	if b.jumps() {
		live.add(&f.liveIn[b.Target])
		if tested := b.Branch.Reads(); tested != 0 {
			live.set([]span{f.implicitSpan(tested)}, true)
		}
	}
	for i := len(b.Insts) - 1; i >= 0; i-- {
		in := b.Insts[i]
		if role := in.Note.Role; in.Op.Unit() == isa.UnitSALU && (role == mir.Plain || role == mir.Pinned) && !live.hasAny(in.writes()) {
			if erase {
				*in = Inst{}
			}
			continue
		}
		live.set(in.writes(), false)
		live.set(in.reads(), true)
	}
	return live
}

// saving returns the instruction that saves EXEC and then does what op does to it.
func saving(op isa.Op) isa.Op {
	switch op {
	case isa.SAndB32:
		return isa.SAndSaveexecB32
	case isa.SAndB64:
		return isa.SAndSaveexecB64
	case isa.SAndNot1B32:
		return isa.SAndNot0SaveexecB32
	case isa.SAndNot1B64:
		return isa.SAndNot0SaveexecB64
	}
	return 0
}

func (f *Func) fuseScalars(insts []*Inst) {
	exec := isa.EXEC(f.Mode.Wave)
	var save *Inst // a copy of EXEC that nothing has read
	var last *Inst // the last to set SCC, while doing it again would change nothing
	for _, in := range insts {
		if last != nil && in.Op == last.Op && in.Args == last.Args {
			*in = Inst{}
			continue
		}
		if op := saving(in.Op); op != 0 && save != nil && in.Args[0] == exec && in.Args[1] == save.Args[0] && !in.Args[2].Overlaps(save.Args[0]) {
			in.Inst = isa.New(op, save.Args[0], in.Args[2])
			f.findRegisters(in)
			*save, save = Inst{}, nil
		}

		if save != nil && (touches(in, save.writes()[0]) || overlaps(in.writes(), f.execSpan())) {
			save = nil
		}
		if (in.Op == isa.SMovB32 || in.Op == isa.SMovB64) && in.Args[1] == exec {
			save = in
		}
		if last != nil && (overwritesSource(in, last) || overwritesResult(in, last)) {
			last = nil
		}
		if in.Op.Unit() == isa.UnitSALU && in.Op.Reads() == 0 && in.Op.Writes() == isa.ImplicitSCC && !overwritesSource(in, in) {
			last = in
		}
	}
}

func overwritesResult(a, b *Inst) bool {
	return slices.ContainsFunc(a.writes(), func(s span) bool { return overlaps(b.writes(), s) })
}

func touches(in *Inst, s span) bool { return overlaps(in.reads(), s) || overlaps(in.writes(), s) }

// overwritesSource reports whether a writes a register that b reads.
func overwritesSource(a, b *Inst) bool {
	return slices.ContainsFunc(a.writes(), func(s span) bool { return overlaps(b.reads(), s) })
}
