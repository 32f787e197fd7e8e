package match

import (
	"hash/maphash"
	"math/bits"
)

// A levelTable finds a node's literal children by level, with linear probing. In a large
// tree it waits for memory once on the way to a child, where a map does four times.
//
// A very wide level is split into parts by hash, so that no change has to move all of its children.
type levelTable[P any] struct {
	slots []levelSlot[P] // a power of two of them, at most three quarters in use
	count int32
	// isSplit says that each slot leads to a part, which is the table of a node that is not in
	// the tree. A field of their own would push every node onto a third cache line.
	isSplit bool
}

const (
	minSlots       = 4
	partBits       = 8
	firstPartSlots = 512 // enough for its share of splitCount
	// A table is split at splitCount children, and joined again at joinCount.
	splitCount = 48 << 10
	joinCount  = 4 << 10
)

type levelSlot[P any] struct {
	hash  uint64
	child *node[P] // nil when free
}

// The seed keeps clients from choosing levels that collide.
var levelSeed = maphash.MakeSeed()

func hashLevel(level string) uint64 { return maphash.String(levelSeed, level) }

// partFor returns the table whose slots hold the children with a hash. That is t unless it is split.
func (t *levelTable[P]) partFor(hash uint64) *levelTable[P] {
	if t.isSplit {
		return &t.slots[hash>>(64-partBits)].child.literals
	}
	return t
}

// parts yields the slots of each part, or else the table's own. They may be empty.
func (t *levelTable[P]) parts(yield func([]levelSlot[P]) bool) {
	if !t.isSplit {
		yield(t.slots)
		return
	}
	for _, s := range t.slots {
		if !yield(s.child.literals.slots) {
			return
		}
	}
}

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
	hash := hashLevel(level)
	part := t.partFor(hash)
	return &part.slots[part.start(hash)]
}

func (t *levelTable[P]) find(level string) *node[P] {
	if t.count == 0 {
		return nil
	}
	hash := hashLevel(level)
	part := t.partFor(hash)
	return part.slots[part.place(level, hash)].child
}

// add adds a child, whose level must not be in the table yet.
func (t *levelTable[P]) add(child *node[P]) {
	if t.count == splitCount && !t.isSplit {
		t.moveTo(newSplitTable[P]())
	}
	t.addSlot(levelSlot[P]{hashLevel(child.level), child})
}

func (t *levelTable[P]) addSlot(s levelSlot[P]) {
	if t.isSplit {
		t.count++
	}
	part := t.partFor(s.hash)
	part.count++
	if 4*int(part.count) > 3*len(part.slots) {
		part.resize(max(minSlots, 2*len(part.slots)))
	}
	part.put(s)
}

func newSplitTable[P any]() levelTable[P] {
	t := levelTable[P]{slots: make([]levelSlot[P], 1<<partBits), isSplit: true}
	holders := make([]node[P], len(t.slots))
	for i := range holders {
		holders[i].literals.resize(firstPartSlots)
		t.slots[i].child = &holders[i]
	}
	return t
}

// moveTo fills an empty table with the children, and puts it in the place of t.
func (t *levelTable[P]) moveTo(other levelTable[P]) {
	for slots := range t.parts {
		for _, s := range slots {
			if s.child != nil {
				other.addSlot(s)
			}
		}
	}
	*t = other
}

// put does not read the child, which would be a cache miss for each one in a resize.
func (t *levelTable[P]) put(s levelSlot[P]) {
	at := t.start(s.hash)
	for t.slots[at].child != nil {
		at = (at + 1) & uint64(len(t.slots)-1)
	}
	t.slots[at] = s
}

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
	hash := hashLevel(level)
	t.partFor(hash).removeSlot(level, hash)
	if t.isSplit {
		t.count--
	}
	switch {
	case t.count == 0:
		t.slots = nil
	case t.count == joinCount && t.isSplit:
		t.moveTo(levelTable[P]{})
	}
}

// removeSlot leaves some slots even in an empty part, so that a lookup need not check for that.
func (t *levelTable[P]) removeSlot(level string, hash uint64) {
	mask := uint64(len(t.slots) - 1)
	at := t.place(level, hash)
	t.slots[at] = levelSlot[P]{}
	// The entries after the gap may have probed past it, so each is placed again.
	for at = (at + 1) & mask; t.slots[at].child != nil; at = (at + 1) & mask {
		moved := t.slots[at]
		t.slots[at] = levelSlot[P]{}
		t.put(moved)
	}
	t.count--
	if 8*int(t.count) < len(t.slots) && len(t.slots) > minSlots {
		t.resize(len(t.slots) / 2)
	}
}
