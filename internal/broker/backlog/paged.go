package backlog

import "slices"

const pageLength = 1024

// paged is a slice that grows by a page at a time. Copying a long one to make it
// grow would hold the broker's lock for too long.
type paged[T any] struct {
	pages  [][]T
	length int
}

func (p *paged[T]) Len() int { return p.length }

func (p *paged[T]) at(i int) *T { return &p.pages[uint(i)/pageLength][uint(i)%pageLength] }

func (p *paged[T]) push(value T) {
	page := p.length / pageLength
	if page == len(p.pages) {
		p.pages = append(p.pages, nil)
	}
	p.pages[page] = append(p.pages[page], value)
	p.length++
}

// pop removes the last value. It keeps one empty page, so that going to and fro allocates nothing.
func (p *paged[T]) pop() T {
	p.length--
	page, index := p.length/pageLength, p.length%pageLength
	value := p.pages[page][index]
	p.pages[page] = slices.Delete(p.pages[page], index, index+1)
	p.pages = slices.Delete(p.pages, page+1, len(p.pages))
	return value
}
