package routing

import (
	"example.com/mq/internal/broker/backlog"
	"example.com/mq/internal/broker/message"
)

// A Strategy says how groups hand out their messages. The zero Strategy is round robin.
type Strategy struct {
	// Random takes the members in no order. It applies when there is no Key.
	Random bool
	// Key, if set, sends all the messages that have the same key to one member, in order.
	Key func(*message.Message) string
	// Sticky keeps the member for the empty key for as long as it is connected.
	Sticky bool
	// BindsAtOnce leaves groups without a backlog, as some other brokers do.
	BindsAtOnce bool
}

// A dispatcher moves messages from a group's backlog to the members that its picker chooses.
// There are two: unordered and keyed.
type dispatcher interface {
	// offer sends a new message at once, or sets it aside. It returns false if it must be queued.
	offer(d message.Delivery) (taken bool)
	// dispatch hands out the backlog, for as long as members have room.
	dispatch()

	// onQueued is told of each message that joins the backlog.
	onQueued(m *message.Message)
	// A QoS 1 or 2 message is with a member from onSent, which a restart repeats, until onComplete.
	onSent(member *Subscription, m *message.Message)
	onComplete(m *message.Message)

	// memberHasRoom takes back a member that was passed to [Session.awaitRoom].
	memberHasRoom(member *Subscription)
	// membersChanged is told when members connect or leave, or their permissions change.
	membersChanged()
	// forget is told of a member that has unsubscribed.
	forget(member *Subscription)
}

// newDispatcher also returns the backlog, whose shape depends on the dispatcher.
func (s Strategy) newDispatcher(g *Group) (dispatcher, backlog.Backlog) {
	if s.Key != nil {
		k := newKeyed(g, s)
		return k, k.backlog
	}
	u := &unordered{group: g}
	u.rotation.Random = s.Random
	return u, &u.backlog
}
