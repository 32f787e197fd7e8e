package topictree

import (
	"slices"
	"sort"
)

// pageSize balances the cost of an insertion against that of adding up a branch.
const pageSize = 500

// A list keeps entries in order, in pages that each know their own sum. Branches
// are not stored, so memory does not depend on how deep the topics are.
type list []*page

type page struct {
	entries []*entry
	sum     tally
	// borrowed is set on a page of search results. Messages do not reach its sum, so it has none.
	borrowed bool
}

// A position is that of an entry, or {len(list), 0} past the last.
type position struct{ page, index int }

// seek finds the first entry that is not before path.
func (l list) seek(path string) position {
	at := sort.Search(len(l), func(i int) bool { return compare(l[i].entries[len(l[i].entries)-1].name, path) >= 0 })
	if at == len(l) {
		return position{at, 0}
	}
	return position{at, search(l[at].entries, path)}
}

// seekNear is seek that tries one page first, since a broker sends its retained messages branch by branch.
func (l list) seekNear(path string, guess int) position {
	if guess < len(l) {
		if entries := l[guess].entries; compare(entries[0].name, path) <= 0 && compare(path, entries[len(entries)-1].name) <= 0 {
			return position{guess, search(entries, path)}
		}
	}
	return l.seek(path)
}

func search(entries []*entry, path string) int {
	return sort.Search(len(entries), func(i int) bool { return compare(entries[i].name, path) >= 0 })
}

// find returns a topic's entry, or nil.
func (l list) find(topic string) *entry {
	if e := l.at(l.seek(topic)); e != nil && e.name == topic {
		return e
	}
	return nil
}

// at returns the entry at p, or nil past the end.
func (l list) at(p position) *entry {
	if p.page == len(l) {
		return nil
	}
	return l[p.page].entries[p.index]
}

// before returns the entry before p, or nil at the start.
func (l list) before(p position) *entry {
	switch {
	case p.index > 0:
		return l[p.page].entries[p.index-1]
	case p.page > 0:
		entries := l[p.page-1].entries
		return entries[len(entries)-1]
	}
	return nil
}

// insert puts a new entry at p, and returns its page. The caller adds the entry to that page's sum.
func (l *list) insert(p position, e *entry) *page {
	if len(*l) == 0 {
		*l = list{{}}
	} else if p.page == len(*l) {
		p = position{p.page - 1, len((*l)[p.page-1].entries)}
	}
	pg := (*l)[p.page]
	if len(pg.entries) == pageSize {
		const half = pageSize / 2
		low := newPage(pg.entries[:half])
		high := newPage(pg.entries[half:])
		*l = slices.Replace(*l, p.page, p.page+1, low, high)
		pg = low
		if p.index > half {
			pg, p.index = high, p.index-half
		}
	}
	pg.entries = slices.Insert(pg.entries, p.index, e)
	return pg
}

func newPage(entries []*entry) *page {
	p := &page{entries: slices.Clone(entries)}
	for _, e := range entries {
		p.sum.add(e.tally())
	}
	return p
}

// sum adds up the entries from one position to just before another.
func (l list) sum(from, to position) (sum tally) {
	for i := from.page; i <= to.page && i < len(l); i++ {
		entries := l[i].entries
		if i == to.page {
			entries = entries[:to.index]
		}
		if i == from.page {
			entries = entries[from.index:]
		}
		if len(entries) == len(l[i].entries) && !l[i].borrowed {
			sum.add(l[i].sum)
			continue
		}
		for _, e := range entries {
			sum.add(e.tally())
		}
	}
	return sum
}
