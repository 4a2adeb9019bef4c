package syntax

import (
	"errors"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/krnlang/krn/lang/internal/report"
)

type parser struct {
	log     *report.Log
	file    *File
	lex     *lexer.PeekingLexer
	start   lexer.Checkpoint // of the declaration or statement in hand
	nesting int
	// faultyLines are those with an error. A second one there is likely an echo of the first.
	faultyLines map[int]bool
}

// newParser returns a parser of the bytes from start to end of f.
func newParser(log *report.Log, f report.File, start, end int) *parser {
	file := &File{File: f}
	s := &scanner{log: log, file: file, text: f.Text[:end], at: start, line: 1}
	lex, _ := lexer.Upgrade(s) // the scanner reports its errors to the log, and returns none
	return &parser{log: log, file: file, lex: lex, start: lex.MakeCheckpoint(), faultyLines: s.faultyLines}
}

// Parse parses a file of log, to which it reports errors. The tree has a Bad node for each.
func Parse(log *report.Log, f report.File) *File {
	p := newParser(log, f, 0, len(f.Text))
	p.declarations()
	return p.file
}

func (p *parser) declarations() {
	for !p.lex.Peek().EOF() {
		p.file.Decls = append(p.file.Decls, p.recovering(true))
	}
}

// ParseDecl parses the one declaration in a part of a file.
func ParseDecl(log *report.Log, f report.File, part report.Span) Node {
	return newParser(log, f, int(part.Start-f.Base), int(part.End-f.Base)).recovering(true)
}

// ParseExpr parses a file that holds one expression. It returns nil after an error.
func ParseExpr(log *report.Log, f report.File) Expr { return parseWhole(log, f, (*exprParser).expr) }

// ParseType parses a file that holds one type. It returns nil after an error.
func ParseType(log *report.Log, f report.File) Type { return parseWhole(log, f, (*exprParser).typ) }

func parseWhole[T Node](log *report.Log, f report.File, parse func(*exprParser) T) (result T) {
	p := newParser(log, f, 0, len(f.Text))
	if fail := attempt(func() {
		node := parse(p.tokens())
		if t := p.lex.Peek(); !t.EOF() {
			panic(&failure{at: t, expected: "the end of the value"})
		}
		result = node
	}); fail != nil {
		p.report(fail)
	}
	return result
}

func attempt(parse func()) (fail *failure) {
	var err error
	func() {
		defer catch(&err)
		parse()
	}()
	fail, _ = errors.AsType[*failure](err)
	return fail
}

// previous returns the last token taken, or the first of the file.
func (p *parser) previous() *lexer.Token {
	at := max(p.lex.RawCursor(), 1)
	return &p.lex.Range(at-1, at)[0]
}

// from returns the span from a token to the last one taken.
func (p *parser) from(first *lexer.Token) report.Span { return spanOf(first).To(spanOf(p.previous())) }

// recovering parses a declaration or a statement. After an error it skips to the next.
func (p *parser) recovering(topLevel bool) (node Node) {
	p.log.Tick()
	first, start, nesting := p.lex.Peek(), p.lex.MakeCheckpoint(), p.nesting
	p.start = start
	fail := attempt(func() {
		if topLevel {
			node = p.declaration()
		} else {
			node = p.statement()
		}
	})
	if fail == nil {
		return node
	}
	p.report(fail)
	p.nesting = nesting
	p.lex.LoadCheckpoint(start)
	p.skip(fail.at, topLevel)
	return &Bad{p.from(first)}
}

// skip passes a faulty declaration or statement, from its start to at least the faulty token.
func (p *parser) skip(faulty *lexer.Token, topLevel bool) {
	braces := 0
	inHeader := p.lex.Peek().Value == "for" || p.lex.Peek().Value == "@" // C's for has semicolons there
	for {
		t := p.lex.Next()
		switch t.Value {
		case "{":
			braces++
		case "}":
			braces--
		}
		if t.Type == nameToken {
			p.file.markUnparsed(t.Value)
		}
		next := p.lex.Peek()
		newLine := next.Pos.Line > t.Pos.Line
		switch {
		case next.EOF():
		case next.Pos.Offset < faulty.Pos.Offset:
			continue
		case newLine && startsDeclaration(next):
		case braces > 0 || next.Value == "else":
			continue
		case next != faulty && (t.Value == "}" && next.Value != ";" || t.Value == ";" && (newLine || !inHeader)):
		case !topLevel && (next.Value == "}" || newLine && (next.Type == keywordToken || next.Value == "@")):
		case topLevel && newLine && (next.Value == "const" || next.Value == "type" || next.Value == "@"):
		default:
			continue
		}
		return
	}
}

func (f *File) markUnparsed(name string) {
	if f.Unparsed == nil {
		f.Unparsed = map[string]bool{}
	}
	f.Unparsed[name] = true
}

// startsDeclaration reports whether t begins something that no block may hold.
func startsDeclaration(t *lexer.Token) bool {
	return t.Value == "fn" || t.Value == "kernel" || t.Value == "struct" || t.Value == "import"
}

func (p *parser) attributes() []*Attr {
	var attrs []*Attr
	for p.lex.Peek().Value == "@" {
		attrs = append(attrs, parseWith(p, attrParser()))
	}
	return attrs
}

func (p *parser) declaration() Node {
	first := p.lex.Peek()
	attrs := p.attributes()
	keyword := p.lex.Peek()
	if keyword.Value == "fn" || keyword.Value == "kernel" {
		n := p.header()
		n.Attrs, n.Body = attrs, p.block()
		n.Span = p.from(first)
		return n
	}
	if attrs != nil {
		panic(&failure{at: keyword, expected: "`kernel`"})
	}
	switch keyword.Value {
	case "import":
		return spanned(p, &importRule)
	case "const":
		return spanned(p, &constRule)
	case "type":
		return spanned(p, &aliasRule)
	case "struct":
		return spanned(p, &structRule)
	case "assert":
		return spanned(p, &assertRule)
	}
	panic(&failure{at: keyword, expected: "a declaration"})
}

// header parses a fn or a kernel up to its body.
func (p *parser) header() *Func {
	n := &Func{Kernel: p.lex.Next().Value == "kernel", Name: p.tokens().name()}
	if p.lex.Peek().Value == "<" {
		n.Generics = *genericsRule.parse(p)
	}
	if t := p.lex.Peek(); t.Value != "(" {
		panic(&failure{at: t, expected: "`(`"})
	}
	n.Signature = *signatureRule.parse(p)
	return n
}

// tokens returns a parser of what no production covers.
func (p *parser) tokens() *exprParser { return &exprParser{lex: p.lex} }

// spanned parses a production that has no block, and gives the node its span.
func spanned[T any, P interface {
	*T
	Node
	SetExtent(report.Span)
}](p *parser, rule *production[T]) P {
	first := p.lex.Peek()
	node := P(rule.parse(p))
	node.SetExtent(p.from(first))
	return node
}
