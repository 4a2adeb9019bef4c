package alu

// DPP16, DPP8 and the permlane instructions are one mechanism: each lane takes its first source
// from the lane that one of sixteen nibbles selects, in its own row of sixteen or in another.

import (
	"fmt"

	"github.com/krnlang/krn/isa"
)

const rowLanes = 16

type permutation struct {
	selectors     [2]operand // the low and the high eight nibbles
	across        int        // what the source's lane number is xored with, to change rows
	inRange       uint64     // the lanes that have a source
	enabled       uint64     // the lanes that row_mask and bank_mask let write
	fetchInactive bool
	missingIsZero bool // else a lane without a source does not write
}

func newPermutation(selectors uint64) *permutation {
	word := func(x uint64) operand { return operand{value: x, halves: inOrder, keep: 1<<32 - 1} }
	return &permutation{selectors: [2]operand{word(selectors), word(selectors >> 32)}, inRange: ^uint64(0), enabled: ^uint64(0)}
}

func (p *permutation) withFlags(flags isa.Flags) *permutation {
	p.fetchInactive, p.missingIsZero = flags&isa.FetchInactive != 0, flags&isa.BoundCtrl != 0
	return p
}

func permlane16(in *isa.Inst, low, high operand) *permutation {
	p := newPermutation(0).withFlags(in.Flags)
	p.selectors = [2]operand{low, high}
	if in.Op == isa.VPermlanex16B32 {
		p.across = rowLanes
	}
	return p
}

func permlane64() *permutation {
	p := newPermutation(0xfedcba9876543210).withFlags(isa.FetchInactive)
	p.across = 32
	return p
}

func dpp(in *isa.Inst) (*permutation, error) {
	const everyRow = 0x0001_0001_0001_0001
	var selectors, inRange uint64
	for lane := range rowLanes {
		from, ok := dppSource(in.DPP, lane)
		if !ok {
			return nil, fmt.Errorf("RDNA3 has no DPP control %#x", in.DPP.Ctrl)
		}
		if from >= 0 && from < rowLanes {
			selectors |= uint64(from) << (4 * lane)
			inRange |= everyRow << lane
		}
	}
	p := newPermutation(selectors).withFlags(in.Flags)
	p.inRange = inRange
	if in.DPP.Kind == isa.DPP8 {
		p.missingIsZero = true
		return p, nil
	}
	for i := range 4 {
		if in.DPP.RowMask>>i&1 == 0 {
			p.enabled &^= 0xffff << (rowLanes * i)
		}
		if in.DPP.BankMask>>i&1 == 0 {
			p.enabled &^= 0xf * everyRow << (4 * i)
		}
	}
	return p, nil
}

// dppSource returns the lane of its row that a lane reads, which may lie outside it.
func dppSource(d isa.DPP, lane int) (from int, ok bool) {
	ctrl := int(d.Ctrl)
	switch family, n := ctrl&^15, ctrl&15; {
	case d.Kind == isa.DPP8:
		return lane&8 | ctrl>>(3*(lane&7))&7, true
	case ctrl <= 0xff: // quad_perm
		return lane&^3 | ctrl>>(2*(lane&3))&3, true
	case family == 0x100: // row_shl
		return lane + n, n != 0
	case family == 0x110: // row_shr
		return lane - n, n != 0
	case family == 0x120: // row_ror
		return (lane - n) & 15, n != 0
	case ctrl == 0x140: // row_mirror
		return lane ^ 15, true
	case ctrl == 0x141: // row_half_mirror
		return lane ^ 7, true
	case family == 0x150: // row_share
		return n, true
	default: // row_xmask
		return lane ^ n, family == 0x160
	}
}

// A route is a permutation as it works out under the present EXEC.
type route struct {
	written uint64 // the lanes that execute
	crosses bool   // else each lane reads itself, and the rest is unset
	fetched uint64 // the lanes that get a value rather than zero
	from    [maxLanes]uint8
}

// route works out a permutation, which may be nil.
func (p *permutation) route(r *Registers) route {
	exec := r.Exec()
	if p == nil {
		return route{written: exec}
	}
	result := route{written: exec & p.enabled, crosses: true}
	selectors := p.selectors[0].lane(r, 0) | p.selectors[1].lane(r, 0)<<32
	for lane := range r.lanes {
		from := (lane&^15 | int(selectors>>(4*(lane&15))&15)) ^ p.across
		result.from[lane] = uint8(from)
		if p.fetchInactive || exec>>from&1 != 0 {
			result.fetched |= 1 << lane & p.inRange
		}
	}
	if !p.missingIsZero {
		result.written &= result.fetched
	}
	return result
}

// carry returns the lanes that fetch from some lanes.
func (t *route) carry(lanes uint64) (to uint64) {
	if !t.crosses || lanes == 0 {
		return lanes
	}
	for lane := range EachLane(t.fetched) {
		to |= lanes >> t.from[lane] & 1 << lane
	}
	return to
}
