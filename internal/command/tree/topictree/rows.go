package topictree

import (
	"iter"
	"slices"
)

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

// An Outline arranges topics as rows. Their figures are always the latest.
type Outline struct {
	tree *Tree
	list *list
}

// Outline returns that of all topics, with those that are yet to come.
func (t *Tree) Outline() Outline { return Outline{t, &t.list} }

// OutlineOf returns that of some topics and their ancestors. A branch adds up only those topics.
func (t *Tree) OutlineOf(names Names) Outline {
	var pages list
	for entries := range slices.Chunk(names.entries, pageSize) {
		pages = append(pages, &page{entries: entries, borrowed: true})
	}
	return Outline{t, &pages}
}

// Nearest returns path if that is a row, and else the row that has taken its place.
func (o Outline) Nearest(path string, folded Folds) string {
	o.tree.mu.Lock()
	e := o.list.at(o.list.seek(path))
	o.tree.mu.Unlock()
	switch {
	case e == nil:
		return o.Last(folded)
	case compare(e.name, endOf(path)) < 0:
		return Visible(path, folded)
	}
	return Visible(e.name, folded)
}

// Rows yields the rows from a path on; "" is the start. The tree is locked during the loop.
func (o Outline) Rows(from string, folded Folds) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		o.tree.mu.Lock()
		defer o.tree.mu.Unlock()
		at := o.list.seek(from)
		e := o.list.at(at)
		depth := depthOf(from)
		var continues uint32
		for d := 0; d < depth && e != nil; d++ {
			continues |= o.continuesBit(pathAt(from, d), o.list.seek(endOf(pathAt(from, d))))
		}
		for e != nil {
			path := pathAt(e.name, depth)
			end := o.list.seek(endOf(path))
			continues = continues&(1<<depth-1) | o.continuesBit(path, end)
			row := Row{Path: path, Level: path, Depth: depth, Continues: continues, Totals: o.tree.totals(o.list.sum(at, end))}
			if parent, found := Parent(path); found {
				row.Level = path[len(parent)+1:]
			}
			if e.name == path {
				row.Topic = new(o.tree.topic(e))
			}
			row.Branch = row.Topic == nil || row.Topics > 1
			row.Folded = row.Branch && folded != nil && folded(path)
			if !yield(row) {
				return
			}
			if row.Branch && !row.Folded {
				depth++
				if row.Topic != nil {
					at = o.list.seek(path + "/")
				}
			} else {
				at = end
				for depth > 0 && continues&(1<<depth) == 0 {
					depth--
				}
			}
			e = o.list.at(at)
		}
	}
}

// continuesBit returns a row's own bit of [Row.Continues]. end is the position after all that the row holds.
func (o Outline) continuesBit(path string, end position) uint32 {
	parent, hasParent := Parent(path)
	if next := o.list.at(end); next == nil || hasParent && !within(next.name, parent) {
		return 0
	}
	return 1 << depthOf(path)
}

// Step returns the row that is n below path, or above it for a negative n. It stops at either end.
func (o Outline) Step(path string, n int, folded Folds) string {
	if n >= 0 {
		for row := range o.Rows(path, folded) {
			path = row.Path
			n--
			if n < 0 {
				break
			}
		}
		return path
	}
	o.tree.mu.Lock()
	defer o.tree.mu.Unlock()
	for ; n < 0; n++ {
		above := o.list.before(o.list.seek(path))
		if parent, found := Parent(path); found && (above == nil || !within(above.name, parent)) {
			path = parent
		} else if above != nil {
			path = Visible(above.name, folded)
		}
	}
	return path
}

// Last returns the last row.
func (o Outline) Last(folded Folds) string {
	o.tree.mu.Lock()
	defer o.tree.mu.Unlock()
	if e := o.list.before(position{len(*o.list), 0}); e != nil {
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
