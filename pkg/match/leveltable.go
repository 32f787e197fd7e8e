package match

import (
	"hash/maphash"
	"math/bits"
)

// A levelTable finds a node's literal children by level, with linear probing. In a large
// tree it waits for memory once on the way to a child, where a map does four times.
type levelTable[P any] struct {
	slots []levelSlot[P] // a power of two of them, at most three quarters in use
	count int
}

type levelSlot[P any] struct {
	hash  uint64
	child *node[P] // nil when free
}

// The seed keeps clients from choosing levels that collide.
var levelSeed = maphash.MakeSeed()

func hashLevel(level string) uint64 { return maphash.String(levelSeed, level) }

// start returns the slot at which the search for a hash begins. It uses other bits of the hash at
// each size. Otherwise, filling one table in the order of another would pile everything up in one place.
func (t *levelTable[P]) start(hash uint64) uint64 {
	return hash >> bits.Len(uint(len(t.slots))) & uint64(len(t.slots)-1)
}

// place returns the slot that holds level, or else the free one where it would go.
func (t *levelTable[P]) place(level string, hash uint64) uint64 {
	mask := uint64(len(t.slots) - 1)
	for at := t.start(hash); ; at = (at + 1) & mask {
		if s := &t.slots[at]; s.child == nil || s.hash == hash && s.child.level == level {
			return at
		}
	}
}

// home returns the slot where a search for level starts.
func (t *levelTable[P]) home(level string) *levelSlot[P] {
	return &t.slots[t.start(hashLevel(level))]
}

func (t *levelTable[P]) find(level string) *node[P] {
	if t.count == 0 {
		return nil
	}
	return t.slots[t.place(level, hashLevel(level))].child
}

// add adds a child, whose level must not be in the table yet.
func (t *levelTable[P]) add(child *node[P]) {
	t.count++
	if 4*t.count > 3*len(t.slots) {
		t.resize(max(4, 2*len(t.slots)))
	}
	t.put(levelSlot[P]{hashLevel(child.level), child})
}

func (t *levelTable[P]) put(s levelSlot[P]) { t.slots[t.place(s.child.level, s.hash)] = s }

func (t *levelTable[P]) resize(size int) {
	old := t.slots
	t.slots = make([]levelSlot[P], size)
	for _, s := range old {
		if s.child != nil {
			t.put(s)
		}
	}
}

// remove removes a level, which must be in the table.
func (t *levelTable[P]) remove(level string) {
	mask := uint64(len(t.slots) - 1)
	at := t.place(level, hashLevel(level))
	t.slots[at] = levelSlot[P]{}
	// The entries after the gap may have probed past it, so each is placed again.
	for at = (at + 1) & mask; t.slots[at].child != nil; at = (at + 1) & mask {
		moved := t.slots[at]
		t.slots[at] = levelSlot[P]{}
		t.put(moved)
	}
	t.count--
	if t.count == 0 {
		t.slots = nil
	} else if 8*t.count < len(t.slots) {
		t.resize(len(t.slots) / 2)
	}
}
