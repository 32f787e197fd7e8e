package routing

import (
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
// The backlog has a partition for each key, and each partition waits in one line:
//
//   - In toAssign: the next dispatch will look for its member.
//   - In a member's: that member will take from it when it has room.
//   - In blocked: no member can take its first message, until a flight ends or the members change.
//   - In one of orphaned, which was a member's or blocked until the members changed.
//
// A change of members may move any key. So the dispatcher then goes through the orphaned lines,
// and sweeps all partitions, in steps. Meanwhile a member checks that each key that it takes
// is still its own, so no message goes to the wrong one.
type keyed struct {
	group    *Group
	keyOf    func(*message.Message) string
	backlog  *backlog.Keyed
	affinity picker.Affinity[*Subscription]
	inFlight map[string]*keyInFlight

	toAssign *backlog.Line
	assigned map[*Subscription]*memberLine
	blocked  *backlog.Line
	orphaned deque.Deque[*backlog.Line]
	toSend   deque.Deque[*memberLine] // those whose members may have room for them

	hasChanged bool // the members have, since the last step
	needsSweep bool // they have changed since the last sweep began
	isDeferred bool // the group is among the deferred work
	isInSteps  bool // another goroutine is going through what one step has left
	effort     int  // of the present step
}

// maxEffort ends a step. One unit is about what it takes to look at a partition.
const maxEffort = 128

// A memberLine is the partitions that wait for one member.
type memberLine struct {
	backlog.Line
	member   *Subscription
	inToSend bool
}

// keyInFlight is the member that has a key's unacknowledged messages, and their number.
type keyInFlight struct {
	member *Subscription
	count  int
}

func newKeyed(g *Group, s Strategy) *keyed {
	k := &keyed{
		group:    g,
		keyOf:    s.Key,
		affinity: picker.Affinity[*Subscription]{Sticky: s.Sticky},
		inFlight: map[string]*keyInFlight{},
	}
	k.replaceBacklog()
	return k
}

// replaceBacklog also starts new lines, since the old backlog's partitions stay in theirs.
func (k *keyed) replaceBacklog() (old, empty backlog.Backlog) {
	old = k.backlog
	k.backlog = backlog.NewKeyed(k.keyOf)
	k.toAssign, k.blocked = &backlog.Line{}, &backlog.Line{}
	k.assigned = map[*Subscription]*memberLine{}
	k.orphaned.Clear()
	k.toSend.Clear()
	return old, k.backlog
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
	members := k.group.members()
	k.effort += len(members) / 128 // the key's slot may have to be ranked again
	member := k.affinity.Pick(key, members)
	if member == nil || member.canTake(d) {
		return member
	}
	k.effort += len(members) / 4 // each may have to be asked
	return k.affinity.Best(key, members, func(other *Subscription) bool { return other.canTake(d) })
}

func (k *keyed) offer(d message.Delivery) bool {
	if k.backlog.Partition(k.keyOf(d.Message)) != nil {
		return false
	}
	member := k.memberFor(d)
	if member == nil || !member.session.hasRoomForGroups() {
		return false
	}
	if line := k.assigned[member]; line != nil && line.Len() > 0 { // older messages wait for this member
		return false
	}
	k.send(member, d)
	return true
}

// send needs a member from memberFor, which has seen that d fits.
func (k *keyed) send(member *Subscription, d message.Delivery) {
	d = member.bind(d)
	sent := member.session.send(d, k.group)
	if !sent {
		return
	}
	member.delivered++
	if d.QoS > 0 {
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

// schedule has a dispatch look at a partition that is new or blocked, once the work in hand is over.
func (k *keyed) schedule(p *backlog.Partition) {
	if p.Line() != nil && p.Line() != k.blocked {
		return
	}
	k.toAssign.Add(p)
	if !k.isDeferred {
		k.isDeferred = true
		work := &k.group.deferred
		work.groups = append(work.groups, k.group)
	}
}

// dispatch does one step at once, and leaves any more to another goroutine. While that is
// at work, it sees only to what has been scheduled, so that no client pays for the rest.
func (k *keyed) dispatch() {
	k.isDeferred = false
	switch {
	case k.isInSteps && k.hasChanged: // its next step sees to all the changes until then at once
	case k.isInSteps:
		k.step(false)
	default:
		done := k.step(true)
		if !done {
			k.continueInSteps()
		}
	}
}

func (k *keyed) continueInSteps() {
	k.isInSteps = true
	isFirst := true // this call comes at once, under the hold of the lock that has just had its step
	k.group.clock.InSteps(func() (done bool) {
		done = !isFirst && k.step(true)
		isFirst = false
		k.isInSteps = !done
		return done
	})
}

// step assigns partitions, and then sends from them. It reports whether nothing is left to do.
func (k *keyed) step(reassigns bool) (done bool) {
	if k.group.stopping || !k.group.isConnected() { // the next member to arrive goes on
		return true
	}
	if k.group.returning.Len() > 0 { // a dispatch follows the last of them
		return true
	}
	if k.hasChanged {
		k.beginReassigning()
	}
	// Each kind of work has its part in every step, so that none can starve another.
	for k.effort = 0; k.effort < maxEffort && (k.toAssign.Len() > 0 || reassigns && k.isReassigning()); k.effort++ {
		if k.toAssign.Len() > 0 {
			k.assign(k.toAssign.First())
		}
		if reassigns {
			k.reassignOrphan()
			k.sweepOne()
		}
	}
	for k.effort = 0; k.effort < maxEffort && k.toSend.Len() > 0; k.effort++ {
		line := k.toSend.PopFront()
		line.inToSend = false
		k.sendFrom(line)
	}
	k.group.queue.lookPastHead()
	return k.toAssign.Len()+k.toSend.Len() == 0 && !k.isReassigning()
}

func (k *keyed) isReassigning() bool {
	return k.needsSweep || k.backlog.IsSweeping() || k.orphaned.Len() > 0
}

func (k *keyed) reassignOrphan() {
	switch {
	case k.orphaned.Len() == 0:
	case k.orphaned.Front().Len() == 0:
		k.orphaned.PopFront()
	default:
		k.assign(k.orphaned.Front().First())
	}
}

// sweepOne finishes one sweep before it starts the next. If each change started it over, members
// that keep coming and going would keep it from ever reaching the newest partitions.
func (k *keyed) sweepOne() {
	if k.needsSweep && !k.backlog.IsSweeping() {
		k.needsSweep = false
		k.backlog.StartSweep()
	}
	if k.backlog.IsSweeping() {
		k.assign(k.backlog.Sweep())
	}
}

// assign puts a partition in the line of the member for its first message. If no member could
// ever take that message, it sets it aside and leaves the partition for another look.
func (k *keyed) assign(p *backlog.Partition) {
	g, d := k.group, p.Front()
	member := k.memberFor(d)
	switch {
	case member != nil:
		k.addToLine(member, p)
	case g.isUndeliverable(d):
		k.toAssign.Add(p)
		g.setAside(d)
		g.queue.afterPop(k.backlog.PopFrom(p))
		g.trimUndeliverable()
	default:
		k.blocked.Add(p)
	}
}

func (k *keyed) addToLine(member *Subscription, p *backlog.Partition) {
	line := k.assigned[member]
	if line == nil {
		line = &memberLine{member: member}
		k.assigned[member] = line
	}
	if p.Line() != &line.Line {
		line.Add(p)
		k.sendSoon(line)
	}
}

func (k *keyed) sendSoon(line *memberLine) {
	if !line.inToSend {
		line.inToSend = true
		k.toSend.PushBack(line)
	}
}

// sendFrom sends one message from each of a member's partitions in turn, while it has room.
func (k *keyed) sendFrom(line *memberLine) {
	member := line.member
	if k.assigned[member] != line { // the member has left since
		return
	}
	for ; line.Len() > 0; k.effort++ {
		if !member.session.hasRoomForGroups() {
			member.session.awaitRoom(member)
			return
		}
		if k.effort >= maxEffort {
			k.sendSoon(line)
			return
		}
		p := line.First()
		if k.memberFor(p.Front()) == member {
			k.sendFirst(member, p)
		} else { // the key's member has changed since the partition was assigned
			k.assign(p)
		}
	}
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
	if line := k.assigned[member]; line != nil {
		k.sendSoon(line)
	}
	k.dispatch()
}

func (k *keyed) membersChanged() {
	k.affinity.MembersChanged()
	k.hasChanged = true
}

// beginReassigning is left to the next step, since one event may report many changes.
func (k *keyed) beginReassigning() {
	k.hasChanged = false
	k.needsSweep = true
	if k.blocked.Len() > 0 {
		k.orphaned.PushBack(k.blocked)
		k.blocked = &backlog.Line{}
	}
	for member := range k.assigned {
		if !member.IsConnected() {
			k.orphan(member)
		}
	}
}

func (k *keyed) forget(member *Subscription) {
	k.affinity.MemberRemoved()
	k.orphan(member)
}

// orphan takes its line away from a member that has left.
func (k *keyed) orphan(member *Subscription) {
	if line := k.assigned[member]; line != nil && line.Len() > 0 {
		k.orphaned.PushBack(&line.Line)
	}
	delete(k.assigned, member)
}
