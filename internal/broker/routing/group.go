package routing

import (
	"example.com/mq/internal/broker/backlog"
	"example.com/mq/internal/broker/backpressure"
	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/flight"
	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
	"example.com/mq/pkg/match"
)

// A Group is a shared subscription. It owns its backlog, and binds a message to a member
// only at the moment of sending it. Its dispatcher decides which member that is.
//
// A member whose session has no room waits in that session's awaitingRoom, where the
// dispatcher does not look at it. So a delivery costs the same however many members
// are busy or offline.
type Group struct {
	*services
	route      *route // its subscriptions are the members
	filter     match.Filter
	stored     journal.GroupID
	queue      queue
	dispatcher dispatcher
	// undeliverable holds the messages that no connected member may read or take the size of.
	// They wait out of the backlog's way, until another member arrives.
	undeliverable backlog.FIFO
	// returning holds the messages on their way back from a member, newest first; see return.go.
	returning  backlog.FIFO
	asideTimer *clock.Timer // runs while they keep a stored backlog from being read

	bindsAtOnce bool // see [Strategy]
	nextToBind  int

	flights     flight.Tally // of its messages, whichever sessions have them
	received    uint64
	completed   uint64
	redelivered uint64
	reported    report.GroupStats // as last published under $SYS
}

func newGroup(sv *services, r *route, filter match.Filter, strategy Strategy) *Group {
	g := &Group{services: sv, route: r, filter: filter, bindsAtOnce: strategy.BindsAtOnce}
	dispatcher, backlog := strategy.newDispatcher(g)
	g.dispatcher = dispatcher
	g.queue.init(sv, report.Group(filter.String()), g, backlog)
	g.setStored(sv.journal.AddGroup(filter.String()))
	return g
}

func (g *Group) setStored(id journal.GroupID) {
	g.stored = id
	if id == 0 {
		return
	}
	g.queue.store(journal.QueueID(id))
	if k, isKeyed := g.dispatcher.(*keyed); isKeyed && !k.affinity.Sticky {
		g.queue.tail.skips = newSkips(k)
	}
}

func (g *Group) members() []*Subscription { return g.route.subscriptions }

// Waiting returns how many messages wait for a member, wherever they are.
func (g *Group) Waiting() int { return g.queue.len() + g.undeliverable.Len() + g.returning.Len() }

func (g *Group) hasEnded() bool { return len(g.members()) == 0 }

func (g *Group) isConnected() bool { return g.queue.pressure.Subscribers() > 0 }

// hasUnreadSubscriber implements taker. It asks every member, since asking can end a member's pause.
func (g *Group) hasUnreadSubscriber() (found bool) {
	for _, member := range g.members() {
		unread := member.session.hasUnreadSubscriber()
		found = found || unread
	}
	return found
}

// makeRoom reports whether the group takes m.
func (g *Group) makeRoom(m *message.Message) (hasRoom bool) {
	if g.undeliverable.Len() > 0 && g.isUndeliverable(message.Delivery{Message: m}) {
		// It waits its turn in the backlog before it is set aside, so it needs room in both.
		return g.makeRoomAside() && g.queue.makeRoom(m.QoS)
	}
	return g.queue.makeRoom(m.QoS)
}

// deliver sends a message to a member, or else queues or drops it. reserved says that the group
// is already known to have room.
func (g *Group) deliver(m *message.Message, reserved bool, publisher *backpressure.Publisher) {
	if g.bindsAtOnce {
		g.bindAtOnce(m, publisher)
		return
	}
	d := message.Delivery{Message: m}
	if g.stored != 0 && m.QoS > 0 {
		d = journal.MarkForQueue(d, g.queue.tail.id)
	}
	if !reserved && g.undeliverable.Len() > 0 && g.isUndeliverable(d) {
		hasRoom := g.makeRoomAside()
		if !hasRoom {
			g.queue.countDrop(g.whyUndeliverable(d))
			return
		}
	}
	taken := !g.queue.hasTail() && g.returning.Len() == 0 && g.dispatcher.offer(d)
	if taken {
		g.received++
		publisher.Reached(&g.queue.pressure)
	} else {
		g.enqueue(d, reserved, publisher)
	}
}

func (g *Group) enqueue(d message.Delivery, reserved bool, publisher *backpressure.Publisher) {
	hasRoom := reserved || g.queue.makeRoom(d.Message.QoS)
	if !hasRoom {
		g.queue.countDrop(report.QueueFull)
		return
	}
	g.received++
	g.queue.push(d, d.Message.QoS, publisher)
}

// headLimit implements taker. The head takes nothing while it has brought more than can be set aside.
func (g *Group) headLimit() int {
	switch {
	case g.asideTimer != nil && !g.hasRoomAside():
		return 0
	case g.queue.tail.skips != nil:
		return maxKeyedHeadBytes
	}
	return maxHeadBytes
}

// onQueued implements taker.
func (g *Group) onQueued(m *message.Message) { g.dispatcher.onQueued(m) }

// afterPage implements taker.
func (g *Group) afterPage() { g.Dispatch() }

// bindAtOnce gives m to the next member as if by a plain subscription, whether or not that
// one is connected. No other member ever gets it.
func (g *Group) bindAtOnce(m *message.Message, publisher *backpressure.Publisher) {
	members := g.members()
	member := members[g.nextToBind%len(members)]
	g.nextToBind = (g.nextToBind + 1) % len(members)
	if member.mayReceive(m) {
		g.received++
		member.delivered++
		member.session.deliver(member.deliveryOf(m), false, publisher)
	} else {
		g.queue.countDrop(report.Denied)
	}
}

// Dispatch hands out the backlog, for as long as members have room.
func (g *Group) Dispatch() {
	if !g.stopping && !g.hasEnded() {
		g.dispatcher.dispatch()
	}
}

// memberArrived is called when a connected session subscribes, or a member connects again.
func (g *Group) memberArrived() {
	g.queue.pressure.AddSubscriber()
	g.retryUndeliverable()
	g.queue.refillHead()
}

// memberDeparted is called when a connected member unsubscribes or goes offline.
func (g *Group) memberDeparted() {
	g.queue.pressure.RemoveSubscriber()
	if g.isConnected() {
		g.dispatcher.membersChanged()
	} else {
		g.retryUndeliverable() // so that they count towards the limit of an offline group
	}
}

// remove is called once a member has left the route.
func (g *Group) remove(member *Subscription) {
	member.removed = true
	g.dispatcher.forget(member)
	if member.session.client != nil {
		g.memberDeparted()
	}
	if g.hasEnded() {
		g.asideTimer.Stop()
		g.queue.dropAll()
		g.discardAll(&g.undeliverable, g.queue.owner)
		g.discardAll(g.returning.Take(), g.queue.owner)
		g.journal.RemoveGroup(g.stored)
	}
	g.Dispatch() // the first message may have been waiting for this member
}
