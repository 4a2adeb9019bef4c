package isa

// An Operand is a register, a range of registers or a constant, with its modifiers. The zero value is an absent
// operand, "off" in assembly text.
type Operand struct {
	lo, hi uint32 // a constant's bits; for a register, lo is its number
	operandTraits
}

// operandTraits are apart because Go keeps a struct in registers only if it has at most four fields.
type operandTraits struct {
	kind Kind
	n    uint8 // how many registers; for a constant, its source code once that is settled
	part Part
	mods operandMods
}

// A Kind is the sort of thing that an operand is.
type Kind uint8

// The kinds.
const (
	KindNone Kind = iota
	KindVGPR
	KindSGPR    // s0 to s105
	KindSpecial // any other scalar register: VCC, EXEC, M0, null, SCC, the trap registers, the apertures
	KindConst
)

// A Part selects 16-bit halves of an operand. It is what .l, .h, op_sel and op_sel_hi say in assembly text.
type Part uint8

// The parts. For a packed source, Lo and Hi give that half to both halves of the operation.
const (
	Whole   Part = iota // for a 16-bit operand, the same as Lo
	Lo                  // bits 15:0
	Hi                  // bits 31:16
	Swapped             // a packed source with its halves exchanged
)

type operandMods uint8

const (
	modNeg operandMods = 1 << iota
	modAbs
	modNegHi
)

// Numbers of the special registers, as Operand.Reg returns them. They continue those of the SGPRs.
const (
	RegVCCLo        = 106
	RegVCCHi        = 107
	RegTTMP0        = 108 // the first of 16 trap handler registers
	RegNull         = 124
	RegM0           = 125
	RegEXECLo       = 126
	RegEXECHi       = 127
	RegSharedBase   = 235
	RegSharedLimit  = 236
	RegPrivateBase  = 237
	RegPrivateLimit = 238
	RegSCC          = 253
)

// Special registers. Null and SCC serve for operands of any width.
var (
	VCCLo  = Operand{RegVCCLo, 0, operandTraits{kind: KindSpecial, n: 1}}
	VCCHi  = Operand{RegVCCHi, 0, operandTraits{kind: KindSpecial, n: 1}}
	EXECLo = Operand{RegEXECLo, 0, operandTraits{kind: KindSpecial, n: 1}}
	EXECHi = Operand{RegEXECHi, 0, operandTraits{kind: KindSpecial, n: 1}}
	M0     = Operand{RegM0, 0, operandTraits{kind: KindSpecial, n: 1}}
	Null   = Operand{RegNull, 0, operandTraits{kind: KindSpecial, n: 1}}
	SCC    = Operand{RegSCC, 0, operandTraits{kind: KindSpecial, n: 1}}
)

// VCC returns vcc_lo for wave32 and vcc for wave64.
func VCC(wave int) Operand { return SGPRs(RegVCCLo, Mask.Regs(wave)) }

// EXEC returns exec_lo for wave32 and exec for wave64.
func EXEC(wave int) Operand { return SGPRs(RegEXECLo, Mask.Regs(wave)) }

// VGPR returns one vector register.
func VGPR(n int) Operand { return VGPRs(n, 1) }

// VGPRs returns a range of vector registers.
func VGPRs(first, count int) Operand {
	return Operand{uint32(first), 0, operandTraits{kind: KindVGPR, n: uint8(count)}}
}

// SGPR returns one scalar register. Numbers from RegVCCLo up give the special registers.
func SGPR(n int) Operand { return SGPRs(n, 1) }

// SGPRs returns a range of scalar registers. Numbers from RegVCCLo up give the special registers.
func SGPRs(first, count int) Operand {
	o := Operand{uint32(first), 0, operandTraits{kind: KindSGPR, n: uint8(count)}}
	if first >= NumSGPRs {
		o.kind = KindSpecial
	}
	return o
}

// Const returns a constant, given the bits of its value in the operand's type. A narrow value may be zero-extended or
// sign-extended. The encoder makes it an inline constant if it can, and else a literal.
func Const(bits uint64) Operand {
	return Operand{uint32(bits), uint32(bits >> 32), operandTraits{kind: KindConst}}
}

// Int returns an integer constant, or the value of an immediate field.
func Int(value int) Operand { return Const(uint64(value)) }

// Literal returns a constant that is encoded as a literal whatever its value, so that it can be patched.
func Literal(bits uint64) Operand {
	o := Const(bits)
	o.n = codeLiteral
	return o
}

// Kind returns the sort of the operand.
func (o Operand) Kind() Kind { return o.kind }

// IsScalar reports whether the operand is an SGPR or a special register.
func (o Operand) IsScalar() bool { return o.kind == KindSGPR || o.kind == KindSpecial }

// IsNull reports whether the operand is the null register.
func (o Operand) IsNull() bool { return o.kind == KindSpecial && o.lo == RegNull }

// Reg returns the number of the first register.
func (o Operand) Reg() int { return int(o.lo) }

// Count returns the number of registers: zero for a constant or an absent operand.
func (o Operand) Count() int {
	if o.kind == KindConst {
		return 0
	}
	return int(o.n)
}

// Overlaps reports whether two operands have a register in common.
func (o Operand) Overlaps(other Operand) bool {
	return o.kind == other.kind && o.Count() > 0 &&
		o.Reg() < other.Reg()+other.Count() && other.Reg() < o.Reg()+o.Count()
}

// Bits returns a constant's value, before Part, neg and abs are applied. After decoding it is what the hardware reads
// for the operand's type: 64 bits for the 64-bit types and else 32, of which a 16-bit operand uses a half. A decoded
// immediate field is zero-extended; see Int16.
func (o Operand) Bits() uint64 { return uint64(o.hi)<<32 | uint64(o.lo) }

// Int16 returns an immediate field as a signed number.
func (o Operand) Int16() int { return int(int16(o.lo)) }

// IsLiteral reports whether the operand was decoded from a literal, or made by Literal.
func (o Operand) IsLiteral() bool { return o.kind == KindConst && o.n == codeLiteral }

// Part returns the halves that the operand selects.
func (o Operand) Part() Part { return o.part }

// WithPart returns the operand selecting other halves.
func (o Operand) WithPart(p Part) Operand {
	o.part = p
	return o
}

// Lo returns the low half of the operand.
func (o Operand) Lo() Operand { return o.WithPart(Lo) }

// Hi returns the high half of the operand.
func (o Operand) Hi() Operand { return o.WithPart(Hi) }

// Neg returns the operand negated. Of a packed source it negates the low half only, and for the iu8 and iu4 sources
// of dot products and WMMA it means "signed".
func (o Operand) Neg() Operand {
	o.mods ^= modNeg
	return o
}

// NegHi returns a packed source with its high half negated.
func (o Operand) NegHi() Operand {
	o.mods ^= modNegHi
	return o
}

// Abs returns the operand's magnitude, dropping any earlier Neg.
func (o Operand) Abs() Operand {
	o.mods = o.mods&^modNeg | modAbs
	return o
}

// IsNeg reports whether the operand is negated, which happens after abs.
func (o Operand) IsNeg() bool { return o.mods&modNeg != 0 }

// IsNegHi reports whether the high half of a packed source is negated.
func (o Operand) IsNegHi() bool { return o.mods&modNegHi != 0 }

// IsAbs reports whether the operand's magnitude is taken.
func (o Operand) IsAbs() bool { return o.mods&modAbs != 0 }
