package topictree

import (
	"iter"
	"slices"
	"sort"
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

// A Scope is a topic, or with Branch also all that is below it.
type Scope struct {
	Path   string
	Branch bool
}

// Len returns the number of topics.
func (n Names) Len() int { return len(n.entries) }

// Each yields what is known of some topics. The tree is not locked during the loop.
func (t *Tree) Each(names Names) iter.Seq[*Topic] {
	return func(yield func(*Topic) bool) {
		topics := make([]Topic, 0, min(names.Len(), pageSize))
		for entries := range slices.Chunk(names.entries, pageSize) {
			topics = t.appendTopics(topics[:0], entries)
			for i := range topics {
				if !yield(&topics[i]) {
					return
				}
			}
		}
	}
}

func (t *Tree) appendTopics(topics []Topic, entries []*entry) []Topic {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range entries {
		topics = append(topics, t.topic(e))
	}
	return topics
}

// In returns those of the topics that are in a scope.
func (n Names) In(s Scope) Names {
	end := s.Path + "/"
	if s.Branch {
		end = endOf(s.Path)
	}
	return Names{n.entries[search(n.entries, s.Path):search(n.entries, end)]}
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

// only returns the topics that are chosen, in no more memory than they need.
func (n Names) only(chosen []bool) Names {
	count := 0
	for _, is := range chosen {
		if is {
			count++
		}
	}
	if count == n.Len() {
		return n
	}
	entries := make([]*entry, 0, count)
	for i, is := range chosen {
		if is {
			entries = append(entries, n.entries[i])
		}
	}
	return Names{entries}
}
