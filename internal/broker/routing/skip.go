package routing

import (
	"math"
	"slices"
	"strings"

	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/picker"
)

// The keys of one stuck member can fill the head of a group's backlog, while those of the others
// wait on disk. The tail is then read on for the members that have run out, and the other keys'
// deliveries are skipped: they stay on disk, and are read again later. That is tracked by the
// slots that keys hash into, so it takes little memory however many keys there are.

// skips is what has been skipped in one tail.
type skips struct {
	keyed  *keyed
	slots  map[picker.Slot]*skippedSlot
	length int // how many deliveries of the tail they have, up to tail.after
}

func newSkips(k *keyed) *skips { return &skips{keyed: k, slots: map[picker.Slot]*skippedSlot{}} }

// A skippedSlot has deliveries on disk that the reading of the tail has gone past.
type skippedSlot struct {
	after journal.Position // they all lie after it
	key   string           // any one of the slot, to find its member by
}

// lookPastHead follows whatever can leave a member with nothing to do, or give it more on disk.
func (q *queue) lookPastHead() {
	if q.hasTail() && q.tail.skips != nil && q.pressure.Subscribers() > 0 {
		q.requestPage()
	}
}

// mayOverfillHead bounds what is read for idle members, who may be unable to take it after all.
func (q *queue) mayOverfillHead() bool { return q.tail.headBytes/2 < q.headLimit() }

// notSkipped returns how many deliveries of the tail have never been read.
func (t *tail) notSkipped() int {
	if t.skips == nil {
		return t.length
	}
	return t.length - t.skips.length
}

// startOfPage returns where the first delivery lies that is wanted: for any member, or only
// for those that are idle.
func (t *tail) startOfPage(forAll bool) (after journal.Position, found bool) {
	s := t.skips
	after = math.MaxUint64
	if t.notSkipped() > 0 && (forAll || s.keyed.hasIdleMember()) {
		after = t.after
	}
	for _, slot := range s.slots {
		if slot.after < after && (forAll || s.keyed.isIdleFor(slot.key)) {
			after = slot.after
		}
	}
	return after, after != math.MaxUint64
}

// selectFrom returns the deliveries of a page that are to join the head, and notes the rest as
// skipped. A delivery joins only if none of its slot before it is left on disk.
func (t *tail) selectFrom(page journal.Page, forAll bool) []message.Delivery {
	s := t.skips
	continues := func(slot *skippedSlot) bool {
		return slot.after >= page.After && (forAll || s.keyed.isIdleFor(slot.key))
	}
	selected := page.Deliveries[:0]
	for _, d := range page.Deliveries {
		at, key := journal.PositionOf(d), s.keyed.keyOf(d.Message)
		isNew := at > t.after
		switch slot := s.slots[picker.SlotOf(key)]; {
		case slot == nil && !isNew, slot != nil && at <= slot.after: // it has joined the head before
		case slot == nil && (forAll || s.keyed.isIdleFor(key)), slot != nil && continues(slot):
			selected = append(selected, d)
			if !isNew {
				s.length--
			}
		case isNew:
			s.length++
			if slot == nil {
				s.slots[picker.SlotOf(key)] = &skippedSlot{after: at - 1, key: strings.Clone(key)}
			}
		}
	}
	for number, slot := range s.slots {
		if continues(slot) {
			slot.after = max(slot.after, page.Through)
			if page.IsLast || slot.after >= t.after {
				delete(s.slots, number)
			}
		}
	}
	if s.length == 0 {
		clear(s.slots)
	}
	return selected
}

// isSettled reports whether every partition is in its member's line. Until then nobody counts as idle.
func (k *keyed) isSettled() bool { return k.toAssign.Len() == 0 && !k.hasChanged && !k.isReassigning() }

// isIdle reports whether nothing in the head waits for a member.
func (k *keyed) isIdle(member *Subscription) bool {
	if member == nil || !member.IsConnected() {
		return false
	}
	line := k.assigned[member]
	return line == nil || line.Len() == 0
}

func (k *keyed) isIdleFor(key string) bool {
	return k.isSettled() && k.isIdle(k.affinity.Pick(key, k.group.members()))
}

func (k *keyed) hasIdleMember() bool {
	return k.isSettled() && slices.ContainsFunc(k.group.members(), k.isIdle)
}
