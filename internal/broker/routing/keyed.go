package routing

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gammazero/deque"

	"example.com/mq/internal/broker/backlog"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/picker"
	"example.com/mq/internal/broker/report"
)

// keyed is the dispatcher that gives all the messages with one key to one member, in order.
// A key moves to another member only when none of its messages is unacknowledged.
//
// The backlog has a partition for each key. Each partition is in one of three states:
//
//   - In toAssign: the next dispatch will look for its member.
//   - In assigned: its member will take from it when that has room.
//   - In neither: no member can take its first message, until a flight ends or the members change.
//
// In the first two it is marked as Scheduled.
type keyed struct {
	group    *Group
	keyOf    func(*message.Message) string
	backlog  *backlog.Keyed
	affinity picker.Affinity[*Subscription]
	inFlight map[string]*keyInFlight

	toAssign    []*backlog.Partition
	assigned    map[*Subscription]*deque.Deque[*backlog.Partition]
	reassignAll bool // the members have changed
}

// keyInFlight is the member that has a key's unacknowledged messages, and their number.
type keyInFlight struct {
	member *Subscription
	count  int
}

func newKeyed(g *Group, s Strategy) *keyed {
	return &keyed{
		group:    g,
		keyOf:    s.Key,
		backlog:  backlog.NewKeyed(s.Key),
		affinity: picker.Affinity[*Subscription]{Sticky: s.Sticky},
		inFlight: map[string]*keyInFlight{},
		assigned: map[*Subscription]*deque.Deque[*backlog.Partition]{},
	}
}

// memberFor returns who is to get d, the next message of its key, or nil while nobody can.
func (k *keyed) memberFor(d message.Delivery) *Subscription {
	key := k.keyOf(d.Message)
	if f := k.inFlight[key]; f != nil {
		if f.member.IsConnected() && f.member.canTake(d) {
			return f.member
		}
		return nil
	}
	member := k.affinity.Pick(key, k.group.members())
	if member == nil || member.canTake(d) {
		return member
	}
	return picker.Best(key, k.group.members(), func(other *Subscription) bool { return other.canTake(d) })
}

func (k *keyed) offer(d message.Delivery) bool {
	if k.backlog.Partition(k.keyOf(d.Message)) != nil {
		return false
	}
	member := k.memberFor(d)
	if member == nil || !member.session.hasRoomForGroups() {
		return false
	}
	if k.assigned[member] != nil { // older messages wait for this member
		return false
	}
	k.send(member, d)
	return true
}

// send needs a member from memberFor, which has seen that d fits.
func (k *keyed) send(member *Subscription, d message.Delivery) {
	d = member.bind(d)
	sent := member.session.send(d, k.group)
	if sent && d.QoS > 0 {
		k.onSent(member, d.Message)
	}
}

func (k *keyed) onQueued(m *message.Message) { k.schedule(k.backlog.Partition(k.keyOf(m))) }

func (k *keyed) onSent(member *Subscription, m *message.Message) {
	key := k.keyOf(m)
	f := k.inFlight[key]
	if f == nil {
		f = &keyInFlight{}
		k.inFlight[strings.Clone(key)] = f // the key may point into a read buffer
	}
	f.member = member
	f.count++
}

func (k *keyed) onComplete(m *message.Message) {
	key := k.keyOf(m)
	f := k.inFlight[key]
	f.count--
	if f.count > 0 {
		return
	}
	delete(k.inFlight, key)
	if p := k.backlog.Partition(key); p != nil {
		k.schedule(p)
	}
}

// schedule has a dispatch look at a partition, once the work in hand is over.
func (k *keyed) schedule(p *backlog.Partition) {
	if p.Scheduled {
		return
	}
	p.Scheduled = true
	k.toAssign = append(k.toAssign, p)
	if len(k.toAssign) == 1 {
		work := &k.group.deferred
		work.groups = append(work.groups, k.group)
	}
}

func (k *keyed) dispatch() {
	if k.reassignAll {
		k.scheduleAll()
	}
	for len(k.toAssign) > 0 {
		partitions := k.toAssign
		k.toAssign = nil
		for _, p := range partitions {
			k.assign(p)
		}
	}
}

// scheduleAll schedules every partition afresh, the one that has waited longest first.
func (k *keyed) scheduleAll() {
	k.reassignAll = false
	clear(k.assigned)
	k.toAssign = slices.SortedFunc(k.backlog.Partitions(), func(a, b *backlog.Partition) int {
		return cmp.Compare(a.Front().Arrived, b.Front().Arrived)
	})
	for _, p := range k.toAssign {
		p.Scheduled = true
	}
}

// assign gives a partition to the member for its first message, if there is one.
func (k *keyed) assign(p *backlog.Partition) {
	member := k.skipUndeliverable(p)
	if member == nil {
		p.Scheduled = false
		return
	}
	partitions := k.assigned[member]
	if partitions == nil {
		partitions = &deque.Deque[*backlog.Partition]{}
		k.assigned[member] = partitions
	}
	partitions.PushBack(p)
	// Expiry can empty a partition that is assigned. Those must not pile up behind a member that is stuck.
	if partitions.Len() > 2*k.backlog.PartitionCount() {
		removeEmpty(partitions)
	}
	k.sendAssigned(member)
}

func removeEmpty(partitions *deque.Deque[*backlog.Partition]) {
	for range partitions.Len() {
		p := partitions.PopFront()
		if p.Len() > 0 {
			partitions.PushBack(p)
		}
	}
}

// skipUndeliverable sets aside what no member can take from the head of a partition. It
// returns the member for the message that is then first, or nil.
func (k *keyed) skipUndeliverable(p *backlog.Partition) *Subscription {
	g := k.group
	for p.Len() > 0 {
		d := p.Front()
		member := k.memberFor(d)
		if member != nil || !g.isUndeliverable(d) {
			return member
		}
		g.setAside(d)
		g.queue.afterPop(k.backlog.PopFrom(p))
		g.trimUndeliverable()
	}
	return nil
}

// sendAssigned sends one message from each of a member's partitions in turn, while it has room.
func (k *keyed) sendAssigned(member *Subscription) {
	partitions := k.assigned[member]
	for partitions != nil && partitions.Len() > 0 {
		if !member.session.hasRoomForGroups() {
			member.session.awaitRoom(member)
			return
		}
		p := partitions.PopFront()
		if p.Len() == 0 {
			continue
		}
		// The key's member may have changed since the partition was assigned.
		if k.memberFor(p.Front()) != member {
			p.Scheduled = false
			k.schedule(p)
			continue
		}
		k.sendFirst(member, p)
		if p.Len() > 0 {
			partitions.PushBack(p)
		}
	}
	delete(k.assigned, member)
}

func (k *keyed) sendFirst(member *Subscription, p *backlog.Partition) {
	g := k.group
	d := k.backlog.PopFrom(p)
	if d.Expired(g.clock.Now()) { // [MQTT-3.3.2-5]
		g.queue.discard(d, report.Expired)
		return
	}
	k.send(member, d)
	g.queue.afterPop(d)
}

func (k *keyed) memberHasRoom(member *Subscription) {
	k.dispatch()
	k.sendAssigned(member)
}

func (k *keyed) membersChanged() {
	k.reassignAll = true
	k.affinity.MembersChanged()
}

func (k *keyed) forget(member *Subscription) { delete(k.assigned, member) }
