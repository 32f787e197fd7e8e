package embedbroker

import (
	"cmp"
	"maps"
	"slices"
)

// A flightTable finds flights by packet identifier. Since the broker chooses those,
// it takes only ones whose low bits give a free slot, and needs no hashing.
//
// A pointer to a flight is valid until it is removed, or freeID or shrink is called.
type flightTable struct {
	slots []flight // a power of two of them; a free one has no id
	// earlier holds what is left of other connections, so that slots can start small again.
	earlier map[uint16]*flight
	count   int
	lastID  uint16
}

func (t *flightTable) slot(id uint16) *flight { return &t.slots[int(id)&(len(t.slots)-1)] }

// find returns nil for an identifier that is not in use.
func (t *flightTable) find(id uint16) *flight {
	if len(t.slots) > 0 && t.slot(id).id == id {
		return t.slot(id)
	}
	return t.earlier[id]
}

// freeID needs an open window. Then there is one: at most half of all identifiers are
// ruled out, or else each has a slot of its own.
func (t *flightTable) freeID() uint16 {
	for 2*t.count >= len(t.slots) && len(t.slots) < 1<<16 {
		t.grow()
	}
	for {
		t.lastID++
		if id := t.lastID; id != 0 && t.slot(id).id == 0 && (len(t.earlier) == 0 || t.earlier[id] == nil) {
			return id
		}
	}
}

func (t *flightTable) grow() {
	old := t.slots
	t.slots = make([]flight, max(2*len(old), 2))
	for _, f := range old {
		if f.id != 0 {
			*t.slot(f.id) = f
		}
	}
}

// add takes an identifier from freeID.
func (t *flightTable) add(id uint16) *flight {
	f := t.slot(id)
	f.id = id
	t.count++
	return f
}

// restore is add for an identifier from storage.
func (t *flightTable) restore(id uint16) *flight {
	if t.earlier == nil {
		t.earlier = map[uint16]*flight{}
	}
	t.earlier[id] = &flight{id: id}
	t.count++
	return t.earlier[id]
}

func (t *flightTable) remove(f *flight) {
	if len(t.earlier) > 0 {
		delete(t.earlier, f.id)
	}
	*f = flight{}
	t.count--
}

func (t *flightTable) inOrder() []*flight {
	all := slices.Collect(maps.Values(t.earlier))
	for i := range t.slots {
		if t.slots[i].id != 0 {
			all = append(all, &t.slots[i])
		}
	}
	slices.SortFunc(all, func(x, y *flight) int { return cmp.Compare(x.sequence, y.sequence) })
	return all
}

// shrink gives back the memory of a busy time.
func (t *flightTable) shrink() {
	all := t.inOrder()
	*t = flightTable{lastID: t.lastID}
	for _, f := range all {
		*t.restore(f.id) = *f
	}
}
