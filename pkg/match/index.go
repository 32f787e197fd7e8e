package match

// An Index maps filters to values, and finds the values whose filters match a
// topic. The cost follows the topic's depth and the number of matches, not the
// size of the index. Filters that differ only in their share prefix are
// separate keys.
//
// The zero Index is empty and ready to use. Like a map, it allows concurrent
// readers only while nothing writes. It must not be copied after first use.
type Index[V any] struct {
	root node[entries[V]]
	// others has a tree for each other way in which its filters read topics.
	others []*otherTree[V]
	// slots holds where each filter is among the entries of its pattern.
	slots map[Filter]int
}

type otherTree[V any] struct {
	topicRules
	root node[entries[V]]
}

// rootFor returns the tree for filters with these rules, and makes it if need be.
func (x *Index[V]) rootFor(rules topicRules) *node[entries[V]] {
	if rules == (topicRules{}) {
		return &x.root
	}
	for _, tree := range x.others {
		if tree.topicRules == rules {
			return &tree.root
		}
	}
	tree := &otherTree[V]{topicRules: rules}
	x.others = append(x.others, tree)
	return &tree.root
}

// entries are the filters of one pattern.
type entries[V any] struct {
	all []entry[V]
	// first repeats the first value. Most often it is the only one, and then a lookup need not read the slice.
	first V
}

type entry[V any] struct {
	value  V
	filter Filter
}

// Len returns the number of filters.
func (x *Index[V]) Len() int { return len(x.slots) }

// Get returns the value that is stored for exactly this filter.
func (x *Index[V]) Get(f Filter) (value V, found bool) {
	slot, found := x.slots[f]
	if found {
		value = x.rootFor(f.topicRules).find(f.path()).data.all[slot].value
	}
	return value, found
}

// Set stores value for f, in place of any earlier one.
func (x *Index[V]) Set(f Filter, value V) {
	n, _ := x.rootFor(f.topicRules).grow(f.path())
	slot, found := x.slots[f]
	if !found {
		if x.slots == nil {
			x.slots = map[Filter]int{}
		}
		slot = len(n.data.all)
		x.slots[f] = slot
		n.data.all = append(n.data.all, entry[V]{filter: f})
		n.occupied = true
	}
	n.data.all[slot].value = value
	n.data.first = n.data.all[0].value
}

// Delete removes f, and reports whether it was there.
func (x *Index[V]) Delete(f Filter) bool {
	slot, found := x.slots[f]
	if !found {
		return false
	}
	n := x.rootFor(f.topicRules).find(f.path())
	last := len(n.data.all) - 1
	n.data.all[slot] = n.data.all[last]
	x.slots[n.data.all[slot].filter] = slot
	delete(x.slots, f)
	clear(n.data.all[last:])
	n.data.first = n.data.all[0].value
	n.data.all = n.data.all[:last]
	if last == 0 {
		n.vacate()
	}
	return true
}

// AppendMatches appends to dst the value of each filter that matches a valid
// topic, in no fixed order. It allocates only if dst must grow, or for a topic with
// a dot that the rules of a filter give a meaning.
func (x *Index[V]) AppendMatches(dst []V, topic string) []V {
	if topic == "" {
		return dst
	}
	for _, tree := range x.others {
		dst = appendMatches(dst, &tree.root, tree.dots.toPath(topic), !tree.hides(topic))
	}
	return appendMatches(dst, &x.root, topic, !Reserved(topic)) // [MQTT-4.7.2-1]
}

// AppendOverlapping appends to dst the value of each filter that has a topic in
// common with f, in no fixed order. It visits only the branches that f can reach.
func (x *Index[V]) AppendOverlapping(dst []V, f Filter) []V {
	dst = appendOverlapping(dst, &x.root, DotsAreText, f)
	for _, tree := range x.others {
		dst = appendOverlapping(dst, &tree.root, tree.dots, f)
	}
	return dst
}

func appendOverlapping[V any](dst []V, root *node[entries[V]], dots Dots, f Filter) []V {
	pattern := []string{MultiLevel} // in a tree that splits levels in another way, any branch may do
	if dots == f.dots {
		pattern = f.pathLevels()
	}
	visitOverlapping(root, pattern, func(n *node[entries[V]]) {
		// The walk ignores the rules for reserved topics and for the empty one, so Common has the last word.
		if n.occupied {
			if _, found := Common(f, n.data.all[0].filter); found {
				dst = appendValues(dst, n)
			}
		}
	})
	return dst
}

func visitOverlapping[P any](n *node[P], pattern []string, visit func(*node[P])) {
	if n == nil {
		return
	}
	open := isOpenAt(pattern, 0)
	if n.multiLevel != nil {
		visit(n.multiLevel)
	}
	if open || len(pattern) == 0 {
		visit(n)
	}
	if len(pattern) == 0 {
		return
	}
	rest := pattern[1:]
	if open {
		rest = pattern
	}
	visitOverlapping(n.singleLevel, rest, visit)
	if !startsWithWildcard(pattern[0]) {
		visitOverlapping(n.literal(pattern[0]), rest, visit)
		return
	}
	for child := range n.eachLiteral {
		visitOverlapping(child, rest, visit)
	}
}

// appendMatches follows the literal path down from n, and recurses at each +.
func appendMatches[V any](dst []V, n *node[entries[V]], topic string, wildcardsApply bool) []V {
	for {
		level, rest, more := cutLevel(topic)
		if wildcardsApply {
			dst = appendValues(dst, n.multiLevel)
			switch {
			case n.singleLevel == nil:
			case more:
				dst = appendMatches(dst, n.singleLevel, rest, true)
			default:
				dst = appendValues(appendValues(dst, n.singleLevel), n.singleLevel.multiLevel)
			}
		}
		n = n.literal(level)
		if n == nil {
			return dst
		}
		if !more {
			return appendValues(appendValues(dst, n), n.multiLevel)
		}
		topic, wildcardsApply = rest, true
	}
}

func appendValues[V any](dst []V, n *node[entries[V]]) []V {
	if n != nil && n.occupied {
		dst = append(dst, n.data.first)
		for i := 1; i < len(n.data.all); i++ {
			dst = append(dst, n.data.all[i].value)
		}
	}
	return dst
}
