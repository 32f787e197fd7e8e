package backlog

import "github.com/gammazero/deque"

// A chain is a deque that grows and shrinks by a page at a time. Copying a long one to change
// its size would hold the broker's lock for too long. The zero chain is empty.
type chain[T any] struct {
	first deque.Deque[T]                // empty only if the chain is
	rest  *deque.Deque[*deque.Deque[T]] // nil while first is all; none of them is empty
	later int                           // how many values rest has
}

func (c *chain[T]) Len() int { return c.first.Len() + c.later }

func (c *chain[T]) Front() T { return c.first.Front() }

func (c *chain[T]) PushBack(value T) {
	if c.rest == nil && c.first.Len() < pageLength {
		c.first.PushBack(value)
		return
	}
	if c.rest == nil || c.rest.Back().Len() == pageLength {
		page := &deque.Deque[T]{}
		page.SetBaseCap(pageLength)
		c.pages().PushBack(page)
	}
	c.rest.Back().PushBack(value)
	c.later++
}

func (c *chain[T]) PushFront(value T) {
	if c.first.Len() == pageLength {
		c.pages().PushFront(new(c.first))
		c.later += pageLength
		c.first = deque.Deque[T]{}
	}
	c.first.PushFront(value)
}

func (c *chain[T]) PopFront() T {
	value := c.first.PopFront()
	switch {
	case c.first.Len() > 0:
	case c.rest != nil:
		c.first = *c.rest.PopFront()
		c.later -= c.first.Len()
		c.forgetRestIfEmpty()
	case c.first.Cap() == pageLength: // a page does not shrink by itself
		c.first = deque.Deque[T]{}
	}
	return value
}

func (c *chain[T]) PopBack() T {
	if c.Len() == 1 {
		return c.PopFront()
	}
	if c.rest == nil {
		return c.first.PopBack()
	}
	value := c.rest.Back().PopBack()
	c.later--
	if c.rest.Back().Len() == 0 {
		c.rest.PopBack()
		c.forgetRestIfEmpty()
	}
	return value
}

func (c *chain[T]) pages() *deque.Deque[*deque.Deque[T]] {
	if c.rest == nil {
		c.rest = &deque.Deque[*deque.Deque[T]]{}
	}
	return c.rest
}

func (c *chain[T]) forgetRestIfEmpty() {
	if c.later == 0 {
		c.rest = nil
	}
}
