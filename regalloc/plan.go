package regalloc

// The planner packs groups into the file, like shapes into a strip whose length is time. Each group goes to the lowest
// place that is free over all its members' ranges, or to one that its hints like better if that costs no register.
//
// Single values taken in order of definition pack perfectly; wide groups do not, and no one order suits every function.
// So the planner tries a few, moving forward the groups that fared badly, until one wastes next to nothing: it is near
// the pressure, which is a lower bound, and keeps its parity hints. A group that fits nowhere stays homeless,
// and assignment finds it registers as it goes.

import (
	"cmp"
	"slices"
)

type planner struct {
	*coalescer
	origins []int32 // by group: the cell of its origin, or homeless
	kept    []int32 // the origins of the best plan so far
	work    int64   // the weight of all instructions
	top     int32   // one more than the highest cell planned

	shapes       []shape
	queue        []ticket // the order in which a plan places the shapes
	limit        int32    // no plan goes beyond this cell
	taken        timetable
	orientations []int8 // by parity class: 0 until known, then 1 + the parity of its even members
}

const homeless = -1 << 20

// A shape is what decides a group's turn.
type shape struct {
	group          int32
	width, depth   int32
	start, area    int32
	prefer         int32 // for its lowest cell, or none
	urgency        int32
	grievances     int32 // how many plans have treated it badly
	halves, parity bool  // some member is a half, or has a parity hint
}

// A ticket is a shape's place in an order.
type ticket struct {
	key   int64
	shape int32
}

type order uint8

const (
	widest order = iota // and among equals the longest lived
	earliest
	hottest // then widest; for when some must go without
)

type strategy struct {
	order order
	again bool  // the groups that fared badly since the order was chosen go first
	slack int32 // registers beyond the goal that a parity hint may take
}

var strategies = [...]strategy{
	{order: widest},
	{order: widest, again: true},
	{order: widest, again: true, slack: 2},
	{order: earliest},
	{order: earliest, again: true},
}

// An outcome is what a plan gives up. Weights count a value as often as it might be computed.
type outcome struct {
	homeless int64 // the weight of the groups
	waste    int64 // in thousandths: of the registers needed, plus of the work
}

func (o outcome) better(than outcome) bool {
	return o.homeless < than.homeless || o.homeless == than.homeless && o.waste < than.waste
}

// weight estimates how often code at a loop depth runs.
func weight(depth int32) int64 { return 1 << (3 * min(depth, 6)) }

func (p *planner) plan(c *coalescer) {
	p.coalescer = c
	p.limit = p.cells
	if p.file == Vectors {
		p.limit = min(p.cells, (p.pressure()*3/2+2*p.widest+63)&^63)
	}
	p.describeGroups()
	if p.pressure() > p.capacity {
		p.try(strategy{order: hottest})
		return
	}

	const negligible = 20
	var best outcome
	for i, s := range strategies {
		if o := p.try(s); i == 0 || o.better(best) {
			best, p.kept = o, append(p.kept[:0], p.origins...)
		}
		if best.better(outcome{waste: negligible}) {
			break
		}
	}
	if !slices.Equal(p.kept, p.origins) {
		p.restore()
	}
}

// restore goes back to the plan that was kept.
func (p *planner) restore() {
	p.clear()
	for _, t := range p.queue {
		if sh := &p.shapes[t.shape]; p.kept[sh.group] != homeless {
			p.place(sh, p.kept[sh.group]+p.groups.groups[sh.group].lo)
		}
	}
	p.reserveFixed()
}

func (p *planner) roundUp(cells int32) int32 { return (cells + p.perReg - 1) &^ (p.perReg - 1) }

// goal returns how many cells a plan may use for free. SGPRs never limit occupancy.
func (p *planner) goal() int32 {
	if p.file == Scalars {
		return p.cells
	}
	return p.roundUp(max(p.pressure(), p.widest))
}

// Urgencies: pinned groups go first, then those that prefer a register.
const (
	urgentPin = iota
	urgentPreference
	notUrgent
)

func (p *planner) describeGroups() {
	p.work = 1
	for i := range p.blocks {
		p.work += int64(p.blocks[i].insts.len()) * weight(p.blocks[i].depth)
	}
	p.shapes = room(p.shapes, len(p.groups.groups))
	classes := int32(0)
	for i := range p.groups.groups {
		g := &p.groups.groups[i]
		if g.first == none || p.values[g.first].constant() {
			continue
		}
		s := shape{group: int32(i), width: g.width(), start: p.positions, prefer: none, urgency: notUrgent}
		for id := g.first; id != none; id = p.members[id].next {
			v := &p.values[id]
			s.start, s.depth = min(s.start, v.def), max(s.depth, v.depth)
			for _, r := range of(p.ranges, v.ranges) {
				s.area += (r.end - r.start) * v.size
			}
			if v.block == none {
				continue
			}
			desc := &p.fn.values[v.name]
			s.halves = s.halves || desc.class == Half
			if desc.prefer != noReg && desc.prefer.File() == p.file {
				s.prefer, s.urgency = p.cellOf(desc.prefer)-p.members[id].offset+g.lo, urgentPreference
			}
			if desc.parityClass != none && p.file == Vectors {
				s.parity, classes = true, max(classes, desc.parityClass+1)
			}
		}
		if g.pinned {
			s.prefer, s.urgency = g.pin+g.lo, urgentPin
			p.limit = max(p.limit, s.prefer+s.width)
		}
		p.shapes = append(p.shapes, s)
	}
	p.orientations = zeroed(p.orientations, classes)
}

func (p *planner) sortShapes(how strategy) {
	// Short encodings reach only the halves of v0 to v127.
	halvesFirst := p.pressure() > 128*p.perReg
	p.queue = room(p.queue, len(p.shapes))
	for i := range count(p.shapes) {
		s := &p.shapes[i]
		major, minor := int64(maxCells-max(s.width, p.perReg)), int64(s.start)
		switch {
		case s.urgency == urgentPin:
			major = 0
		case s.urgency == urgentPreference: // short lives in inner loops, so that many get their wish
			major, minor = int64(maxCells-min(s.depth, maxCells)), int64(s.area)
		case how.order == earliest:
			major = 0
		default:
			minor = 1<<31 - int64(s.area)
		}
		if how.order == hottest && s.urgency == notUrgent {
			major += int64(maxCells-min(s.depth, maxCells)) << 10
		}
		if halvesFirst && !s.halves {
			major += 1 << 20
		}
		if !how.again {
			s.grievances = 0
		}
		p.queue = append(p.queue, ticket{int64(s.urgency)<<60 | int64(15-s.grievances)<<56 | major<<32 | minor, i})
	}
	slices.SortFunc(p.queue, func(a, b ticket) int {
		if a.key == b.key {
			return int(a.shape - b.shape)
		}
		return cmp.Compare(a.key, b.key)
	})
}

func (p *planner) clear() {
	p.origins, p.top = zeroed(p.origins, len(p.groups.groups)), 0
	for i := range p.origins {
		p.origins[i] = homeless
	}
	clear(p.orientations)
	p.taken.reset(p.positions, p.limit)
}

// try makes a plan.
func (p *planner) try(s strategy) (o outcome) {
	p.sortShapes(s)
	p.clear()
	reserved, unpaired := false, int64(0)
	for _, t := range p.queue {
		sh := &p.shapes[t.shape]
		if sh.urgency != urgentPin && !reserved {
			p.reserveFixed()
			reserved = true
		}
		base, lost := p.choose(sh, s), int64(0)
		if base == none {
			o.homeless += int64(sh.width) * weight(sh.depth)
		} else {
			lost = p.place(sh, base)
		}
		if unpaired += lost; base == none || lost > 0 || base+sh.width > p.goal() {
			sh.grievances++
		}
	}
	// A value of the wrong parity spoils a pair where it is computed, and about one more where it is used.
	o.waste = 1000*int64(max(p.roundUp(p.top)-p.goal(), 0))/int64(max(p.goal(), 1)) + 1000*2*unpaired/p.work
	return o
}

// reserveFixed keeps the cells of the fixed operands whose groups could not be placed there.
func (p *planner) reserveFixed() {
	for i := range count(p.operands) {
		op := &p.operands[i]
		if op.fixed == none || p.homeOf(i) == op.fixed {
			continue
		}
		for _, part := range p.partsOf(op) {
			v, pos := &p.values[part.value], p.insts[op.inst].pos
			during := only(pos)
			if op.def {
				during = p.ranges[v.ranges.start]
			}
			p.taken.take(during, op.fixed+part.offset, v.size)
		}
	}
}

// choose returns the cell for a group's lowest member, or none.
func (p *planner) choose(sh *shape, s strategy) int32 {
	g := &p.groups.groups[sh.group]
	free := p.bases(sh.width, g.align, g.phase+g.lo)
	free.intersect(below(p.limit - sh.width + 1))
	p.excludeTaken(&free, g)
	if sh.prefer >= 0 && sh.prefer < maxCells && free.has(sh.prefer) {
		return sh.prefer
	}
	if p.file == Scalars {
		free.favor(below(maxSGPRs - sh.width + 1)) // leave VCC to those who ask for it
	}
	ceiling := max(p.goal(), p.roundUp(p.top))
	if sh.parity {
		if right, known := p.parityBases(g); known {
			right.intersect(below(max(ceiling, p.goal()+s.slack*p.perReg) - sh.width + 1))
			free.favor(right)
		}
	}
	// A load can be issued earlier if its register was not freed just before. Only single registers and scalars
	// are indulged, since spreading wide groups out would leave gaps.
	if (sh.width <= p.perReg || p.file == Scalars) && p.values[g.first].slow && free.favor(below(ceiling-sh.width+1)) {
		const lead = 8 // positions
		var recent cellSet
		quiet, def := free, p.values[g.first].def
		p.taken.collect(interval{max(def-lead, 0), def}, &recent)
		quiet.exclude(&recent, 0, sh.width)
		free.favor(quiet)
	}
	return free.first()
}

// excludeTaken removes the bases at which some member of a group would meet a group already placed.
func (p *planner) excludeTaken(bases *cellSet, g *group) {
	for id := g.first; id != none; id = p.members[id].next {
		var taken cellSet
		v := &p.values[id]
		for _, r := range of(p.ranges, v.ranges) {
			p.taken.collect(r, &taken)
		}
		bases.exclude(&taken, p.members[id].offset-g.lo, v.size)
	}
}

// parityOf returns a member's parity class, or none, and the orientation that it would give the class from base.
func (p *planner) parityOf(g *group, id valueID, base int32) (class int32, orientation int8) {
	v := &p.values[id]
	if v.block == none {
		return none, 0
	}
	desc, parity := &p.fn.values[v.name], (base+p.members[id].offset-g.lo)/p.perReg&1
	if desc.odd {
		parity ^= 1
	}
	return desc.parityClass, int8(1 + parity)
}

// parityBases returns the bases that suit most of a group's members whose classes have an orientation.
func (p *planner) parityBases(g *group) (bases cellSet, known bool) {
	base, votes := (g.phase+g.lo)&(g.align-1), 0
	for id := g.first; id != none; id = p.members[id].next {
		switch class, orientation := p.parityOf(g, id, base); {
		case class == none || p.orientations[class] == 0:
		case p.orientations[class] == orientation:
			votes++
		default:
			votes--
		}
	}
	if votes < 0 {
		base += p.perReg
	}
	return every(2*p.perReg, base), votes != 0
}

// place puts a group at base, and returns the weight of the members that get the wrong parity.
func (p *planner) place(sh *shape, base int32) (unpaired int64) {
	g := &p.groups.groups[sh.group]
	origin := base - g.lo
	p.origins[sh.group], p.top = origin, max(p.top, base+sh.width)
	for id := g.first; id != none; id = p.members[id].next {
		v := &p.values[id]
		for _, r := range of(p.ranges, v.ranges) {
			p.taken.take(r, origin+p.members[id].offset, v.size)
		}
		if sh.parity {
			switch class, orientation := p.parityOf(g, id, base); {
			case class == none:
			case p.orientations[class] == 0:
				p.orientations[class] = orientation
			case p.orientations[class] != orientation:
				unpaired += weight(v.depth)
			}
		}
	}
	return unpaired
}

// home returns the cell planned for a value, which is negative if it has none.
func (p *planner) home(v valueID) int32 {
	m := p.members[v]
	return p.origins[m.group] + m.offset
}

// homeOf returns the cell planned for an operand, which is negative if it has none.
func (p *planner) homeOf(op int32) int32 {
	a := p.anchors[op]
	return p.home(a.value) - a.offset
}
