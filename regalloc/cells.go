package regalloc

// A cell is the unit in which a file is allocated: 16 bits in a function that has halves, otherwise a register.
// This file holds sets of cells, and a table of which cells are taken when.

import "math/bits"

const maxCells = 2 * maxVGPRs

type cellSet [maxCells / 64]uint64

// below returns the cells under n.
func below(n int32) (s cellSet) {
	for w := 0; n > 0 && w < len(s); w, n = w+1, n-64 {
		s[w] = 1<<uint(n) - 1
	}
	return s
}

// every returns the cells that leave phase when divided by step, a power of two up to 32.
func every(step, phase int32) (s cellSet) {
	pattern := uint64(1) << (phase & (step - 1))
	for ; step < 64; step *= 2 {
		pattern |= pattern << uint(step)
	}
	for w := range s {
		s[w] = pattern
	}
	return s
}

func (s *cellSet) has(c int32) bool { return s[c>>6]>>(c&63)&1 != 0 }

func (s *cellSet) add(first, n int32) {
	for c := first; c < first+n; c++ {
		s[c>>6] |= 1 << (c & 63)
	}
}

func (s *cellSet) remove(first, n int32) {
	for c := first; c < first+n; c++ {
		s[c>>6] &^= 1 << (c & 63)
	}
}

// count returns how many of n cells from first are in the set.
func (s *cellSet) count(first, n int32) (found int32) {
	for c := first; c < first+n; c++ {
		found += int32(s[c>>6] >> (c & 63) & 1)
	}
	return found
}

func (s *cellSet) size() (n int32) {
	for _, w := range s {
		n += int32(bits.OnesCount64(w))
	}
	return n
}

// first returns the lowest cell, or none.
func (s *cellSet) first() int32 {
	for i, w := range s {
		if w != 0 {
			return int32(64*i + bits.TrailingZeros64(w))
		}
	}
	return none
}

func (s *cellSet) unite(t *cellSet) {
	for w := range s {
		s[w] |= t[w]
	}
}

func (s *cellSet) subtract(t *cellSet) {
	for w := range s {
		s[w] &^= t[w]
	}
}

func (s *cellSet) intersect(t cellSet) {
	for w := range s {
		s[w] &= t[w]
	}
}

// exclude removes each base from which any of the n cells at offset is in t.
func (s *cellSet) exclude(t *cellSet, offset, n int32) {
	for w, word := range t {
		for k := uint(offset); word != 0 && k < uint(offset+n); k++ {
			if to := w - int(k/64); to >= 0 {
				s[to] &^= word >> (k % 64)
				if to > 0 {
					s[to-1] &^= word << 1 << (63 - k%64)
				}
			}
		}
	}
}

// favor keeps only the cells in t, unless that would leave none. It reports whether any was in t.
func (s *cellSet) favor(t cellSet) bool {
	t.intersect(*s)
	if t.first() == none {
		return false
	}
	*s = t
	return true
}

// An interval is the positions from start up to, but not including, end.
type interval struct{ start, end int32 }

func only(pos int32) interval { return interval{pos, pos + 1} }

// A timetable records which cells are taken at which positions. It is a tree over positions, eight children
// to a node, whose nodes are sets of cells: one logarithmic query finds every cell that is free throughout an interval.
type timetable struct {
	nodes  int        // in a tree; each 64 cells have their own
	used   int        // how many trees have anything
	levels []int      // where each level's nodes start, from the leaves up
	slots  []timeSlot // by tree, then node
}

// A timeSlot holds 64 cells of a node: those taken at all of its positions, and those taken at any.
type timeSlot struct{ always, ever uint64 }

const (
	fanBits = 3
	fanMask = 1<<fanBits - 1
)

func (t *timetable) reset(positions, cells int32) {
	t.nodes, t.used, t.levels = 0, 0, t.levels[:0]
	for last := int(positions); last > 0; last >>= fanBits {
		t.levels = append(t.levels, t.nodes)
		t.nodes += last + 1
	}
	t.slots = zeroed(t.slots, t.nodes*(int(cells+63)/64))
}

// take marks one value's cells, which never straddle a word.
func (t *timetable) take(during interval, cell, size int32) {
	word, mask := int(cell>>6), uint64(2*size-1)<<(cell&63)
	if word*t.nodes >= len(t.slots) {
		return
	}
	t.used = max(t.used, word+1)
	fill := func(nodes []timeSlot) {
		for i := range nodes {
			nodes[i].always |= mask
			nodes[i].ever |= mask
		}
	}
	l, r := int(during.start), int(during.end)
	first, last := l, r-1
	for _, level := range t.levels {
		nodes := t.slots[word*t.nodes+level:]
		nodes[first].ever |= mask
		nodes[last].ever |= mask
		if l < r {
			up, down := wholeNodes(l, r)
			fill(nodes[l:up])
			fill(nodes[down:r])
			l, r = up>>fanBits, down>>fanBits
		}
		first, last = first>>fanBits, last>>fanBits
	}
}

// wholeNodes returns the middle part of a run of nodes that their parents can stand for.
func wholeNodes(l, r int) (from, to int) {
	from = min((l+fanMask)&^fanMask, r)
	return from, max(r&^fanMask, from)
}

// collect adds to taken the cells that are taken anywhere in an interval.
func (t *timetable) collect(during interval, taken *cellSet) {
	for word := range t.used {
		taken[word] |= t.takenIn(t.slots[word*t.nodes:], during)
	}
}

func (t *timetable) takenIn(tree []timeSlot, during interval) (found uint64) {
	l, r := int(during.start), int(during.end)
	first, last := l, r-1
	for _, level := range t.levels {
		nodes := tree[level:]
		found |= nodes[first].always | nodes[last].always
		if l < r {
			up, down := wholeNodes(l, r)
			for _, n := range nodes[l:up] {
				found |= n.ever
			}
			for _, n := range nodes[down:r] {
				found |= n.ever
			}
			l, r = up>>fanBits, down>>fanBits
		}
		first, last = first>>fanBits, last>>fanBits
	}
	return found
}
