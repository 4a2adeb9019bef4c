// Package syntax parses krn source into a tree that keeps every position, parenthesis and comment.
//
// The struct tags in this file are the grammar of declarations, in a file or in a block, which participle
// reads. The parser in parse.go chooses among its productions by the first token and recovers from errors.
// statement.go nests the blocks and strings expressions together, and expr.go parses those and types.
package syntax

import "github.com/krnlang/krn/lang/internal/report"

// A Node is any part of the tree.
type Node interface{ Extent() report.Span }

// A File is a parsed source file.
type File struct {
	report.File
	Decls    []Node        // *Import, *Const, *Alias, *Struct, *Func, *Assert or *Bad
	Comments []report.Span // in order, with their markers
	// Unparsed holds the names in text that an error made the parser skip. Any of them may be declared there.
	Unparsed map[string]bool
}

// A Bad stands for a declaration or statement with a syntax error.
type Bad struct{ report.Span }

// An Import adds the top-level names of another file.
type Import struct {
	report.Span
	Path String `parser:"'import' @@ ';'"`
}

// A Const declares a constant, at the top level or in a block.
type Const struct {
	report.Span
	Name  Name `parser:"'const' @@"`
	Type  Type `parser:"(':' @@)?"`
	Value Expr `parser:"'=' @@ ';'"`
}

// An Alias gives a type another name.
type Alias struct {
	report.Span
	Name Name `parser:"'type' @@"`
	Type Type `parser:"'=' @@ ';'"`
}

// A Struct declares a struct type.
type Struct struct {
	report.Span
	Name   Name     `parser:"'struct' @@"`
	Fields []*Field `parser:"'{' @@ (',' (?! ',') @@?)* '}'"`
}

// A Field is a member of a struct.
type Field struct {
	Name Name `parser:"@@"`
	Type Type `parser:"':' @@"`
}

// A Func declares a fn or a kernel.
type Func struct {
	report.Span
	Attrs  []*Attr
	Kernel bool
	Name   Name
	Generics
	Signature
	Body *Block
}

// Generics are the type parameters of a fn.
type Generics struct {
	TypeParams []Name `parser:"'<' @@ (',' (?! ',') @@?)* '>'"`
}

// A Signature is what a fn or a kernel takes and gives.
type Signature struct {
	Params []*Param `parser:"'(' (@@ (',' (?! ',') @@?)*)? ')'"`
	Result Type     `parser:"('->' @@)?"`
}

// A Param is a parameter of a fn or a kernel.
type Param struct {
	Attrs []*Attr `parser:"@@*"`
	Name  Name    `parser:"@@"`
	Type  Type    `parser:"':' @@"`
}

// An Attr is an attribute of a kernel, a parameter or a loop.
type Attr struct {
	Name Name   `parser:"'@' @@"`
	Args []Expr `parser:"('(' @@ (',' (?! ',') @@?)* ')')?"`
}

// An Assert is checked at compile time. In a block, assert is an ordinary call.
type Assert struct {
	report.Span
	Args []Expr `parser:"'assert' '(' @@ (',' (?! ',') @@?)* ')' ';'"`
}

// A Block is statements in braces.
type Block struct {
	report.Span
	Stmts []Node // *Const, *Block, *Local, *Simple, *If, *While, *For, *Jump, *Return or *Bad
}

// A Local declares a name with let, var or shared. The checker knows which need a type or a value.
type Local struct {
	report.Span
	Keyword string
	Name    Name `parser:"('let' | 'var' | 'shared') @@"`
	Type    Type `parser:"(':' @@)?"`
	Value   Expr `parser:"('=' @@)? ';'"`
}

// A Simple is an assignment or, without Op, a call.
type Simple struct {
	report.Span
	Left  Expr
	Op    string
	Right Expr
}

// An If is a conditional statement.
type If struct {
	report.Span
	Cond Expr
	Then *Block
	Else Node // nil, *If or *Block
}

// A While loops on a condition.
type While struct {
	report.Span
	Attrs []*Attr
	Cond  Expr
	Body  *Block
}

// A For loops over a range.
type For struct {
	report.Span
	Attrs []*Attr
	Name  Name
	From  Expr
	To    Expr
	Step  Expr // or nil
	Body  *Block
}

// A Jump is break or continue.
type Jump struct {
	report.Span
	Keyword string
}

// A Return leaves a fn or a kernel.
type Return struct {
	report.Span
	Value Expr // or nil
}

// A Type is a *Name, an *ArrayType or a *PointerType.
type Type interface {
	Node
	typeNode()
}

// An ArrayType is [Len]Elem.
type ArrayType struct {
	report.Span
	Len  Expr
	Elem Type
}

// A PointerType is *Elem or *const Elem.
type PointerType struct {
	report.Span
	Const bool
	Elem  Type
}

func (*Name) typeNode()        {}
func (*ArrayType) typeNode()   {}
func (*PointerType) typeNode() {}

// An Expr is a *Name or one of the types below.
type Expr interface {
	Node
	exprNode()
}

// A Name is an identifier.
type Name struct {
	report.Span
	Text string
}

// A Number is an integer or float literal. Text is well formed: the lexer has reported and mended any fault.
type Number struct {
	report.Span
	Text  string
	Float bool
}

// A Bool is true or false.
type Bool struct {
	report.Span
	Value bool
}

// A String is a string literal.
type String struct {
	report.Span
	Value string // without quotes and escapes
}

// A Paren is (X).
type Paren struct {
	report.Span
	X Expr
}

// A Unary is Op X.
type Unary struct {
	report.Span
	Op Op
	X  Expr
}

// A Binary is X Op Y.
type Binary struct {
	report.Span
	Op    Op
	OpPos report.Pos
	X, Y  Expr
}

// A Ternary is Cond ? Then : Else.
type Ternary struct {
	report.Span
	Cond, Then, Else Expr
}

// An Index is X[Index].
type Index struct {
	report.Span
	X, Index Expr
}

// A Select is X.Name.
type Select struct {
	report.Span
	X    Expr
	Name Name
}

// A Call is Name(Args): a call, a conversion or a constructor.
// With a Type it is bitcast<Type>(Args), load<Type>(Args), asm<Type>(Args) or sizeof(Type).
type Call struct {
	report.Span
	Name Name
	Type Type
	Args []Expr
}

// An Array is [Elems].
type Array struct {
	report.Span
	Elems []Expr
}

func (*Name) exprNode()    {}
func (*Number) exprNode()  {}
func (*Bool) exprNode()    {}
func (*String) exprNode()  {}
func (*Paren) exprNode()   {}
func (*Unary) exprNode()   {}
func (*Binary) exprNode()  {}
func (*Ternary) exprNode() {}
func (*Index) exprNode()   {}
func (*Select) exprNode()  {}
func (*Call) exprNode()    {}
func (*Array) exprNode()   {}

// Unparen returns x without the parentheses around it.
func Unparen(x Expr) Expr {
	for {
		p, ok := x.(*Paren)
		if !ok {
			return x
		}
		x = p.X
	}
}
