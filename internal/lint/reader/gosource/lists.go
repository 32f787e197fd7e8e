package gosource

import (
	"go/ast"
	"go/token"
	"slices"
	"strconv"
)

// An element is one of a list or a map. The key is nil in a list, and both are nil for elements that are not known.
type element struct {
	key, value ast.Expr
	scope      scope
	choices    []choice
}

// elementsOf returns all that a list or a map may hold, in no particular order, and at least one element.
func (e *evaluator) elementsOf(in scope, node ast.Expr) []element {
	elements := e.gather(in, node)
	if len(elements) == 0 || len(elements) > maxAlternatives {
		return []element{{}}
	}
	return elements
}

func (e *evaluator) gather(in scope, node ast.Expr) (elements []element) {
	if !e.step() {
		return []element{{}}
	}
	e.depth++
	defer func() { e.depth-- }()
	switch n := bare(node).(type) {
	case *ast.Ident:
		if s := in.file.locals[n].symbol; s != nil && len(s.writes) > 0 && (len(s.stores) > 0 || isGrown(s)) {
			return e.gatherWrites(in, s, n.Pos())
		}
	case *ast.CallExpr:
		if isName(n.Fun, "make") {
			return nil
		}
		if isName(n.Fun, "append") && len(n.Args) > 0 {
			return append(e.gather(in, n.Args[0]), e.gatherAppended(in, n)...)
		}
	}
	for _, v := range e.eval(in, node) {
		if v.kind != composite {
			elements = append(elements, element{choices: v.choices})
			continue
		}
		for _, item := range v.literal.Elts[:min(len(v.literal.Elts), maxAlternatives+1)] {
			added := element{value: item, scope: v.scope, choices: v.choices}
			if pair, ok := item.(*ast.KeyValueExpr); ok {
				added.key, added.value = pair.Key, pair.Value
			}
			elements = append(elements, added)
		}
	}
	return elements
}

// isGrown reports whether a variable is made empty, or is only appended to after its declaration.
func isGrown(s *symbol) bool {
	first, _ := s.writes[0].source.(*ast.CallExpr)
	return len(s.writes) <= maxAlternatives && (len(s.writes) > 1 || first != nil && isName(first.Fun, "append")) &&
		!slices.ContainsFunc(s.writes[1:], func(w *write) bool { return appendTo(s, w) == nil })
}

// appendTo returns the call in "s = append(s, ...)", or nil for any other write.
func appendTo(s *symbol, w *write) *ast.CallExpr {
	c, ok := w.source.(*ast.CallExpr)
	if ok && w.kind == assigned && isName(c.Fun, "append") && len(c.Args) > 0 && isName(c.Args[0], s.name.Name) {
		return c
	}
	return nil
}

// gatherWrites returns what has been put into a local list or map before a position.
func (e *evaluator) gatherWrites(in scope, s *symbol, pos token.Pos) (elements []element) {
	if len(s.writes) > 1 && !isGrown(s) || len(s.stores) > maxAlternatives {
		return []element{{}}
	}
	switch first := s.writes[0]; first.kind {
	case assigned:
		elements = e.gather(in, first.source)
	case zeroed:
	default:
		return []element{{}}
	}
	_, isMap := e.typeOfSymbol(s).node.(*ast.MapType)
	if !isMap && len(elements) > 0 && len(s.stores) > 0 { // which elements are replaced is not known
		return []element{{}}
	}
	for _, w := range s.writes[1:] {
		if w.end <= pos {
			elements = append(elements, e.gatherAppended(in, appendTo(s, w))...)
		}
	}
	for _, w := range s.stores {
		if w.end <= pos {
			elements = append(elements, element{key: w.key, value: w.source, scope: in})
		}
	}
	return elements
}

func (e *evaluator) gatherAppended(in scope, c *ast.CallExpr) (elements []element) {
	if c.Ellipsis.IsValid() {
		return e.gather(in, c.Args[len(c.Args)-1])
	}
	for _, item := range c.Args[1:] {
		elements = append(elements, element{value: item, scope: in})
	}
	return elements
}

// evalPart returns the values of an element's key or value.
func (e *evaluator) evalPart(item element, part ast.Expr, name string) []value {
	if part == nil {
		return under(item.choices, unknown(name))
	}
	return under(item.choices, e.eval(item.scope, part))
}

// evalRange returns what a loop's variable is in each turn.
func (e *evaluator) evalRange(in scope, w *write) (values []value) {
	name := nameOf(w.target)
	isDoubtful := e.isTested(w.file, w.target)
	if loop, ok := w.block.owner.(*ast.RangeStmt); ok && !isName(loop.Key, "_") {
		isDoubtful = isDoubtful || e.isTested(w.file, loop.Key)
	}
	for i, item := range e.elementsOf(in, w.source) {
		part := item.value
		if w.kind == rangeKey {
			part = item.key
		}
		turn := choice{among: w.source, index: i, isDoubtful: isDoubtful}
		values = append(values, under([]choice{turn}, e.evalPart(item, part, name))...)
	}
	return orUnknown(values, name)
}

// itemsOf returns the elements of a list in their order, if they are certain.
func (e *evaluator) itemsOf(in scope, node ast.Expr) (list value, found bool) {
	if name, ok := bare(node).(*ast.Ident); ok && in.file.locals[name].symbol != nil && len(in.file.locals[name].symbol.stores) > 0 {
		return value{}, false
	}
	values := e.eval(in, node)
	return values[0], len(values) == 1 && values[0].kind == composite
}

// evalIndex returns an element of a literal, for a known key or position.
func (e *evaluator) evalIndex(in scope, n *ast.IndexExpr) []value {
	key, isKnown := only(e.eval(in, n.Index))
	if !isKnown {
		return nil
	}
	list, found := e.itemsOf(in, n.X)
	if !found {
		return nil
	}
	for i, item := range list.literal.Elts {
		itemKey := strconv.Itoa(i)
		if pair, ok := item.(*ast.KeyValueExpr); ok {
			itemKey, _ = only(e.eval(list.scope, pair.Key))
			item = pair.Value
		}
		if itemKey == key && key != "" {
			return under(list.choices, e.eval(list.scope, item))
		}
		if !e.step() {
			break
		}
	}
	return nil
}

// isTested reports whether a condition may depend on a loop's variable.
func (e *evaluator) isTested(f *file, variable ast.Expr) bool {
	s := e.symbolOf(f, variable)
	return s == nil || s.isTested
}
