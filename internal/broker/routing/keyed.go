package embedbroker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gammazero/deque"
)

// A keyed dispatcher gives all the messages with one key to one member, in order.
type keyed struct {
	*group
	keyOf   func(*message) string
	chooser chooser
	lanes   map[string]*lane
	// lines holds, for each member, the lanes that wait for it to have room.
	lines map[*subscription]*deque.Deque[*lane]
	loose []*lane // those that dispatch must find a line for
	stale bool    // the members have changed, so every lane must find its line again
}

// A lane is one key, for as long as it has messages that wait or are unacknowledged.
type lane struct {
	key     string
	waiting deque.Deque[delivery]
	unacked int
	holder  *subscription // who has the unacknowledged ones
	placed  bool          // it is in a line, or among the loose
}

func newKeyed(g *group, keyOf func(*message) string, sticky bool) *keyed {
	return &keyed{
		group: g, keyOf: keyOf, chooser: chooser{route: g.route, sticky: sticky},
		lanes: map[string]*lane{}, lines: map[*subscription]*deque.Deque[*lane]{},
	}
}

func (k *keyed) laneOf(m *message) *lane {
	l := k.lanes[k.keyOf(m)]
	if l == nil {
		l = &lane{key: strings.Clone(k.keyOf(m))}
		k.lanes[l.key] = l
	}
	return l
}

// memberFor returns nil while nobody can have d, the next message of a key. The lane may be nil.
func (k *keyed) memberFor(d delivery, l *lane) *subscription {
	if l != nil && l.unacked > 0 {
		if l.holder.isAvailable() && l.holder.canTake(d) {
			return l.holder
		}
		return nil
	}
	key := k.keyOf(d.message)
	if member := k.chooser.choose(key); member == nil || member.canTake(d) {
		return member
	}
	return k.chooser.best(key, func(member *subscription) bool { return member.canTake(d) })
}

// nextMember is memberFor the head of a lane, once what is unfit has been taken off it.
func (k *keyed) nextMember(l *lane) *subscription {
	for l.waiting.Len() > 0 {
		d := l.waiting.Front()
		if member := k.memberFor(d, l); member != nil || !k.setAsideIfUnfit(d) {
			return member
		}
		k.backlog.release(l.waiting.PopFront())
		k.trimUnfit()
	}
	k.retire(l)
	return nil
}

func (k *keyed) offer(d delivery) bool {
	l := k.lanes[k.keyOf(d.message)]
	if l != nil && l.waiting.Len() > 0 {
		return false
	}
	member := k.memberFor(d, l)
	if member == nil || !member.session.hasRoomForGroups() || k.lines[member] != nil {
		return false
	}
	k.send(member, d)
	return true
}

func (k *keyed) send(member *subscription, d delivery) {
	if d = member.bind(d); member.session.send(d, k.group) && d.qos > 0 { // memberFor has seen that it fits
		k.tookOff(member, d.message)
	}
}

func (k *keyed) enqueue(d delivery, publisher *conn) {
	l := k.laneOf(d.message)
	l.waiting.PushBack(k.backlog.admit(d, publisher))
	k.loosen(l)
}

func (k *keyed) putBack(d delivery) {
	l := k.laneOf(d.message)
	l.waiting.PushFront(k.backlog.count(d))
	k.loosen(l)
}

func (k *keyed) tookOff(member *subscription, m *message) {
	l := k.laneOf(m)
	l.unacked, l.holder = l.unacked+1, member
}

func (k *keyed) landed(m *message) {
	l := k.laneOf(m)
	if l.unacked--; l.unacked == 0 {
		l.holder = nil
		k.loosen(l)
	}
}

// loosen has dispatch look at the lane, once the work in hand is over.
func (k *keyed) loosen(l *lane) {
	if k.retire(l) || l.placed {
		return
	}
	if l.placed, k.loose = true, append(k.loose, l); len(k.loose) == 1 {
		d := &k.backlog.broker.deferred
		d.groups = append(d.groups, k.group)
	}
}

// retire reports whether nothing waits in the lane, and forgets it if it is idle.
func (k *keyed) retire(l *lane) bool {
	if l.waiting.Len()+l.unacked == 0 {
		delete(k.lanes, l.key)
	}
	return l.waiting.Len() == 0
}

func (k *keyed) dispatch() {
	if k.stale {
		k.loosenAll()
	}
	for len(k.loose) > 0 {
		loose := k.loose
		k.loose = nil
		for _, l := range loose {
			member := k.nextMember(l)
			if l.placed = member != nil; !l.placed {
				continue
			}
			if k.lines[member] == nil {
				k.lines[member] = &deque.Deque[*lane]{}
			}
			k.lines[member].PushBack(l)
			k.serve(member)
		}
	}
}

func (k *keyed) loosenAll() {
	k.stale, k.loose = false, nil
	clear(k.lines)
	for _, l := range k.lanes {
		if l.placed = l.waiting.Len() > 0; l.placed {
			k.loose = append(k.loose, l)
		}
	}
	slices.SortFunc(k.loose, func(a, b *lane) int { return cmp.Compare(a.waiting.Front().arrived, b.waiting.Front().arrived) })
}

// serve sends one message from each lane of a member's line in turn.
func (k *keyed) serve(member *subscription) {
	for line := k.lines[member]; line != nil && line.Len() > 0; {
		if !member.session.hasRoomForGroups() {
			member.session.park(member)
			return
		}
		l := line.PopFront()
		if l.placed = false; k.memberFor(l.waiting.Front(), l) != member { // it was only here while it had messages out, or for an earlier one
			k.loosen(l)
			continue
		}
		d := l.waiting.PopFront()
		if d.expired(k.backlog.broker.now) {
			k.backlog.broker.countDrop(k.backlog.owner, DropExpired)
		} else {
			k.send(member, d)
		}
		if k.backlog.release(d); !k.retire(l) {
			l.placed = true
			line.PushBack(l)
		}
	}
	delete(k.lines, member)
}

func (k *keyed) resume(member *subscription) {
	k.dispatch()
	k.serve(member)
}

func (k *keyed) membersChanged() {
	k.stale = true
	k.chooser.reset()
}

func (k *keyed) forget(member *subscription) { delete(k.lines, member) }

func (k *keyed) dropAll() {
	for _, l := range k.lanes {
		for d := range l.waiting.IterPopFront() {
			k.backlog.release(d)
			k.backlog.broker.countDiscard(d, k.backlog.owner, DropSessionEnded)
		}
		k.retire(l)
	}
	k.loosenAll()
}
