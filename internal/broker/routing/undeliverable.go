package routing

import (
	"log/slog"
	"slices"
	"time"

	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
)

// This file keeps a group's messages that no connected member may read, or take the size of.

// asideInterval is how often a group looks for room to set more aside, while its backlog on disk waits for that.
const asideInterval = time.Second

// isUndeliverable reports whether members are connected, and none of them can take d.
func (g *Group) isUndeliverable(d message.Delivery) bool {
	canTake := func(member *Subscription) bool { return member.canTake(d) }
	return g.isConnected() && !slices.ContainsFunc(g.members(), canTake)
}

// isDenied reports whether no member may read m, connected or not. Then nothing is promised to
// the group, which must not be a way to have publishes refused on topics that are hidden from it.
func (g *Group) isDenied(m *message.Message) bool {
	return !slices.ContainsFunc(g.members(), func(member *Subscription) bool { return member.mayReceive(m) })
}

// setAside adds to undeliverable, however full that is. A backlog on disk could so fill memory,
// and is read no further until there is room again.
func (g *Group) setAside(d message.Delivery) {
	g.trimUndeliverable()
	if g.queue.hasTail() && g.asideTimer == nil && !g.hasRoomAside() {
		g.asideTimer = g.clock.After(asideInterval, g.awaitRoomAside)
		g.report.LogAbout(slog.LevelWarn, "a backlog on disk waits behind messages that no member can take", g.queue.owner)
	}
	g.undeliverable.PushBack(g.keep(d))
}

// awaitRoomAside needs a timer, since room also comes when messages expire or the limit rises.
func (g *Group) awaitRoomAside() {
	hasRoom := g.makeRoomAside()
	if !hasRoom {
		g.asideTimer = g.clock.After(asideInterval, g.awaitRoomAside)
		return
	}
	g.asideTimer = nil
	g.queue.refillHead()
}

// retryUndeliverable puts those messages back in front, since some member may now take them.
func (g *Group) retryUndeliverable() {
	for g.undeliverable.Len() > 0 {
		d := g.undeliverable.PopBack()
		g.queue.putBack(d)
		g.free(d)
	}
	g.dispatcher.membersChanged()
}

// makeRoomAside reports whether one more message may be set aside. Those have a queue's limit to
// themselves, so they keep out no message that a member can take.
func (g *Group) makeRoomAside() (hasRoom bool) {
	g.trimUndeliverable()
	return g.hasRoomAside()
}

func (g *Group) hasRoomAside() bool {
	return int64(g.undeliverable.Bytes()) < g.budget.Memory.QueueLimit()
}

// trimUndeliverable drops the oldest of them while they are at their limit, unless it is still
// promised to the group.
func (g *Group) trimUndeliverable() {
	for g.undeliverable.Len() > 0 && !g.hasRoomAside() {
		d := g.undeliverable.Front()
		switch {
		case d.Expired(g.clock.Now()):
			g.countDiscard(d, g.queue.owner, report.Expired)
		case d.Message.QoS == 0 || g.isDenied(d.Message):
			g.countDiscard(d, g.queue.owner, g.whyUndeliverable(d))
		default:
			return
		}
		g.free(g.undeliverable.Pop())
		g.queue.refillHead()
	}
}

func (g *Group) whyUndeliverable(d message.Delivery) report.DropReason {
	mayRead := func(member *Subscription) bool { return member.IsConnected() && member.mayReceive(d.Message) }
	if slices.ContainsFunc(g.members(), mayRead) {
		return report.TooLarge
	}
	return report.Denied
}
