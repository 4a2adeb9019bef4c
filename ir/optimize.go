package ir

// The optimiser's pipeline. A pass reads the current kernel and writes a draft, and the sweep copies
// the live part of the draft back. All buffers belong to one pooled optimizer.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
)

// Options steer [Kernel.Optimize].
type Options struct {
	Level  int      // 0 runs only what code generation needs
	Verify bool     // check the kernel after every pass
	Skip   []string // passes to leave out, from [OptionalPasses]

	// Dump, if set, sees the kernel after each pass. It must not keep it.
	Dump func(pass string, k *Kernel)
}

type pass struct {
	name     string
	run      func(*optimizer) error
	optional bool
}

var passes = [...]pass{
	{name: "promote", run: (*optimizer).promote},
	{name: "unroll", run: (*optimizer).unrollAsRequired},
	{name: "unroll-by-cost", run: (*optimizer).unrollByCost, optional: true},
	{name: "promote-indexed", run: (*optimizer).promoteIndexed, optional: true},
	{name: "expand", run: (*optimizer).expand},
	{name: "narrow", run: (*optimizer).narrow, optional: true},
	{name: "reassociate", run: (*optimizer).reassociate, optional: true},
	{name: "rotate", run: (*optimizer).rotate, optional: true},
	{name: "address", run: (*optimizer).address, optional: true},
	{name: "merge", run: (*optimizer).merge, optional: true},
	{name: "move", run: (*optimizer).move, optional: true},
	{name: "keep", run: (*optimizer).keep, optional: true},
	{name: "prefetch", run: (*optimizer).prefetch, optional: true},
	{name: "tidy", run: (*optimizer).tidy},
}

// OptionalPasses returns the names that [Options.Skip] may hold, in the order of the passes.
func OptionalPasses() []string {
	var names []string
	for _, p := range passes {
		if p.optional {
			names = append(names, p.name)
		}
	}
	return names
}

type optimizer struct {
	Options
	ctx          context.Context
	k            *Kernel // the input, and then swept
	draft, swept Kernel
	simplified   bool // k came from the simplifying Builder
	hasOutline   bool // the rewriter's outline describes k
	surveyed     bool // divergent, memory and nest describe k

	known     knowledge
	divergent divergence
	memory    aliasing
	nest      nesting

	memo         memo
	rewriter     rewriter
	sweeper      sweeper
	promoter     promoter
	unroller     unroller
	narrower     narrower
	addresser    addresser
	reassociator reassociator
	merger       merger
	keeper       keeper
	prefetcher   prefetcher
	mover        mover
}

var optimizers sync.Pool

// maxPooledSize keeps the buffers of a huge kernel from outliving it.
const maxPooledSize = 1 << 18

// Optimize returns the kernel in the form that code generation takes, and leaves k as it is.
//
// The result has no variables and no dead code; its leaves stand first, once each; nothing follows an
// Exit that is always taken, and the Else or End after one has no operands; and it has no operation
// that the hardware lacks. A loop that cannot be unrolled as it demands is reported as an [*Error].
func (k *Kernel) Optimize(ctx context.Context, opts Options) (*Kernel, error) {
	for _, name := range opts.Skip {
		if !slices.Contains(OptionalPasses(), name) {
			return nil, fmt.Errorf("no optional pass is called %q", name)
		}
	}
	o := newOptimizer(ctx, k, opts)
	for i := range passes {
		if p := &passes[i]; !p.optional || opts.Level > 0 && !slices.Contains(opts.Skip, p.name) {
			if err := o.runPass(p); err != nil {
				return nil, err
			}
		}
	}
	result := *o.k
	result.insts, result.lists = slices.Clone(result.insts), slices.Clone(result.lists)
	if cap(o.draft.insts) <= maxPooledSize {
		optimizers.Put(o)
	}
	return &result, nil
}

func newOptimizer(ctx context.Context, k *Kernel, opts Options) *optimizer {
	o, ok := optimizers.Get().(*optimizer)
	if !ok {
		o = new(optimizer)
	}
	o.Options, o.ctx = opts, ctx
	o.advance(k, false)
	o.rewriter.memo, o.rewriter.cheap = &o.memo, 0
	return o
}

func (o *optimizer) runPass(p *pass) (err error) {
	name := o.k.header.Name
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *Error: // from checkSize
			err = cause
		default:
			err = fmt.Errorf("internal error in pass %s of kernel %s: %v", p.name, name, cause)
		}
	}()
	if err := o.ctx.Err(); err != nil {
		return err
	}
	if err := p.run(o); err != nil {
		return err
	}
	if o.Dump != nil {
		o.Dump(p.name, o.k)
	}
	if o.Verify {
		if err := o.k.Verify(); err != nil {
			return fmt.Errorf("internal error in pass %s of kernel %s: %w", p.name, name, err)
		}
	}
	return nil
}

// maxSize is how many instructions a pass may make, unless it was given nearly as many.
const maxSize = maxUnrolledSize + maxUnrolledSize/4

// checkSize abandons the pass if its draft of src has grown too large. Long operand lists count too.
func (b *Builder) checkSize(src *Kernel) {
	if limit := max(maxSize, len(src.insts)+len(src.insts)/4); len(b.k.insts)+len(b.k.lists)/8 > limit {
		panic(&Error{cmp.Or(b.pos, src.header.Pos), fmt.Sprintf("the kernel grows past the limit of %d instructions here", limit)})
	}
}

// sweep makes the live part of the draft the current kernel.
func (o *optimizer) sweep(simplified bool) {
	o.sweeper.sweep(&o.swept, &o.draft)
	o.advance(&o.swept, simplified)
}

func (o *optimizer) advance(k *Kernel, simplified bool) {
	o.k, o.rewriter.src, o.simplified, o.hasOutline, o.surveyed = k, k, simplified, false, false
}

// outlined returns the rewriter, ready to copy the current kernel.
func (o *optimizer) outlined() *rewriter {
	if !o.hasOutline {
		o.rewriter.outline.analyze(o.k)
		o.hasOutline = true
	}
	return &o.rewriter
}

func (o *optimizer) rewrite(pass visitor) {
	o.outlined().copyKernel(&o.draft, pass)
	o.sweep(true)
}

func (o *optimizer) promote() error {
	o.promoter.plan(o.k, nil)
	o.promoter.promote(&o.draft)
	o.sweep(false)
	return nil
}

// promoteMore promotes the private objects that have become fit for it, and reports whether there were any.
func (o *optimizer) promoteMore(known *knowledge) bool {
	if !o.k.hasPrivateObject() {
		return false
	}
	if known != nil {
		known.analyze(o.k)
	}
	if !o.promoter.plan(o.k, known) {
		return false
	}
	o.promoter.promote(&o.draft)
	o.sweep(false)
	return true
}

func (k *Kernel) hasPrivateObject() bool {
	for v := Value(1); v < k.Limit() && k.Op(v).isLeaf(); v++ {
		if k.Op(v) == Address && k.objects[k.Imm(v)].Space == Private {
			return true
		}
	}
	return false
}

// maxRounds limits how often passes that feed each other are repeated.
const maxRounds = 16

// unrollAsRequired runs the same at every level, so that the same programs are accepted.
func (o *optimizer) unrollAsRequired() error {
	u := &o.unroller
	for round := 0; ; round++ {
		before := o.k.Limit()
		if err := o.unroll(false, false); err != nil {
			return err
		}
		promoted := o.promoteMore(nil)
		switch progress := round < maxRounds && (promoted || u.unrolled || o.k.Limit() != before); {
		case u.unknown != 0 && !progress:
			return &Error{u.unknownPos, "@unroll needs a loop whose number of turns is known at compile time"}
		case u.unknown == 0 && (!progress || !promoted || !o.k.hasPrivateObject()):
			return nil
		}
	}
}

func (o *optimizer) unroll(byCost, outer bool) error {
	u := &o.unroller
	u.ctx, u.divergent = o.ctx, &o.divergent
	if byCost {
		o.divergent.analyze(o.k)
	}
	u.start(o.outlined(), byCost, outer)
	o.rewriter.copyKernel(&o.draft, u)
	if u.err == nil {
		o.sweep(true)
	}
	return u.err
}

func (o *optimizer) unrollByCost() error {
	o.rewriter.cheap = cheapIf
	for round := 0; round < 4 && o.k.has(Loop); round++ {
		if err := o.unroll(true, round > 0); err != nil {
			return err
		}
		if o.unroller.unrolled {
			o.promoteMore(nil)
		}
		if !o.unroller.again || round > 0 && !o.unroller.unrolled {
			break
		}
	}
	return nil
}

func (o *optimizer) promoteIndexed() error {
	o.promoteMore(&o.known)
	return nil
}

func (o *optimizer) expand() error {
	if o.Level > 0 {
		o.rewriter.cheap = cheapIf
	}
	if o.k.needsExpansion(&o.draft) || !o.simplified || !o.outlined().isTidy() {
		o.rewrite(lowerer{&o.rewriter})
	}
	return nil
}

func (o *optimizer) rotate() error {
	if o.k.has(Loop) {
		o.rewrite(rotator{&o.rewriter})
	}
	return nil
}

func (o *optimizer) narrow() error {
	if o.narrower.rewriter = &o.rewriter; o.narrower.plan() {
		o.rewrite(&o.narrower)
	}
	return nil
}

// survey brings the analyses that most passes read up to date, and returns the rewriter.
func (o *optimizer) survey() *rewriter {
	if !o.surveyed {
		o.nest.analyze(o.k)
		o.divergent.analyze(o.k)
		o.memory.analyze(o.k)
		o.surveyed = true
	}
	return &o.rewriter
}

func (o *optimizer) reassociate() error {
	r := &o.reassociator
	if *r = (reassociator{rewriter: o.survey(), nest: &o.nest, divergent: &o.divergent}); r.plan() {
		o.rewrite(r)
	}
	return nil
}

func (o *optimizer) address() error {
	a := &o.addresser
	a.rewriter, a.nest, a.known, a.divergent, a.memory = o.survey(), &o.nest, &o.known, &o.divergent, &o.memory
	o.known.analyze(o.k)
	a.plan()
	o.rewrite(a)
	return nil
}

func (o *optimizer) merge() error {
	m := &o.merger
	m.rewriter, m.nest, m.divergent, m.memory = o.survey(), &o.nest, &o.divergent, &o.memory
	if m.plan() {
		o.rewrite(m)
	}
	return nil
}

func (o *optimizer) move() error {
	m := &o.mover
	m.rewriter, m.nest, m.divergent, m.memory = o.survey(), &o.nest, &o.divergent, &o.memory
	if m.plan() {
		o.rewrite(m)
	}
	return nil
}

func (o *optimizer) keep() error {
	if !o.k.has(Loop) {
		return nil
	}
	p := &o.keeper
	p.rewriter, p.nest, p.memory = o.survey(), &o.nest, &o.memory
	if !p.plan() {
		return nil
	}
	o.rewrite(p)
	return o.promote()
}

func (o *optimizer) prefetch() error {
	if !o.k.has(Loop) || !o.k.has(Barrier) {
		return nil
	}
	p := &o.prefetcher
	p.rewriter, p.nest, p.divergent, p.memory, p.pressure = o.survey(), &o.nest, &o.divergent, &o.memory, &o.mover.pressure
	if p.plan() {
		o.rewrite(p)
	}
	return nil
}

// tidy repeats the plain rewrite until control flow is as simple as it can make it.
func (o *optimizer) tidy() error {
	for round := 0; round < maxRounds && (!o.outlined().isTidy() || !o.simplified); round++ {
		o.rewriter.copyKernel(&o.draft, nil)
		o.sweep(true)
	}
	return nil
}
