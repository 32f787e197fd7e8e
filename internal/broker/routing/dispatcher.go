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
	// BindsAtOnce gives each message to the next member's session as it arrives, even if that
	// member is offline or busy, as mosquitto does. Groups then have no backlog.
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
	// onSent and onComplete are told when a QoS 1 or 2 message goes to a member, and when its
	// flight ends. After a restart, onSent is also told of each flight that was stored.
	onSent(member *Subscription, m *message.Message)
	onComplete(m *message.Message)

	// memberHasRoom takes back a member that was passed to [Session.awaitRoom].
	memberHasRoom(member *Subscription)
	// membersChanged is told when members connect or leave, or their permissions change.
	membersChanged()
	// forget is told of a member that has unsubscribed.
	forget(member *Subscription)

	// replaceBacklog starts an empty backlog, and gives up the old one.
	replaceBacklog() (old, empty backlog.Backlog)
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
