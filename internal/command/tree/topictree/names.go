package topictree

import (
	"sort"

	"example.com/mq/pkg/match"
)

// Names are a tree's topics at a moment, in order. Reading them takes no lock,
// so a slow scan of them holds nothing up.
type Names struct{ entries []*entry }

// Names returns the topics that there are now.
func (t *Tree) Names() Names {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.names.Len() != t.sum.topics {
		t.names.entries = make([]*entry, 0, t.sum.topics)
		for _, p := range t.list {
			t.names.entries = append(t.names.entries, p.entries...)
		}
	}
	return t.names
}

// Len returns the number of topics.
func (n Names) Len() int { return len(n.entries) }

// Matching returns the topics that a filter matches.
func (n Names) Matching(f match.Filter) Names {
	count := 0
	for _, e := range n.entries {
		if f.Match(e.name) {
			count++
		}
	}
	if count == n.Len() {
		return n
	}
	found := make([]*entry, 0, count)
	for _, e := range n.entries {
		if f.Match(e.name) {
			found = append(found, e)
		}
	}
	return Names{found}
}

// Below counts the topics that are below a branch.
func (n Names) Below(path string) int {
	return search(n.entries, endOf(path)) - search(n.entries, path+"/")
}

// After returns the next topic after a path, going round at the end. There must be one.
func (n Names) After(path string) string {
	at := sort.Search(n.Len(), func(i int) bool { return compare(n.entries[i].name, path) > 0 })
	return n.entries[at%n.Len()].name
}

// Before is After in the other direction.
func (n Names) Before(path string) string {
	return n.entries[(search(n.entries, path)+n.Len()-1)%n.Len()].name
}
