package syntax

// Statements and blocks. Only declarations have productions: a short command would spend more on
// building productions for the other statements than on parsing them.

import (
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/krnlang/krn/lang/internal/report"
)

func (p *parser) statement() Node {
	first := p.lex.Peek()
	attrs := p.attributes()
	keyword := p.lex.Peek()
	switch keyword.Value {
	case "while":
		n := &While{Attrs: attrs, Cond: p.condition(), Body: p.block()}
		n.Span = p.from(first)
		return n
	case "for":
		n := p.forHeader()
		n.Attrs, n.Body = attrs, p.block()
		n.Span = p.from(first)
		return n
	}
	if attrs != nil {
		panic(&failure{at: keyword, expected: "`for` or `while`"})
	}
	switch keyword.Value {
	case "{":
		return p.block()
	case "if":
		return p.ifElse()
	case "const":
		return spanned(p, &constRule)
	case "let", "var", "shared":
		n := spanned(p, &localRule)
		n.Keyword = keyword.Value
		return n
	case "break", "continue":
		p.lex.Next()
		return &Jump{p.end(first), keyword.Value}
	case "return":
		n := new(Return)
		if p.lex.Next(); startsExpr(p.lex.Peek()) {
			n.Value = p.tokens().expr()
		}
		n.Span = p.end(first)
		return n
	case ";", ")", "else", "type":
		panic(&failure{at: keyword, expected: "a statement"})
	}
	n := &Simple{Left: p.tokens().expr()}
	if t := p.lex.Peek(); t.Value == "=" || t.Type == updateToken {
		n.Op, n.Right = p.lex.Next().Value, p.tokens().expr()
	}
	n.Span = p.end(first)
	return n
}

// end takes the semicolon of a statement, and returns the statement's span.
func (p *parser) end(first *lexer.Token) report.Span {
	p.tokens().expect(";")
	return p.from(first)
}

func (p *parser) forHeader() *For {
	n, e := new(For), p.tokens()
	e.next()
	n.Name = e.name()
	e.expect("in")
	n.From = e.expr()
	e.expect("..")
	if n.To = e.expr(); e.accept("step") {
		n.Step = e.expr()
	}
	return n
}

// condition parses an if or a while up to its block.
func (p *parser) condition() Expr {
	p.lex.Next()
	return p.tokens().expr()
}

func (p *parser) enter() {
	if p.nesting++; p.nesting > report.MaxNesting {
		panic(tooDeep(p.lex.Peek()))
	}
}

func (p *parser) ifElse() *If {
	first := p.lex.Peek()
	p.start = p.lex.MakeCheckpoint()
	n := &If{Cond: p.condition(), Then: p.block()}
	if p.lex.Peek().Value == "else" {
		p.start = p.lex.MakeCheckpoint()
		p.lex.Next()
		if p.lex.Peek().Value == "if" {
			p.enter()
			n.Else = p.ifElse()
			p.nesting--
		} else {
			n.Else = p.block()
		}
	}
	n.Span = p.from(first)
	return n
}

func (p *parser) block() *Block {
	opening := p.lex.Peek()
	if opening.Value != "{" {
		panic(&failure{at: opening, expected: "`{`"})
	}
	p.enter()
	p.lex.Next()
	b := &Block{}
	for {
		t := p.lex.Peek()
		if t.Value == "}" {
			p.lex.Next()
			break
		}
		if t.EOF() || startsDeclaration(t) || p.startsKernel() {
			if p.firstOnLine(t) {
				p.log.Errorf(spanOf(t), "expected `}`, found %s", describe(t)).Note(spanOf(opening), "this `{` is still open")
			}
			b.Stmts = append(b.Stmts, &Bad{spanOf(t)})
			break
		}
		b.Stmts = append(b.Stmts, p.recovering(false))
	}
	p.nesting--
	b.Span = p.from(opening)
	return b
}

// startsKernel reports whether the next tokens are the attribute that most kernels begin with.
func (p *parser) startsKernel() bool {
	at := p.lex.RawCursor()
	return p.lex.Peek().Value == "@" && p.lex.Range(at+1, at+2)[0].Value == "workgroup"
}
