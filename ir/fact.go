package ir

// What is known of one integer: some of its bits, and its range as an unsigned and as a signed
// number. Each of the three sharpens the others. This file is the algebra of such facts, operation
// by operation; facts.go applies it to a kernel.
//
// The operations that most instructions need write their result in place, since a fact is too large for registers.

import (
	"math"
	"math/bits"
)

type fact struct {
	zero, one   uint64 // the bits known to be clear, and to be set
	lo, hi      uint64
	least, most int64
}

func anyValue(t Type) fact { return vacuous[t] }

var vacuous = [...]fact{
	Bool: {hi: 1, least: -1},
	B16:  {hi: math.MaxUint16, least: math.MinInt16, most: math.MaxInt16},
	B32:  {hi: math.MaxUint32, least: math.MinInt32, most: math.MaxInt32},
	B64:  {hi: math.MaxUint64, least: math.MinInt64, most: math.MaxInt64},
}

func exactly(t Type, x uint64) (f fact) {
	f.pin(t, x)
	return f
}

func (f *fact) pin(t Type, x uint64) {
	f.zero, f.one, f.lo, f.hi, f.least, f.most = ^x&t.mask(), x, x, x, t.signed(x), t.signed(x)
}

func between(t Type, lo, hi uint64) fact {
	f := anyValue(t)
	f.lo, f.hi = lo, hi
	f.sharpen(t)
	return f
}

func betweenSigned(t Type, least, most int64) fact {
	f := fact{hi: t.mask(), least: least, most: most}
	f.sharpen(t)
	return f
}

func withBits(t Type, zero, one uint64) fact {
	f := anyValue(t)
	f.zero, f.one = zero&t.mask(), one&t.mask()
	f.sharpen(t)
	return f
}

func lowBits(n int) uint64 { return 1<<n - 1 }

func (f *fact) isExact() bool { return f.lo == f.hi }

// isVacuous reports whether f says nothing.
func (f *fact) isVacuous(t Type) bool {
	return f.zero|f.one == 0 && f.hi-f.lo == t.mask() && uint64(f.most-f.least) == t.mask()
}

// isEmpty reports whether f contradicts itself, as it may in code that never runs.
func (f *fact) isEmpty() bool { return f.lo > f.hi || f.least > f.most || f.zero&f.one != 0 }

// trailingZeros returns how many low bits are known to be clear.
func (f *fact) trailingZeros() int { return bits.TrailingZeros64(^f.zero) }

// knownLow returns how many low bits are known.
func (f *fact) knownLow() int { return bits.TrailingZeros64(^(f.zero | f.one)) }

// sharpen lets each part of f narrow the others.
func (f *fact) sharpen(t Type) {
	mask := t.mask()
	sign := mask ^ mask>>1
	if (f.least < 0) == (f.most < 0) {
		f.lo, f.hi = max(f.lo, uint64(f.least)&mask), min(f.hi, uint64(f.most)&mask)
	}
	f.lo, f.hi = max(f.lo, f.one), min(f.hi, ^f.zero&mask)
	if (f.lo^f.hi)&sign == 0 {
		f.least, f.most = max(f.least, t.signed(f.lo)), min(f.most, t.signed(f.hi))
	} else {
		f.least, f.most = max(f.least, t.signed(f.one|sign)), min(f.most, int64(^f.zero&mask&^sign))
	}
	shared := mask &^ lowBits(bits.Len64(f.lo^f.hi))
	f.zero, f.one = f.zero|^f.lo&shared, f.one|f.lo&shared
}

// meet returns what follows from both facts. If they contradict each other it keeps f.
func (f fact) meet(t Type, g fact) fact {
	both := fact{
		f.zero | g.zero, f.one | g.one, max(f.lo, g.lo), min(f.hi, g.hi), max(f.least, g.least), min(f.most, g.most),
	}
	if both.sharpen(t); both.isEmpty() {
		return f
	}
	return both
}

// join returns what holds of a value that has one fact or the other.
func (f fact) join(g fact) fact {
	return fact{
		f.zero & g.zero, f.one & g.one, min(f.lo, g.lo), max(f.hi, g.hi), min(f.least, g.least), max(f.most, g.most),
	}
}

func (f fact) not(t Type) fact {
	return fact{f.one, f.zero, ^f.hi & t.mask(), ^f.lo & t.mask(), ^f.most, ^f.least}
}

// signedSum returns x + y + carry wrapped to t, and whether it wrapped downwards (-1) or upwards (1).
func signedSum(t Type, x, y int64, carry uint64) (sum int64, wrapped int) {
	sum = t.signed(uint64(x) + uint64(y) + carry)
	switch {
	case x >= 0 && y >= 0 && sum < 0:
		wrapped = 1
	case x < 0 && y < 0 && sum >= 0:
		wrapped = -1
	}
	return sum, wrapped
}

// unsignedSum returns x + y + carry wrapped to t, and whether it wrapped.
func unsignedSum(t Type, x, y, carry uint64) (sum uint64, wrapped bool) {
	sum, carry = bits.Add64(x, y, carry)
	return sum & t.mask(), carry != 0 || sum > t.mask()
}

// sum makes f, which is vacuous, describe x + y + carry. A range survives if both its ends wrap alike.
func (f *fact) sum(t Type, x, y *fact, carry, promises uint64) {
	lo, loWraps := unsignedSum(t, x.lo, y.lo, carry)
	hi, hiWraps := unsignedSum(t, x.hi, y.hi, carry)
	if loWraps == hiWraps {
		f.lo, f.hi = lo, hi
	} else if promises&NoUnsignedWrap != 0 {
		f.lo = lo
	}
	least, leastWraps := signedSum(t, x.least, y.least, carry)
	most, mostWraps := signedSum(t, x.most, y.most, carry)
	promised := promises&NoSignedWrap != 0
	if leastWraps == mostWraps || promised && leastWraps == 0 {
		f.least = least
	}
	if leastWraps == mostWraps || promised && mostWraps == 0 {
		f.most = most
	}

	// A bit is known where both addends are, and the smallest and the largest sum carry alike into it.
	largest, smallest := ^x.zero+^y.zero+carry, x.one+y.one+carry
	known := (x.zero | x.one) & (y.zero | y.one) & (^(largest ^ x.zero ^ y.zero) | (smallest ^ x.one ^ y.one))
	f.zero, f.one = ^smallest&known, smallest&known
	f.sharpen(t)
}

func (f *fact) product(t Type, x, y *fact) {
	if over, hi := bits.Mul64(x.hi, y.hi); over == 0 && hi <= t.mask() {
		f.lo, f.hi = x.lo*y.lo, hi
	} else if min(x.least, y.least) >= -1<<31 && max(x.most, y.most) <= 1<<31 {
		a, b, c, d := x.least*y.least, x.least*y.most, x.most*y.least, x.most*y.most
		if least, most := min(a, b, c, d), max(a, b, c, d); least >= f.least && most <= f.most {
			f.least, f.most = least, most
		}
	}
	known := lowBits(min(x.knownLow()+y.trailingZeros(), y.knownLow()+x.trailingZeros())) & t.mask()
	f.zero, f.one = ^(x.one*y.one)&known, x.one*y.one&known
	f.sharpen(t)
}

func (f *fact) shift(op Op, t Type, x, count *fact) {
	widest := uint64(t.Bits() - 1)
	few, many := count.lo, count.hi
	if many > widest {
		few, many = count.one&widest, ^count.zero&widest
	}
	switch op {
	case Shl:
		if x.hi <= t.mask()>>many {
			f.lo, f.hi = x.lo<<few, x.hi<<many
		}
		if x.least >= f.least>>many && x.most <= f.most>>many {
			f.least, f.most = min(x.least<<few, x.least<<many), max(x.most<<few, x.most<<many)
		}
		f.zero = lowBits(x.trailingZeros() + int(few))
		if few == many {
			f.zero, f.one = f.zero|x.zero<<few, x.one<<few
		}
	case ShrU:
		f.lo, f.hi = x.lo>>many, x.hi>>few
		if few == many {
			f.zero, f.one = x.zero>>few, x.one>>few
		}
	default:
		f.least, f.most = min(x.least>>few, x.least>>many), max(x.most>>few, x.most>>many)
		if few == many {
			f.zero, f.one = uint64(t.signed(x.zero)>>few), uint64(t.signed(x.one)>>few)
		}
	}
	f.zero, f.one = f.zero&t.mask(), f.one&t.mask()
	f.sharpen(t)
}

// divisionFact knows nothing unless the divisor is positive, since a zero divisor gives any value.
func divisionFact(op Op, t Type, x, y *fact) fact {
	switch {
	case op == DivU && y.lo > 0:
		return between(t, x.lo/y.hi, x.hi/y.lo)
	case op == RemU && y.lo > 0:
		return between(t, 0, min(x.hi, y.hi-1))
	case op == DivS && y.least > 0:
		return betweenSigned(t, min(x.least/y.least, x.least/y.most), max(x.most/y.least, x.most/y.most))
	case op == RemS && y.least > 0:
		return betweenSigned(t, max(min(x.least, 0), 1-y.most), min(max(x.most, 0), y.most-1))
	}
	return anyValue(t)
}

func extremeFact(op Op, t Type, x, y *fact) fact {
	f := x.join(*y)
	switch op {
	case MinU:
		f.hi = min(x.hi, y.hi)
	case MaxU:
		f.lo = max(x.lo, y.lo)
	case MinS:
		f.most = min(x.most, y.most)
	default:
		f.least = max(x.least, y.least)
	}
	f.sharpen(t)
	return f
}

// outcomes returns the results that comparing x with y may have, read as c says.
func outcomes(c Cond, x, y *fact) (possible Cond) {
	less, greater := x.lo < y.hi, x.hi > y.lo
	if c&Signed != 0 {
		less, greater = x.least < y.most, x.most > y.least
	}
	if less {
		possible |= Less
	}
	if greater {
		possible |= Greater
	}
	if x.lo <= y.hi && y.lo <= x.hi && x.least <= y.most && y.least <= x.most && x.one&y.zero|x.zero&y.one == 0 {
		possible |= Equal
	}
	return possible
}

// given narrows f by knowing that it stands in the relation c to y.
func (f fact) given(t Type, c Cond, y *fact) fact {
	bound := anyValue(t)
	strict := uint64(1)
	if c&Equal != 0 {
		strict = 0
	}
	switch signed := c&Signed != 0; c & (Less | Greater) {
	case 0:
		bound = *y
	case Less:
		if signed {
			bound.most = y.most - int64(strict)
		} else {
			bound.hi = y.hi - strict
		}
	case Greater:
		if signed {
			bound.least = y.least + int64(strict)
		} else {
			bound.lo = y.lo + strict
		}
	default:
		if y.isExact() && y.lo == f.lo {
			bound.lo = f.lo + strict
		}
		if y.isExact() && y.hi == f.hi {
			bound.hi = f.hi - strict
		}
	}
	return f.meet(t, bound)
}

// transfer makes f describe the result of a pure operation from facts about its operands, the first of
// which has type from. Operands that the operation lacks are ignored.
func (f *fact) transfer(op Op, t, from Type, imm uint64, x, y, z *fact) {
	*f = anyValue(t)
	switch op {
	case Select:
		switch {
		case x.lo == 1:
			*f = *y
		case x.hi == 0:
			*f = *z
		default:
			*f = y.join(*z)
		}
	case Pack:
		n := from.Bits()
		*f = between(t, x.lo|y.lo<<n, x.hi|y.hi<<n).meet(t, withBits(t, x.zero|y.zero<<n, x.one|y.one<<n))
	case Lo:
		*f = withBits(t, x.zero, x.one)
		if n := t.Bits(); x.lo>>n == x.hi>>n {
			*f = f.meet(t, between(t, x.lo&t.mask(), x.hi&t.mask()))
		} else if whole := anyValue(t); x.least >= whole.least && x.most <= whole.most {
			*f = f.meet(t, betweenSigned(t, x.least, x.most))
		}
	case Hi:
		n := t.Bits()
		*f = fact{x.zero >> n, x.one >> n, x.lo >> n, x.hi >> n, x.least >> n, x.most >> n}
		f.sharpen(t)
	case And:
		f.zero, f.one, f.hi = x.zero|y.zero, x.one&y.one, min(x.hi, y.hi)
		f.sharpen(t)
	case Or:
		f.zero, f.one, f.lo = x.zero&y.zero, x.one|y.one, max(x.lo, y.lo)
		if hi, wraps := unsignedSum(t, x.hi, y.hi, 0); !wraps {
			f.hi = hi
		}
		f.sharpen(t)
	case Xor:
		*f = withBits(t, x.zero&y.zero|x.one&y.one, x.zero&y.one|x.one&y.zero)
	case Not:
		*f = x.not(t)
	case Add:
		f.sum(t, x, y, 0, imm)
	case Sub:
		complement := y.not(t)
		f.sum(t, x, &complement, 1, 0)
	case Mul:
		f.product(t, x, y)
	case MulHiU:
		*f = between(t, eval(op, t, t, 0, x.lo, y.lo, 0), eval(op, t, t, 0, x.hi, y.hi, 0))
	case DivU, DivS, RemU, RemS:
		*f = divisionFact(op, t, x, y)
	case Shl, ShrU, ShrS:
		f.shift(op, t, x, y)
	case MinU, MinS, MaxU, MaxS:
		*f = extremeFact(op, t, x, y)
	case Abs:
		*f = between(t, 0, max(uint64(-min(x.least, 0)), uint64(max(x.most, 0))))
	case SubSatU:
		*f = between(t, 0, x.hi)
	case PopCount:
		*f = between(t, uint64(bits.OnesCount64(x.one)), uint64(t.Bits()-bits.OnesCount64(x.zero)))
	case Clz, Ctz:
		*f = between(t, 0, uint64(t.Bits())-min(x.lo, 1))
	case ReverseBits:
		*f = withBits(t, eval(op, t, t, 0, x.zero, 0, 0), eval(op, t, t, 0, x.one, 0, 0))
	case ICmp:
		switch possible := outcomes(Cond(imm), x, y); {
		case possible&Cond(imm) == 0:
			f.pin(Bool, 0)
		case possible&^Cond(imm) == 0:
			f.pin(Bool, 1)
		}
	}
}
