package picker

import (
	"hash/crc32"
	"unsafe"
)

// keySlots is how many slots keys are hashed into. Each slot's member is worked
// out once, so that a message does not cost a look at every member.
const keySlots = 1 << 14

// A Member is one that an [Affinity] can choose. Its zero value stands for nobody.
type Member interface {
	comparable
	ClientID() string
	IsConnected() bool
}

// An Affinity gives each key to one connected member, by rendezvous hashing.
//
// Each member has a score for each slot, made from its client id, and the highest
// wins. So a change of members moves only the keys that it must, and a member
// that comes back gets its own again.
type Affinity[M Member] struct {
	// Sticky keeps the choice for the empty key for as long as that member is connected,
	// even if one with a higher score arrives.
	Sticky bool
	chosen map[Slot]M
	// checksums are those of the members' client ids, in the members' order. They are worked
	// out once, since after a change every slot needs a look at every member again.
	checksums []uint32
}

// Pick returns the member for a key, or nobody if none is connected.
func (a *Affinity[M]) Pick(key string, members []M) M {
	slot := SlotOf(key)
	if member := a.chosen[slot]; isConnected(member) {
		return member
	}
	if a.chosen == nil {
		a.chosen = map[Slot]M{}
	}
	member := a.Best(key, members, M.IsConnected)
	a.chosen[slot] = member
	return member
}

func isConnected[M Member](member M) bool {
	var nobody M
	return member != nobody && member.IsConnected()
}

// MembersChanged must be called when a member connects or leaves.
func (a *Affinity[M]) MembersChanged() {
	if !a.Sticky || !isConnected(a.chosen[SlotOf("")]) {
		a.chosen = nil
	}
}

// MemberRemoved must be called when one is taken out of the list of members, connected or not.
// Otherwise that list may only grow at its end.
func (a *Affinity[M]) MemberRemoved() { a.checksums = a.checksums[:0] }

// Best returns the eligible member with the highest score for a key, or nobody.
func (a *Affinity[M]) Best(key string, members []M, eligible func(M) bool) M {
	for _, member := range members[len(a.checksums):] {
		a.checksums = append(a.checksums, checksum(member.ClientID()))
	}
	var best M
	var bestScore uint64
	slot := SlotOf(key)
	for i, sum := range a.checksums {
		score := mix(uint64(slot)<<32 | uint64(sum))
		if score >= bestScore && eligible(members[i]) {
			best, bestScore = members[i], score
		}
	}
	return best
}

// A Slot is a set of keys that always have the same member.
type Slot uint32

// SlotOf returns the slot that a key is in.
func SlotOf(key string) Slot { return Slot(checksum(key) % keySlots) }

func checksum(s string) uint32 {
	return crc32.ChecksumIEEE(unsafe.Slice(unsafe.StringData(s), len(s)))
}

// mix is the finalizer of SplitMix64. A checksum alone is too regular to rank by.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
