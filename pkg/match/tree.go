package match

import (
	"strings"
	"unsafe"
)

// A node is one level in a tree of patterns or topics, with data of type P.
// The fields that a lookup reads come first, to share a cache line.
type node[P any] struct {
	level string
	// Most nodes have at most one literal child, and skip the cost of a table.
	only                    *node[P]
	literals                levelTable[P]
	singleLevel, multiLevel *node[P]
	data                    P
	parent                  *node[P]
	occupied                bool // whether a filter or a topic ends here
	// text holds a level that fits, so that comparing it is no second cache miss.
	text [15]byte
}

// newChild copies level, so that a long-lived node does not pin all of a path.
func newChild[P any](parent *node[P], level string) *node[P] {
	n := &node[P]{parent: parent}
	if len(level) > len(n.text) {
		n.level = strings.Clone(level)
	} else {
		n.level = unsafe.String(&n.text[0], copy(n.text[:], level)) // text never changes again
	}
	return n
}

func (n *node[P]) literal(level string) *node[P] {
	if n.only == nil {
		return n.literals.find(level)
	}
	if n.only.level == level {
		return n.only
	}
	return nil
}

func (n *node[P]) child(level string) *node[P] {
	switch level {
	case SingleLevel:
		return n.singleLevel
	case MultiLevel:
		return n.multiLevel
	}
	return n.literal(level)
}

// setChild links child under n, or unlinks that level when child is nil.
func (n *node[P]) setChild(level string, child *node[P]) {
	switch {
	case level == SingleLevel:
		n.singleLevel = child
	case level == MultiLevel:
		n.multiLevel = child
	case n.literals.count == 0 && (n.only == nil || child == nil):
		n.only = child
	case child == nil:
		n.literals.remove(level)
	case n.only != nil:
		n.literals.add(n.only)
		n.only = nil
		fallthrough
	default:
		n.literals.add(child)
	}
}

// find returns the node at path, or nil.
func (n *node[P]) find(path string) *node[P] {
	for level := range strings.SplitSeq(path, separator) {
		n = n.child(level)
		if n == nil {
			break
		}
	}
	return n
}

// grow returns the node at path, and how many missing levels it made.
func (n *node[P]) grow(path string) (_ *node[P], made int) {
	for level := range strings.SplitSeq(path, separator) {
		child := n.child(level)
		if child == nil {
			child = newChild(n, level)
			n.setChild(child.level, child)
			made++
		}
		n = child
	}
	return n, made
}

// vacate empties n, removes the levels that only led to it, and returns how many those were.
func (n *node[P]) vacate() (removed int) {
	var none P
	n.data, n.occupied = none, false
	for ; n.parent != nil && !n.occupied && n.isLeaf(); n = n.parent {
		n.parent.setChild(n.level, nil)
		removed++
	}
	return removed
}

func (n *node[P]) isLeaf() bool {
	return n.only == nil && n.literals.count == 0 && n.singleLevel == nil && n.multiLevel == nil
}

// eachLiteral yields the children that are not wildcards.
func (n *node[P]) eachLiteral(yield func(*node[P]) bool) {
	if n.only != nil {
		yield(n.only)
		return
	}
	for slots := range n.literals.parts {
		for _, s := range slots {
			if s.child != nil && !yield(s.child) {
				return
			}
		}
	}
}
