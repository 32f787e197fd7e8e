package backlog

import "container/heap"

// A Line is partitions of one [Keyed] that wait for the same thing, such as a member. The first
// is the one that has waited longest since it began or was last popped from, whenever it joined
// the line. A partition is in one line at most, and leaves it when it becomes empty.
// The zero Line is empty.
type Line struct{ places lineHeap }

// Len returns the number of partitions.
func (l *Line) Len() int { return l.places.Len() }

// First returns the first partition, and leaves it there.
func (l *Line) First() *Partition { return l.places.at(0).partition }

// Add takes p out of any other line, and puts it in this one.
func (l *Line) Add(p *Partition) {
	if p.line == l {
		return
	}
	p.leaveLine()
	p.line = l
	heap.Push(&l.places, p)
}

// Line returns nil for a partition that is in none.
func (p *Partition) Line() *Line { return p.line }

func (p *Partition) leaveLine() {
	if p.line != nil {
		heap.Remove(&p.line.places, p.lineIndex)
		p.line = nil
	}
}

func (p *Partition) setTurn(turn int64) {
	p.turn = turn
	if p.line != nil {
		p.line.places.at(p.lineIndex).turn = turn
		heap.Fix(&p.line.places, p.lineIndex)
	}
}

// A place repeats its partition's turn, so that comparing two is no cache miss.
type place struct {
	partition *Partition
	turn      int64
}

// lineHeap implements [heap.Interface].
type lineHeap struct{ paged[place] }

func (h *lineHeap) Less(i, j int) bool { return h.at(i).turn < h.at(j).turn }

func (h *lineHeap) Swap(i, j int) {
	x, y := h.at(i), h.at(j)
	*x, *y = *y, *x
	x.partition.lineIndex, y.partition.lineIndex = i, j
}

func (h *lineHeap) Push(x any) {
	p := x.(*Partition)
	p.lineIndex = h.Len()
	h.push(place{p, p.turn})
}

func (h *lineHeap) Pop() any { return h.pop().partition }
