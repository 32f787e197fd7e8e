package topictree

import "iter"

// A Row is a line of the tree: a topic, a branch, or both.
type Row struct {
	Path  string
	Level string // the end of Path, after its parent's
	Depth int
	// Bit n of Continues is set when another sibling follows this row's ancestor at
	// depth n, or at its own depth the row itself.
	Continues      uint32
	Branch, Folded bool
	Totals                // with all that is below
	Topic          *Topic // nil if no message had this path as its topic
}

// Folds says which branches hide what is below them. It must not call the tree.
type Folds func(path string) bool

// Rows yields the rows from a path on; "" is the start. The tree is locked during the loop.
func (t *Tree) Rows(from string, folded Folds) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		t.mu.Lock()
		defer t.mu.Unlock()
		at := t.list.seek(from)
		e := t.list.at(at)
		depth := depthOf(from)
		var continues uint32
		for d := 0; d < depth && e != nil; d++ {
			continues |= t.continuesBit(pathAt(from, d), t.list.seek(endOf(pathAt(from, d))))
		}
		for e != nil {
			path := pathAt(e.name, depth)
			end := t.list.seek(endOf(path))
			continues = continues&(1<<depth-1) | t.continuesBit(path, end)
			row := Row{Path: path, Level: path, Depth: depth, Continues: continues, Totals: t.totals(t.list.sum(at, end))}
			if parent, found := Parent(path); found {
				row.Level = path[len(parent)+1:]
			}
			if e.name == path {
				row.Topic = new(t.topic(e))
			}
			row.Branch = row.Topic == nil || row.Topics > 1
			row.Folded = row.Branch && folded != nil && folded(path)
			if !yield(row) {
				return
			}
			if row.Branch && !row.Folded {
				depth++
				if row.Topic != nil {
					at = t.list.seek(path + "/")
				}
			} else {
				at = end
				for depth > 0 && continues&(1<<depth) == 0 {
					depth--
				}
			}
			e = t.list.at(at)
		}
	}
}

// continuesBit returns a row's own bit of [Row.Continues]. end is the position after all that the row holds.
func (t *Tree) continuesBit(path string, end position) uint32 {
	parent, hasParent := Parent(path)
	if next := t.list.at(end); next == nil || hasParent && !within(next.name, parent) {
		return 0
	}
	return 1 << depthOf(path)
}

// Step returns the row that is n below path, or above it for a negative n. It stops at either end.
func (t *Tree) Step(path string, n int, folded Folds) string {
	if n >= 0 {
		for row := range t.Rows(path, folded) {
			path = row.Path
			n--
			if n < 0 {
				break
			}
		}
		return path
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for ; n < 0; n++ {
		above := t.list.before(t.list.seek(path))
		if parent, found := Parent(path); found && (above == nil || !within(above.name, parent)) {
			path = parent
		} else if above != nil {
			path = Visible(above.name, folded)
		}
	}
	return path
}

// Last returns the last row.
func (t *Tree) Last(folded Folds) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.list.before(position{len(t.list), 0}); e != nil {
		return Visible(e.name, folded)
	}
	return ""
}

// Visible returns path, or the folded branch that hides it.
func Visible(path string, folded Folds) string {
	for depth := range depthOf(path) {
		if branch := pathAt(path, depth); folded(branch) {
			return branch
		}
	}
	return path
}
