package eval

import (
	"example.com/mq/internal/lint/reader/source/outline"
)

// A truth says whether a condition holds.
type truth int

const (
	undecided truth = iota - 1
	no
	yes
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

func (t truth) negated() truth {
	if t == undecided {
		return t
	}
	return yes - t
}

// truth decides a simple test of a parameter, where a call gives that parameter a constant.
// Any other variable may change at run time in a way that is not seen.
func (e *Evaluator) truth(x Expression) truth {
	if x.Frame == nil || x.IsEmpty() || x.Len() > 16 || x.Find("&&", "||", "and", "or") >= 0 {
		return undecided
	}
	if x.IsBracketed() {
		return e.truth(x.At(x.Inside(x.From)))
	}
	if x.First() == "!" || x.First() == "not" {
		return e.truth(x.At(x.After(x.From))).negated()
	}
	v := e.passed(x.At(x.Before(x.From + 1)))
	if !v.isFixed() || v.symbol != "" && x.Len() == 1 {
		return undecided
	}
	rest := x.After(x.From + 1)
	switch operator := x.Text(x.From + 1); {
	case x.Len() == 1:
		return truthOf(v.Kind != Null && v.Text != "" && (v.Kind == Text || v.Text != "0" && v.Text != "false"))
	case operator == "is" && rest.First() == "not":
		return e.equals(v, x.At(rest.After(rest.From))).negated()
	case operator == "==" || operator == "===" || operator == "is":
		return e.equals(v, x.At(rest))
	case operator == "!=" || operator == "!==":
		return e.equals(v, x.At(rest)).negated()
	case operator == "." && v.Kind == Text && (rest.First() == "isEmpty" || rest.First() == "empty" || rest.First() == "is_empty"):
		return truthOf(v.Text == "")
	}
	return undecided
}

// passed returns the value of an expression that is only a parameter, where a call gives it one.
func (e *Evaluator) passed(x Expression) Value {
	if x.Frame == nil || x.Len() != 1 {
		return unknown("")
	}
	if home := x.ScopeAt(x.From).HomeOf(x.First()); home == nil || home.Locals[x.First()][0].Kind != outline.Passed {
		return unknown("")
	}
	return e.Value(x)
}

func (e *Evaluator) equals(v Value, x Expression) truth {
	other := e.Value(x)
	if v.symbol != "" || other.symbol != "" {
		return sameSymbol(v.symbol, other.symbol)
	}
	if v.Kind == Null || other.Kind == Null {
		return truthOf(v.Kind == other.Kind)
	}
	if !other.isConstant() && other.Kind != Boolean {
		return undecided
	}
	return truthOf(v.Text == other.Text)
}

// runs says whether the statement at a token of a block has run by the time that here is reached.
func (e *Evaluator) runs(at int, block, here *outline.Scope, frame *Frame) truth {
	result := yes
	for ; block != nil && !block.Encloses(here); block = block.Outer {
		own := undecided
		if block.IsIf || block.Previous != nil {
			own = e.isTaken(block, frame)
		}
		if block.Kind == outline.Switch {
			own = e.isInChosenCase(at, block, frame)
		}
		if own == no {
			return no
		}
		result = min(result, own)
	}
	return result
}

// isTaken says whether an if statement takes one of its branches.
func (e *Evaluator) isTaken(branch *outline.Scope, frame *Frame) truth {
	result := yes
	if branch.IsIf {
		result = e.truth(Expression{Span: branch.Header, Frame: frame})
	}
	for earlier := branch.Previous; earlier != nil && result != no; earlier = earlier.Previous {
		e.steps++
		isSkipped := e.truth(Expression{Span: earlier.Header, Frame: frame}).negated()
		if isSkipped == no {
			return no
		}
		result = min(result, isSkipped)
	}
	return result
}

// Reaches reports whether a scope may run, given the arguments that the frames hold.
func (e *Evaluator) Reaches(scope *outline.Scope, frame *Frame) bool {
	return frame == nil || e.runs(scope.From, scope, scope.Nearest(outline.Function, outline.Root), frame) != no
}

// result returns what the call in a frame returns.
func (e *Evaluator) result(frame *Frame) Value {
	const mostReturns = 32
	function := frame.Function
	if len(function.Returns) > mostReturns {
		return unknown(function.Name)
	}
	var values []Value
	for _, returned := range function.Returns {
		runs := e.runs(returned.From, returned.ScopeAt(returned.From), function, frame)
		if runs != no {
			values = append(values, e.Value(Expression{Span: returned, Frame: frame}))
		}
		if runs == yes {
			break
		}
	}
	// Which return a constant argument selects is not known, and most would be wrong.
	for i := range min(len(frame.Arguments), len(function.Parameters)) {
		if len(values) > 2 && e.argument(frame, i).isFixed() {
			return common(values).named(function.Name)
		}
	}
	return e.oneOf(function, values)
}
