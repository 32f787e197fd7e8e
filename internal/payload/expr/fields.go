package expr

import (
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// Most expressions read a field or two of a larger object, and building the rest of that
// object would cost more than running them. This file finds those fields.

// Fields returns the only members of its input that an expression can read. If it may
// use the input in another way, known is false.
func (e *Expr) Fields() (names []string, known bool) { return e.fields.names, e.fields.known }

type fields struct {
	names []string
	known bool
}

// fieldsOf knows the usual forms, and gives up on every other.
func fieldsOf(query *gojq.Query) fields {
	f := fields{known: true}
	f.query(query)
	return f
}

func (f *fields) add(name string) {
	if !slices.Contains(f.names, name) {
		f.names = append(f.names, name)
	}
}

// query looks at a part of the expression whose "." is the input.
func (f *fields) query(q *gojq.Query) {
	switch {
	case q == nil:
	case len(q.FuncDefs) > 0 || len(q.Patterns) > 0:
		f.known = false
	case q.Term != nil:
		f.term(q.Term)
	case q.Op == gojq.OpPipe: // the right side sees only what the left gives it
		f.query(q.Left)
	case onlyCombines(q.Op):
		f.query(q.Left)
		f.query(q.Right)
	default:
		f.known = false
	}
}

// onlyCombines is false of the assignments, whose result is the whole input.
func onlyCombines(op gojq.Operator) bool {
	switch op {
	case gojq.OpComma, gojq.OpAdd, gojq.OpSub, gojq.OpMul, gojq.OpDiv, gojq.OpMod, gojq.OpAnd, gojq.OpOr, gojq.OpAlt,
		gojq.OpEq, gojq.OpNe, gojq.OpGt, gojq.OpLt, gojq.OpGe, gojq.OpLe:
		return true
	}
	return false
}

func (f *fields) term(t *gojq.Term) {
	switch t.Type {
	case gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber:
	case gojq.TermTypeIndex:
		f.add(t.Index.Name)
		f.known = f.known && t.Index.Name != ""
	case gojq.TermTypeFunc: // a variable is written as a function, and a real one gets the input
		f.known = f.known && strings.HasPrefix(t.Func.Name, "$")
	case gojq.TermTypeString:
		f.interpolations(t.Str)
	case gojq.TermTypeQuery:
		f.query(t.Query)
	case gojq.TermTypeArray:
		f.query(t.Array.Query)
	case gojq.TermTypeUnary:
		f.term(t.Unary.Term)
	case gojq.TermTypeObject:
		f.object(t.Object)
	default:
		f.known = false
	}
	for _, suffix := range t.SuffixList {
		if index := suffix.Index; index != nil { // in .a[.b], both are fields of the input
			f.interpolations(index.Str)
			f.query(index.Start)
			f.query(index.End)
		}
	}
}

func (f *fields) interpolations(s *gojq.String) {
	if s == nil {
		return
	}
	for _, q := range s.Queries {
		f.query(q)
	}
}

func (f *fields) object(o *gojq.Object) {
	for _, member := range o.KeyVals {
		switch {
		case member.Val != nil:
			f.interpolations(member.KeyString)
			f.query(member.KeyQuery)
			f.query(member.Val)
		case member.Key == "":
			f.known = false
		default: // {a} stands for {a: .a}
			f.add(member.Key)
		}
	}
}
