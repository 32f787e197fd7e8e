package embedbroker

import (
	"hash/crc32"
	"unsafe"
)

// keySlots is how many slots keys are hashed into. Each slot's member is worked
// out once, so that a message does not cost a look at every member.
const keySlots = 1 << 14

// A chooser says which connected member a key belongs to.
//
// Each member has a score for each slot, made from its client id, and the highest
// wins. So a change of members moves only the keys that it must, and a member
// that comes back gets its own again.
type chooser struct {
	route  *route
	sticky bool // keep a choice for as long as that member is there
	chosen map[uint32]*subscription
}

func (c *chooser) choose(key string) *subscription {
	slot := checksum(key) % keySlots
	if member := c.chosen[slot]; member != nil && member.isAvailable() {
		return member
	}
	if c.chosen == nil {
		c.chosen = map[uint32]*subscription{}
	}
	c.chosen[slot] = c.best(key, (*subscription).isAvailable)
	return c.chosen[slot]
}

func (c *chooser) best(key string, eligible func(*subscription) bool) (best *subscription) {
	var bestScore uint64
	slot := checksum(key) % keySlots
	for _, member := range c.route.subscriptions {
		if score := mix(uint64(slot)<<32 | uint64(checksum(member.session.id))); score >= bestScore && eligible(member) {
			best, bestScore = member, score
		}
	}
	return best
}

// reset is called when the connected members change.
func (c *chooser) reset() {
	if current := c.chosen[checksum("")%keySlots]; !c.sticky || current == nil || !current.isAvailable() {
		c.chosen = nil
	}
}

func checksum(s string) uint32 {
	return crc32.ChecksumIEEE(unsafe.Slice(unsafe.StringData(s), len(s)))
}

// mix is the finalizer of SplitMix64. A checksum alone is too regular to rank by.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
