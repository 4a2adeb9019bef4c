package timing

// This file boils a workgroup's history down to what timing needs: lane addresses become the cycles that LDS banks take
// and the cache lines that are touched. A step shrinks to four bytes.

import (
	"math/bits"
	"slices"

	"github.com/krnlang/krn/runtime/emu/internal/alu"
	"github.com/krnlang/krn/runtime/emu/internal/record"
)

// A step is an executed instruction's index, above two bits that tell which halves of EXEC had a lane.
type step uint32

func (s step) inst() int     { return int(s >> 2) }
func (s step) passes() int64 { return int64(s&1 + s>>1&1) }

// halves returns the low bits of a step that has these lanes.
func halves(lanes uint64) step { return step(min(lanes>>32, 1)<<1) | step(min(uint32(lanes), 1)) }

// A request is the work of one memory instruction.
type request struct {
	cycles  uint16 // of the LDS, or of the L0 cache
	touches uint16 // how many of the wave's are its own
	repeats uint8  // the most lanes of an atomic that meet at an address
	lds     bool
}

// A touch is a cache line's number, above a bit for each of its two sectors that is needed.
type touch uint64

// private marks a line of scratch, which is numbered within its wave.
const private touch = 1 << 63

func (t touch) line() uint64   { return uint64(t >> 2) }
func (t touch) sectors() uint8 { return uint8(t & 3) }

type waveTrace struct {
	steps    []step
	requests []request
	touches  []touch
}

type groupTrace struct {
	index int
	waves []waveTrace
	steps int64
	work  []instWork // of the instructions that it executed
}

// An instWork is what a workgroup did at one instruction.
type instWork struct {
	inst int
	Work
	addresses uint64 // a hash of the global ones
}

// A digester makes traces.
type digester struct {
	ops     []op
	work    []instWork
	scratch []uint64
}

func (d *digester) digest(g *record.Group) *groupTrace {
	t := &groupTrace{index: g.Index, waves: make([]waveTrace, len(g.Waves))}
	d.work = slices.Grow(d.work[:0], len(d.ops))[:len(d.ops)]
	clear(d.work)
	for i, history := range g.Waves {
		w, accesses := &t.waves[i], history.Accesses
		w.steps = make([]step, len(history.Steps))
		for n, s := range history.Steps {
			w.steps[n] = step(s.Inst)<<2 | halves(s.Exec)
			o, work := &d.ops[s.Inst], &d.work[s.Inst]
			lanes := int64(bits.OnesCount64(s.Exec))
			work.Issues++
			work.Lanes += lanes
			work.FLOPs += lanes * int64(o.flops)
			if o.kind == kindLDS || o.kind == kindVMEM || o.kind == kindSMEM {
				w.requests = append(w.requests, d.request(w, o, work, accesses[:s.Accesses]))
			}
			accesses = accesses[s.Accesses:]
		}
		t.steps += int64(len(w.steps))
	}
	for i, work := range d.work {
		if work.inst = i; work.Issues > 0 {
			t.work = append(t.work, work)
		}
	}
	return t
}

func (d *digester) request(w *waveTrace, o *op, work *instWork, accesses []record.Access) request {
	r, first := request{lds: o.kind == kindLDS}, len(w.touches)
	cycles := 0
	for i := range accesses {
		a := &accesses[i]
		if a.Space == record.LDS {
			took, least := bankCycles(a, o.atomic)
			cycles, r.lds = cycles+took, true
			work.BankCycles += int64(took)
			work.Conflicts += int64(took - least)
			continue
		}
		before := len(w.touches)
		useful, repeats := d.coalesce(w, a)
		if a.Space != record.Scalar {
			work.UsedBytes += int64(useful)
			work.MovedBytes += touchedBytes(w.touches[before:])
		}
		r.repeats = max(r.repeats, uint8(repeats))
		cycles += int(halves(a.Lanes).passes()) * ceilDiv(32*a.Size, l0Rate)
		if a.Space != record.Scratch && len(d.scratch) > 0 {
			work.addresses = work.addresses*1099511628211 + d.scratch[0]
		}
	}
	r.touches = uint16(len(w.touches) - first)
	r.cycles = uint16(max(cycles, int(r.touches), 1)) // L0 looks up a line a cycle
	return r
}

func touchedBytes(touches []touch) (bytes int64) {
	for _, t := range touches {
		bytes += int64(sectorsBytes(t.sectors()))
	}
	return bytes
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// bankCycles returns the cycles that an LDS access takes, and what it would take without conflicts. The banks serve as
// many neighbouring lanes at a time as ask for 32 words. Lanes share a word, unless they are atomic.
func bankCycles(a *record.Access, atomic bool) (took, least int) {
	shift := bits.Len(uint(max(a.Size, 4) - 1)) // a unit is the words of one lane
	width := max(4*ldsBanks>>shift, 1)
	var held [ldsBanks][ldsBanks]uint16
	for first := 0; a.Lanes>>first != 0; first += width {
		var depth [ldsBanks]uint8
		deepest := uint8(0)
		for lane := range alu.EachLane(a.Lanes & ((1<<width - 1) << first)) {
			unit := uint16((uint32(a.Base) + a.Offsets[lane]) >> shift)
			bank := int(unit) & (width - 1)
			if atomic || !slices.Contains(held[bank][:depth[bank]], unit) {
				held[bank][depth[bank]] = unit
				depth[bank]++
				deepest = max(deepest, depth[bank])
			}
		}
		took, least = took+int(deepest), least+int(min(deepest, 1))
	}
	return took, least
}

// coalesce appends the lines that an access touches. It returns the distinct bytes that the lanes want, and the most
// lanes at one address.
func (d *digester) coalesce(w *waveTrace, a *record.Access) (useful, repeats int) {
	starts, size, mark := d.scratch[:0], uint64(a.Size), touch(0)
	if a.Space == record.Scratch { // the hardware interleaves the lanes' words
		size, mark = min(size, 4), private
		for word := range uint64(ceilDiv(a.Size, 4)) {
			for lane := range alu.EachLane(a.Lanes) {
				at := uint64(uint32(a.Base) + a.Offsets[lane])
				starts = append(starts, ((at/4+word)*uint64(len(a.Offsets))+uint64(lane))*4+at%4)
			}
		}
	} else {
		for lane := range alu.EachLane(a.Lanes) {
			starts = append(starts, a.Base+uint64(a.Offsets[lane]))
		}
	}
	slices.Sort(starts)
	d.scratch = starts
	first, covered, run := len(w.touches), uint64(0), 0
	for i, start := range starts {
		if run++; i > 0 && start != starts[i-1] {
			run = 1
		}
		repeats = max(repeats, run)
		from, end := max(start, covered), start+size
		useful, covered = useful+int(end-from), end
		for sector := from / sectorBytes; from < end && sector*sectorBytes < end; sector++ {
			t := mark | touch(sector/2<<2|1<<(sector%2))
			if last := len(w.touches) - 1; last >= first && w.touches[last].line() == t.line() {
				w.touches[last] |= t
			} else {
				w.touches = append(w.touches, t)
			}
		}
	}
	return useful, repeats
}

// An access is a request with its lines.
type access struct {
	request
	touches []touch
}

// nextRequest takes the first request off the trace.
func (w *waveTrace) nextRequest() access {
	r := w.requests[0]
	a := access{r, w.touches[:r.touches]}
	w.requests, w.touches = w.requests[1:], w.touches[r.touches:]
	return a
}
