package machine

// This file works round the hazards that depend on the distance between instructions; docs/errata.md
// describes them. An instruction leaves exposures, which age as vector instructions pass and flow
// along every edge. The others are avoided earlier: H2 in pairing, H6 in allocation, H8 in the
// launch, H9 in clauses, H10 in the waits and H11 in the trap.

import (
	"slices"

	"github.com/krnlang/krn/codegen/internal/mir"
	"github.com/krnlang/krn/isa"
)

const (
	transWindowVALU  = 6 // H1 is over once this many vector instructions lie between,
	transWindowTrans = 2 // or this many transcendental ones
	forwardingWindow = 8 // H3: 2 between the writes, the second write, and 4 before the reader
)

// An exposure is the first half of a hazard.
type exposure struct {
	hazard      isa.Hazard
	regs        span
	valu, trans uint8 // instructions since
	pastExec    bool  // H3: the scalar unit has written EXEC since
}

func (e exposure) merge(o exposure) (exposure, bool) {
	e.valu, e.trans = min(e.valu, o.valu), min(e.trans, o.trans)
	return e, e.hazard == o.hazard && e.regs == o.regs && e.pastExec == o.pastExec
}

func (e exposure) expired() bool {
	switch e.hazard {
	case isa.HazardTransUse:
		return e.valu >= transWindowVALU || e.trans >= transWindowTrans
	case isa.HazardPartialForwarding:
		return e.valu >= forwardingWindow
	case isa.HazardMaskWrite:
		return false
	}
	return e.valu > 0
}

// endsWithVALU reports whether the exposure is over once all vector writes are done.
func (e exposure) endsWithVALU() bool {
	return e.hazard == isa.HazardTransUse || e.hazard == isa.HazardPartialForwarding
}

// AvoidHazards inserts the waits and fillers that the hardware needs and does not supply.
func (f *Func) AvoidHazards() { f.hazards.run(f, f.avoidHazards) }

func (f *Func) avoidHazards(open []exposure, in *Inst, out *[]*Inst) []exposure {
	emit := func(in *Inst) {
		if out != nil {
			*out = append(*out, in)
		}
	}
	unit := in.Op.Unit()
	if unit.IsVALU() && len(open) > 0 {
		if filler := f.fillerFor(open, in); filler != nil {
			open = f.avoidHazards(open, filler, out)
		}
		if readsTooSoon(open, in) {
			emit(f.hint(isa.SWaitcntDepctr, uint16(isa.NoDepctr.With(isa.VaVdst, 0)), in))
			open = slices.DeleteFunc(open, exposure.endsWithVALU)
		}
	}
	emit(in)

	switch {
	case unit.IsVALU():
		open = f.expose(age(open, in), in)
	case (unit == isa.UnitDS || unit == isa.UnitVMEM) && in.Note.Role != mir.Ordering:
		open = slices.DeleteFunc(open, exposure.endsWithVALU)
	case unit == isa.UnitSALU && overlaps(in.writes(), f.execSpan()):
		for i := range open {
			open[i].pastExec = open[i].hazard == isa.HazardPartialForwarding
		}
	}

	// H4 is cured just after the write, since any later instruction may be the reader.
	if depctr := maskRewrite(open, in); depctr != isa.NoDepctr {
		emit(f.hint(isa.SWaitcntDepctr, uint16(depctr), in))
		open = slices.DeleteFunc(open, func(e exposure) bool { return e.hazard == isa.HazardMaskWrite && overlaps(in.writes(), e.regs) })
	}
	return open
}

// fillerFor returns the vector instruction that must come before in, for H5 or H7, or nil.
func (f *Func) fillerFor(open []exposure, in *Inst) (filler *Inst) {
	for _, e := range open {
		switch {
		case e.hazard == isa.HazardCmpxPermlane && in.Op.Is(isa.Permlane): // v_nop does not count here
			filler = f.beside(in, isa.New(isa.VMovB32, in.Args[1], in.Args[1]))
		case e.hazard == isa.HazardWMMA && in.Op.Unit() == isa.UnitMatrix &&
			(e.regs.overlaps(spanOf(in.Args[1])) || e.regs.overlaps(spanOf(in.Args[2]))):
			filler = f.beside(in, isa.New(isa.VNop))
		}
	}
	if filler != nil {
		f.findRegisters(filler)
	}
	return filler
}

// readsTooSoon reports H1, and H3 wherever in reads two fresh registers of which one is from before an EXEC write.
func readsTooSoon(open []exposure, in *Inst) bool {
	fresh, pastExec := 0, false
	for _, e := range open {
		switch {
		case !e.endsWithVALU() || !overlaps(in.reads(), e.regs):
		case e.hazard == isa.HazardTransUse:
			return true
		default:
			fresh, pastExec = fresh+1, pastExec || e.pastExec
			if readsHalvesApart(in, e.regs) { // one exposure may stand for a write to each
				fresh++
			}
		}
	}
	return fresh >= 2 && pastExec
}

// readsHalvesApart reports whether two operands of in are different halves of regs.
func readsHalvesApart(in *Inst, regs span) bool {
	var low, high bool
	for _, o := range in.Args[1:] {
		if spanOf(o).overlaps(regs) {
			low, high = low || o.Part() != isa.Hi, high || o.Part() == isa.Hi
		}
	}
	return low && high
}

func maskRewrite(open []exposure, in *Inst) isa.Depctr {
	depctr := isa.NoDepctr
	for _, e := range open {
		switch unit := in.Op.Unit(); {
		case e.hazard != isa.HazardMaskWrite || !overlaps(in.writes(), e.regs):
		case unit == isa.UnitSALU:
			depctr = depctr.With(isa.SaSdst, 0)
		case unit.IsVALU() && e.regs.first >= isa.RegVCCLo:
			depctr = depctr.With(isa.VaVcc, 0)
		case unit.IsVALU():
			depctr = depctr.With(isa.VaSdst, 0)
		}
	}
	return depctr
}

func age(open []exposure, in *Inst) []exposure {
	kept := open[:0]
	for _, e := range open {
		if e.hazard != isa.HazardMaskWrite && (e.hazard != isa.HazardCmpxPermlane || in.Op != isa.VNop) {
			e.valu++
		}
		if e.hazard == isa.HazardTransUse && in.Op.Unit().IsTrans() {
			e.trans++
		}
		if !e.expired() {
			kept = append(kept, e)
		}
	}
	return kept
}

// expose adds what the vector instruction in starts.
func (f *Func) expose(open []exposure, in *Inst) []exposure {
	add := func(h isa.Hazard, regs span) {
		if f.Mode.Target.HasHazard(h, f.Mode.Wave) {
			open, _ = include(open, exposure{hazard: h, regs: regs})
		}
	}
	for _, regs := range in.writes() {
		switch unit := in.Op.Unit(); {
		case regs == f.execSpan():
			add(isa.HazardCmpxPermlane, span{})
		case regs.isVector() && unit.IsTrans():
			add(isa.HazardTransUse, regs)
		case unit == isa.UnitMatrix:
			add(isa.HazardWMMA, regs)
		}
		if regs.isVector() && f.Mode.Wave == 64 {
			add(isa.HazardPartialForwarding, regs)
		}
	}
	if f.Mode.Wave == 64 {
		mask := spanOf(in.Arg(isa.MaskSrc))
		if in.Op.Reads()&isa.ImplicitVCC != 0 {
			mask = f.implicitSpan(isa.ImplicitVCC)
		}
		for r := mask.first; r < mask.end && mask != f.execSpan(); r++ {
			add(isa.HazardMaskWrite, span{r, r + 1})
		}
	}
	return open
}
