package syntax

// This file drives participle.

import (
	"errors"
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2"
)

// A production is the participle parser of one kind of node. It is built when a file first needs it,
// since a short-lived command would otherwise spend more on the grammar than on the file.
type production[T any] struct {
	once   sync.Once
	parser *participle.Parser[T]
}

var (
	importRule    production[Import]
	constRule     production[Const]
	aliasRule     production[Alias]
	structRule    production[Struct]
	genericsRule  production[Generics]
	signatureRule production[Signature]
	assertRule    production[Assert]
	localRule     production[Local]
)

func (r *production[T]) built() *participle.Parser[T] {
	r.once.Do(func() {
		r.parser = participle.MustBuild[T](participle.Lexer(tokenTypes{}), participle.UseLookahead(0),
			participle.ParseTypeWith(parseExpr), participle.ParseTypeWith(parseType))
	})
	return r.parser
}

// attrParser borrows the production that parameters have.
func attrParser() *participle.Parser[Attr] {
	parser, _ := participle.ParserForProduction[Attr](signatureRule.built())
	return parser
}

// parse parses a T. It fails by panicking with a *failure.
func (r *production[T]) parse(p *parser) *T { return parseWith(p, r.built()) }

func parseWith[T any](p *parser, rule *participle.Parser[T]) *T {
	node, err := rule.ParseFromLexer(p.lex, participle.AllowTrailing(true))
	if err != nil {
		panic(p.translate(err))
	}
	return node
}

// translate restates participle's error without the names of Go types.
func (p *parser) translate(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	f := &failure{at: p.lex.Peek(), expected: "a name"}
	text := err.Error()
	_, wanted, found := strings.Cut(text[max(strings.LastIndex(text, `" (expected `), 0):], "(expected ")
	switch wanted = strings.TrimLeft(wanted, "("); {
	case !found && p.previous().Value == "," && !p.inSignature():
		f.expected = "an expression"
	case strings.HasPrefix(wanted, `"`):
		literal, _, _ := strings.Cut(wanted[1:], `"`)
		f.expected = "`" + literal + "`"
	case strings.HasPrefix(wanted, "Expr"):
		f.expected = "an expression"
	case strings.HasPrefix(wanted, "String"):
		f.expected = "a file's name in quotes"
	}
	return f
}
