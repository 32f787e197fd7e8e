package flight

import (
	"cmp"
	"maps"
	"slices"
)

// slots finds flights by packet identifier. Since the broker chooses those, it takes
// only ones whose low bits are the index of a free slot, and needs no hashing.
type slots[G any] struct {
	current []Flight[G] // a power of two of them; a free one has no ID
	// earlier holds what is left of other connections, so that current can start small again.
	earlier map[uint16]*Flight[G]
	count   int
	lastID  uint16
}

func (s *slots[G]) slot(id uint16) *Flight[G] { return &s.current[int(id)&(len(s.current)-1)] }

// Find returns nil for an identifier that is not in use.
func (s *slots[G]) Find(id uint16) *Flight[G] {
	if len(s.current) > 0 && s.slot(id).ID == id {
		return s.slot(id)
	}
	return s.earlier[id]
}

// FreeID returns an identifier that is not in use. There must be fewer than 65,535
// flights. Then it finds one, because either at most half of the slots are taken, or
// each identifier has a slot of its own.
func (s *slots[G]) FreeID() uint16 {
	for 2*s.count >= len(s.current) && len(s.current) < 1<<16 {
		s.grow()
	}
	for {
		s.lastID++
		if id := s.lastID; id != 0 && s.slot(id).ID == 0 && (len(s.earlier) == 0 || s.earlier[id] == nil) {
			return id
		}
	}
}

func (s *slots[G]) grow() {
	old := s.current
	s.current = make([]Flight[G], max(2*len(old), 2))
	for _, f := range old {
		if f.ID != 0 {
			*s.slot(f.ID) = f
		}
	}
}

func (s *slots[G]) add(id uint16) *Flight[G] {
	f := s.slot(id)
	f.ID = id
	s.count++
	return f
}

// addEarlier is add for an identifier whose slot may be taken.
func (s *slots[G]) addEarlier(id uint16) *Flight[G] {
	if s.earlier == nil {
		s.earlier = map[uint16]*Flight[G]{}
	}
	s.earlier[id] = &Flight[G]{ID: id}
	s.count++
	return s.earlier[id]
}

func (s *slots[G]) remove(f *Flight[G]) {
	if len(s.earlier) > 0 {
		delete(s.earlier, f.ID)
	}
	*f = Flight[G]{}
	s.count--
}

// InOrder returns the flights in the order in which they were sent.
func (s *slots[G]) InOrder() []*Flight[G] {
	all := slices.AppendSeq(make([]*Flight[G], 0, s.count), maps.Values(s.earlier))
	// Identifiers are taken in turn, so from the slot after the last one there is little to sort.
	for i := range s.current {
		if f := s.slot(s.lastID + 1 + uint16(i)); f.ID != 0 {
			all = append(all, f)
		}
	}
	slices.SortFunc(all, func(x, y *Flight[G]) int { return cmp.Compare(x.sequence, y.sequence) })
	return all
}

// All ranges over the flights, in no order. It reads every slot.
func (s *slots[G]) All(yield func(*Flight[G]) bool) {
	for _, f := range s.earlier {
		if !yield(f) {
			return
		}
	}
	for i := range s.current {
		if f := &s.current[i]; f.ID != 0 && !yield(f) {
			return
		}
	}
}

// Oldest returns the flight that was sent first, or nil. It reads every slot.
func (s *slots[G]) Oldest() *Flight[G] {
	var oldest *Flight[G]
	for f := range s.All {
		if oldest == nil || f.sequence < oldest.sequence {
			oldest = f
		}
	}
	return oldest
}

// Slots returns how many places for flights there are, free or not.
func (s *slots[G]) Slots() int { return len(s.current) + len(s.earlier) }

func (s *slots[G]) shrink() {
	all := s.InOrder()
	*s = slots[G]{lastID: s.lastID}
	for _, f := range all {
		*s.addEarlier(f.ID) = *f
	}
}
