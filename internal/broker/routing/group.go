package routing

import (
	"slices"

	"example.com/mq/internal/broker/backlog"
	"example.com/mq/internal/broker/backpressure"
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
	// They wait out of the backlog's way, until another member arrives or the room is needed.
	undeliverable backlog.FIFO

	bindsAtOnce bool // see [Strategy]
	nextToBind  int

	flights     flight.Tally // of its messages, whichever sessions have them
	redelivered uint64
	reported    report.GroupStats // as last published under $SYS
}

func newGroup(sv *services, r *route, filter match.Filter, strategy Strategy) *Group {
	g := &Group{services: sv, route: r, filter: filter, bindsAtOnce: strategy.BindsAtOnce}
	g.stored = sv.journal.AddGroup(filter.String())
	dispatcher, backlog := strategy.newDispatcher(g)
	g.dispatcher = dispatcher
	g.queue.init(sv, report.Group(filter.String()), backlog)
	return g
}

func (g *Group) members() []*Subscription { return g.route.subscriptions }

func (g *Group) hasEnded() bool { return len(g.members()) == 0 }

// deliver sends a message to a member, or else queues or drops it.
func (g *Group) deliver(m *message.Message, publisher *backpressure.Publisher) {
	if g.bindsAtOnce {
		g.bindAtOnce(m, publisher)
		return
	}
	d := message.Delivery{Message: m}
	if g.stored != 0 && m.QoS > 0 {
		d = journal.ForGroup(d, g.stored)
	}
	taken := g.dispatcher.offer(d)
	if !taken {
		g.enqueue(d, publisher)
	}
	if g.undeliverable.Len() > 0 { // checked here to save a call for each message
		g.trimUndeliverable()
	}
}

func (g *Group) enqueue(d message.Delivery, publisher *backpressure.Publisher) {
	hasRoom := g.queue.makeRoom()
	if !hasRoom {
		g.queue.countDrop(report.QueueFull)
		return
	}
	g.push(d, publisher)
}

func (g *Group) push(d message.Delivery, publisher *backpressure.Publisher) {
	g.queue.push(d, publisher)
	g.dispatcher.onQueued(d.Message)
}

func (g *Group) putBack(d message.Delivery) {
	g.queue.putBack(d)
	g.dispatcher.onQueued(d.Message)
}

// bindAtOnce gives m to the next member as if by a plain subscription, whether or not that
// one is connected. No other member ever gets it.
func (g *Group) bindAtOnce(m *message.Message, publisher *backpressure.Publisher) {
	members := g.members()
	member := members[g.nextToBind%len(members)]
	g.nextToBind = (g.nextToBind + 1) % len(members)
	if member.mayReceive(m) {
		member.session.deliver(member.deliveryOf(m), publisher)
	} else {
		g.queue.countDrop(report.Denied)
	}
}

// Dispatch hands out the backlog, for as long as members have room.
func (g *Group) Dispatch() {
	if !g.stopping {
		g.dispatcher.dispatch()
	}
}

// takeBack returns to the head of the backlog a message that a member has not acknowledged.
func (g *Group) takeBack(d message.Delivery) {
	g.retryUndeliverable() // or else d could be set aside behind messages that came after it
	if d.Stored != nil {
		g.journal.SaveReturned(d)
	}
	g.putBack(d.Unbound())
	g.report.Redelivered++
	g.redelivered++
}

// memberArrived is called when a connected session subscribes, or a member connects again.
func (g *Group) memberArrived() {
	g.queue.pressure.AddSubscriber()
	g.retryUndeliverable()
}

// memberDeparted is called when a connected member unsubscribes or goes offline.
func (g *Group) memberDeparted() {
	g.queue.pressure.RemoveSubscriber()
	g.dispatcher.membersChanged()
}

// remove is called once a member has left the route.
func (g *Group) remove(member *Subscription) {
	member.removed = true
	g.dispatcher.forget(member)
	if member.session.client != nil {
		g.memberDeparted()
	}
	if g.hasEnded() {
		g.queue.dropAll()
		for g.undeliverable.Len() > 0 {
			g.dropUndeliverable(report.SessionEnded)
		}
		g.journal.RemoveGroup(g.stored)
	}
	g.Dispatch() // the first message may have been waiting for this member
}

// isUndeliverable reports whether members are connected, and none of them can take d.
func (g *Group) isUndeliverable(d message.Delivery) bool {
	canTake := func(member *Subscription) bool { return member.canTake(d) }
	return g.queue.pressure.Subscribers() > 0 && !slices.ContainsFunc(g.members(), canTake)
}

// setAside adds to undeliverable. Once d has left the backlog, trimUndeliverable must follow.
func (g *Group) setAside(d message.Delivery) { g.undeliverable.PushBack(g.keep(d)) }

// retryUndeliverable puts those messages back in front, since some member may now take them.
func (g *Group) retryUndeliverable() {
	for g.undeliverable.Len() > 0 {
		d := g.undeliverable.PopBack()
		g.putBack(d)
		g.free(d)
	}
	g.dispatcher.membersChanged()
}

// trimUndeliverable drops the oldest of them while they take room that the backlog needs.
func (g *Group) trimUndeliverable() {
	for g.undeliverable.Len() > 0 && g.undeliverable.Bytes()+g.queue.backlog.Bytes() > g.budget.QueueLimit() {
		g.dropUndeliverable(g.whyUndeliverable(g.undeliverable.Front()))
	}
}

func (g *Group) whyUndeliverable(d message.Delivery) report.DropReason {
	mayRead := func(member *Subscription) bool { return member.IsConnected() && member.mayReceive(d.Message) }
	if slices.ContainsFunc(g.members(), mayRead) {
		return report.TooLarge
	}
	return report.Denied
}

func (g *Group) dropUndeliverable(reason report.DropReason) {
	d := g.undeliverable.Pop()
	g.countDiscard(d, g.queue.owner, reason)
	g.free(d)
}
