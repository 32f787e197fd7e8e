package backlog

import "slices"

// minPageLength is small because one publish may start the backlogs of very many sessions.
const minPageLength = 4

// A chain is a deque that grows and shrinks by a page at a time, and never copies its values.
// A new page adds only a quarter, since the backlogs of a topic's subscribers all grow under
// the same hold of the broker's lock. The zero chain is empty.
type chain[T any] struct {
	first, last *page[T] // nil while it is empty; no page between them is empty
	spare       *page[T] // so that a chain of steady length allocates nothing
	length      int
}

// A page holds values[start:end].
type page[T any] struct {
	values         []T
	start, end     int32
	previous, next *page[T]
}

func (c *chain[T]) Len() int { return c.length }

func (c *chain[T]) Front() T { return c.first.values[c.first.start] }

// A cursor is a place in a chain, until that changes. Past the last value it has no page.
type cursor[T any] struct {
	page *page[T]
	at   int32
}

func startOf[T any](p *page[T]) cursor[T] {
	if p == nil {
		return cursor[T]{}
	}
	return cursor[T]{p, p.start}
}

func (c cursor[T]) value() T { return c.page.values[c.at] }

func (c cursor[T]) next() cursor[T] {
	if c.at+1 == c.page.end {
		return startOf(c.page.next)
	}
	return cursor[T]{c.page, c.at + 1}
}

func (c *chain[T]) all(yield func(T) bool) {
	for at := startOf(c.first); at.page != nil; at = at.next() {
		if !yield(at.value()) {
			return
		}
	}
}

func (c *chain[T]) backward(yield func(T) bool) {
	for p := c.last; p != nil; p = p.previous {
		for _, value := range slices.Backward(p.values[p.start:p.end]) {
			if !yield(value) {
				return
			}
		}
	}
}

func (c *chain[T]) PushBack(value T) {
	if c.last == nil || int(c.last.end) == len(c.last.values) {
		c.link(c.last, c.emptyPage(), nil)
	}
	p := c.last
	p.values[p.end] = value
	p.end++
	c.length++
}

func (c *chain[T]) PushFront(value T) {
	if c.first == nil || c.first.start == 0 {
		p := c.emptyPage()
		p.start, p.end = int32(len(p.values)), int32(len(p.values))
		c.link(nil, p, c.first)
	}
	p := c.first
	p.start--
	p.values[p.start] = value
	c.length++
}

func (c *chain[T]) PopFront() T {
	p := c.first
	p.start++
	return c.take(p, p.start-1)
}

func (c *chain[T]) PopBack() T {
	p := c.last
	p.end--
	return c.take(p, p.end)
}

// take clears and returns a value that has just been left outside its page's bounds.
func (c *chain[T]) take(p *page[T], at int32) T {
	var none T
	value := p.values[at]
	p.values[at] = none
	c.length--
	if p.start == p.end {
		c.release(p)
	}
	return value
}

func (c *chain[T]) emptyPage() *page[T] {
	p := c.spare
	if p == nil {
		return &page[T]{values: make([]T, min(max(c.length/4, minPageLength), pageLength))}
	}
	c.spare = nil
	return p
}

// release unlinks an empty page. It becomes the spare unless it is too large for what is left.
func (c *chain[T]) release(p *page[T]) {
	c.join(p.previous, p.next)
	*p = page[T]{values: p.values}
	c.spare = nil
	if len(p.values) <= max(c.length, minPageLength) {
		c.spare = p
	}
}

func (c *chain[T]) link(previous, p, next *page[T]) {
	c.join(previous, p)
	c.join(p, next)
}

// join makes two pages neighbours. Nil stands for either end of the chain.
func (c *chain[T]) join(previous, next *page[T]) {
	if previous == nil {
		c.first = next
	} else {
		previous.next = next
	}
	if next == nil {
		c.last = previous
	} else {
		next.previous = previous
	}
}
