package match

import "runtime"

// prefetchWidth is how many branches Prefetch follows side by side.
const prefetchWidth = 64

// A branch is a node, and what is left of a topic that has led there.
type branch[V any] struct {
	at          *node[entries[V]]
	level, rest string
	more        bool // whether rest has a level
}

// Prefetch speeds up the coming lookups of a few dozen topics, in an index that is too
// large for the processor's caches. One lookup waits for memory at every level. This
// takes all the topics down a level at a time, so that those waits overlap.
//
// It is only a hint, and skips filters whose [Rules] read topics in another way. It appends
// to dst roughly the values that the lookups will find, for the caller to touch in turn.
func (x *Index[V]) Prefetch(dst []V, topics []string) []V {
	var buffers [2][prefetchWidth]branch[V]
	now, next := buffers[0][:0], buffers[1][:0]
	follow := func(n *node[entries[V]], rest string, more bool) {
		if n != nil && len(next) < prefetchWidth {
			next = append(next, branch[V]{at: n, rest: rest, more: more})
		}
	}
	for _, topic := range topics {
		follow(&x.root, topic, true)
	}
	for len(next) > 0 {
		now, next = next, now[:0]
		for i := range now {
			now[i].at.touch()
		}
		var homes [prefetchWidth]*levelSlot[entries[V]]
		tables := homes[:0]
		for i := range now {
			b := &now[i]
			b.level, _, _ = cutLevel(b.rest)
			if b.more && b.at.literals.count > 0 {
				tables = append(tables, b.at.literals.home(b.level))
			}
		}
		touchChildren(tables)
		for i := range now {
			b := &now[i]
			if b.more {
				rest := b.rest[min(len(b.level)+1, len(b.rest)):]
				more := len(b.level) < len(b.rest)
				// An only child is followed unchecked, since comparing its level would wait for memory.
				follow(b.at.only, rest, more)
				follow(b.at.literals.find(b.level), rest, more)
				follow(b.at.singleLevel, rest, more)
			} else if b.at.occupied {
				dst = append(dst, b.at.data.first)
			}
			follow(b.at.multiLevel, "", false)
		}
	}
	return dst
}

// touchChildren has two loops, because testing a value that is still on its way
// would stop the processor from asking for the next.
func touchChildren[P any](slots []*levelSlot[P]) {
	var children [prefetchWidth]*node[P]
	for i, s := range slots {
		children[i] = s.child
	}
	for _, child := range children[:len(slots)] {
		if child != nil {
			child.touch()
		}
	}
}

// touch reads both of the node's cache lines.
func (n *node[P]) touch() { runtime.KeepAlive(len(n.level) + int(n.text[0])) }
