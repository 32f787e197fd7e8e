package match

// A TopicSearch is [TopicIndex.Matches] in steps, between which the index may change.
// It finds each matching topic that is in the index all along exactly once. A topic that
// is added or deleted meanwhile may be found any number of times, or not at all.
type TopicSearch[V any] struct {
	filter Filter
	root   *node[topicEntry[V]]
	rules  topicRules
	stack  []searchTask[V]
}

// A searchTask is a node to visit, or else the rest of a table of nodes.
type searchTask[V any] struct {
	pattern []string // what has yet to match below the node, or below those in the table
	node    *node[topicEntry[V]]

	// A table that is resized, split or joined leaves its old slots as they were, so these stay good.
	slots    []levelSlot[topicEntry[V]]
	at, left int
}

// Search starts a search for the topics that f matches.
func (x *TopicIndex[V]) Search(f Filter) *TopicSearch[V] {
	s := &TopicSearch[V]{filter: f, root: &x.root, rules: f.topicRules}
	pattern := f.pathLevels()
	if f.dots != DotsAreText && x.dotted > 0 {
		// The tree is split at slashes alone, so it can only narrow the search.
		pattern, s.rules = f.enclosingLevels(), topicRules{wildcardsMatchReserved: true}
	}
	s.stack = append(s.stack, searchTask[V]{pattern: pattern, node: s.root})
	return s
}

// Step looks at about so many levels of the tree, however few of them match, and calls found
// for each topic that does. It reports whether the search is over. The index must not change
// during the call.
func (s *TopicSearch[V]) Step(levels int, found func(topic string, value V)) (done bool) {
	for ; levels > 0 && len(s.stack) > 0; levels-- {
		last := len(s.stack) - 1
		task := s.stack[last]
		s.stack = s.stack[:last]
		if task.node != nil {
			s.visit(task.node, task.pattern, found)
		} else {
			s.takeRun(task)
		}
	}
	return len(s.stack) == 0
}

func (s *TopicSearch[V]) visit(n *node[topicEntry[V]], pattern []string, found func(string, V)) {
	for len(pattern) > 0 && !startsWithWildcard(pattern[0]) {
		n, pattern = n.literal(pattern[0]), pattern[1:]
		if n == nil {
			return
		}
	}
	open := isOpenAt(pattern, 0)
	if n.occupied && (open || len(pattern) == 0) && (s.filter.dots == DotsAreText || s.filter.Match(n.data.topic)) {
		found(n.data.topic, n.data.value)
	}
	if len(pattern) == 0 {
		return
	}
	if !open {
		pattern = pattern[1:]
	}
	if n.only != nil {
		s.pushChild(n.only, pattern)
	} else if n.literals.count > 0 {
		for slots := range n.literals.parts {
			s.pushTable(slots, pattern)
		}
	}
}

func (s *TopicSearch[V]) pushTable(slots []levelSlot[topicEntry[V]], pattern []string) {
	free := 0
	for slots[free].child != nil {
		free++
	}
	s.stack = append(s.stack, searchTask[V]{pattern: pattern, slots: slots, at: free, left: len(slots)})
}

// takeRun takes a table's next run of nodes, from one free slot to another. A removal moves
// nodes only within their run, so none can cross the place where the search has stopped.
func (s *TopicSearch[V]) takeRun(table searchTask[V]) {
	for table.left > 0 && table.slots[table.at].child == nil {
		table.advance()
	}
	if table.left == 0 {
		return
	}
	below := len(s.stack) // the rest of the table goes under its run, to keep the stack short
	s.stack = append(s.stack, searchTask[V]{})
	for table.left > 0 && table.slots[table.at].child != nil {
		s.pushChild(table.slots[table.at].child, table.pattern)
		table.advance()
	}
	s.stack[below] = table
}

func (t *searchTask[V]) advance() {
	t.at = (t.at + 1) & (len(t.slots) - 1)
	t.left--
}

// pushChild is for a node that a wildcard has led to.
func (s *TopicSearch[V]) pushChild(child *node[topicEntry[V]], pattern []string) {
	if child.parent != s.root || !s.rules.hides(child.level) {
		s.stack = append(s.stack, searchTask[V]{pattern: pattern, node: child})
	}
}
