package embedbroker

import (
	"slices"

	"github.com/gammazero/deque"

	"example.com/mq/internal/store"
	"example.com/mq/pkg/match"
)

// A group is a shared subscription. It owns its backlog, and binds a message to
// a member only at the moment of sending it.
//
// A member that has no room is parked with its session, which resumes it when it
// has. So a delivery costs the same however many members are busy or offline.
type group struct {
	route   *route
	filter  match.Filter
	backlog queue
	// unfit holds messages that no connected member can take, out of the backlog's
	// way, until another member arrives or the room is needed.
	unfit   queue
	members dispatcher
	record  store.Number
	turn    int // for bindAtOnce

	redelivered uint64
	reported    GroupStats // under $SYS
}

func newGroup(b *Broker, r *route, filter match.Filter) *group {
	owner := party{"group", filter.String()}
	g := &group{route: r, filter: filter, backlog: queue{broker: b, owner: owner}, unfit: queue{broker: b, owner: owner}}
	b.groups[g] = struct{}{}
	g.members = b.config.Strategy.newDispatcher(g)
	g.record = b.journal.add(&store.Group{Filter: filter.String()})
	return g
}

func (g *group) accepts() bool { return !g.backlog.refuses() }

func (g *group) disbanded() bool { return len(g.route.subscriptions) == 0 }

func (g *group) deliver(m *message, publisher *conn) {
	if g.backlog.broker.like.BindsAtOnce {
		g.bindAtOnce(m, publisher)
		return
	}
	d := delivery{message: m}
	if g.record != 0 && m.qos > 0 {
		d.slip = &slip{group: g.record}
	}
	switch {
	case g.members.offer(d):
	case g.accepts():
		g.members.enqueue(d, publisher)
	default:
		g.backlog.broker.countDrop(g.backlog.owner, DropQueueFull)
	}
	g.trimUnfit()
}

func (g *group) dispatch() {
	if !g.backlog.broker.stopping {
		g.members.dispatch()
	}
}

// memberArrived is called when a member subscribes or connects again.
func (g *group) memberArrived() {
	g.backlog.readers++
	g.reconsider()
}

// reconsider puts what was unfit back in front, since somebody may now be able to take it.
func (g *group) reconsider() {
	for !g.unfit.empty() {
		d := g.unfit.waiting.PopBack()
		g.members.putBack(d)
		g.unfit.release(d)
	}
	g.members.membersChanged()
}

// setAsideIfUnfit reports whether d is out of the way. With no member connected, nothing is.
func (g *group) setAsideIfUnfit(d delivery) bool {
	if g.backlog.readers == 0 || slices.ContainsFunc(g.route.subscriptions, func(member *subscription) bool { return member.canTake(d) }) {
		return false
	}
	g.unfit.push(d, nil)
	return true
}

// trimUnfit follows setAsideIfUnfit, once the message no longer counts in the backlog too.
func (g *group) trimUnfit() {
	for !g.unfit.empty() && g.unfit.bytes+g.backlog.bytes > g.backlog.limit() {
		g.dropFirstUnfit()
	}
}

func (g *group) dropFirstUnfit() {
	mayHaveIt := func(member *subscription) bool {
		return member.isAvailable() && member.mayReceive(g.unfit.waiting.Front().message)
	}
	if slices.ContainsFunc(g.route.subscriptions, mayHaveIt) {
		g.unfit.dropFirst(DropTooLarge)
	} else {
		g.unfit.dropFirst(DropDenied)
	}
}

// memberDeparted is called when a connected member unsubscribes or goes offline.
func (g *group) memberDeparted() {
	g.backlog.removeReader()
	g.members.membersChanged()
}

// remove is called once member has left the route.
func (g *group) remove(member *subscription) {
	if member.left = true; member.parked {
		removeFrom(&member.session.parked, member)
	}
	g.members.forget(member)
	if member.session.conn != nil {
		g.memberDeparted()
	}
	if g.disbanded() {
		g.members.dropAll()
		g.unfit.dropAll(DropSessionEnded)
		delete(g.backlog.broker.groups, g)
		g.backlog.broker.journal.remove(store.Groups, g.record)
	}
	g.dispatch() // the first message may have been waiting for this member
}

func removeFrom(list *deque.Deque[*subscription], member *subscription) {
	if at := list.Index(func(other *subscription) bool { return other == member }); at >= 0 {
		list.Remove(at)
	}
}
