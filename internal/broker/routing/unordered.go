package routing

import (
	"example.com/mq/internal/broker/backlog"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/picker"
	"example.com/mq/internal/broker/report"
)

// unordered is the dispatcher that gives each message to any member that has room.
type unordered struct {
	group    *Group
	backlog  backlog.FIFO
	rotation picker.Rotation[*Subscription] // the members that do not await room
}

func (u *unordered) offer(d message.Delivery) bool {
	if u.backlog.Len() > 0 {
		return false
	}
	return u.assign(d)
}

func (u *unordered) dispatch() {
	g := u.group
	for discards := 0; u.backlog.Len() > 0 && g.returning.Len() == 0; {
		if discards == maxDiscards {
			g.clock.After(0, g.Dispatch)
			return
		}
		d := u.backlog.Front()
		if d.Expired(g.clock.Now()) { // [MQTT-3.3.2-5]
			g.queue.discard(u.backlog.Pop(), report.Expired)
			discards++
			continue
		}
		taken := u.assign(d)
		if !taken {
			return
		}
		g.queue.afterPop(u.backlog.Pop())
		g.trimUndeliverable()
	}
}

// assign sends d to the next member that can take it, or sets it aside if none ever could.
// It returns false when d has to wait.
func (u *unordered) assign(d message.Delivery) (taken bool) {
	for untried := u.rotation.Len(); untried > 0; untried-- {
		member := u.rotation.Take(untried)
		s := member.session
		if !s.hasRoomForGroups() {
			s.awaitRoom(member)
			continue
		}
		u.rotation.Add(member)
		if !member.mayReceive(d.Message) {
			continue
		}
		sent := s.send(member.bind(d), u.group)
		if sent {
			member.delivered++
			return true
		}
	}
	if u.rotation.Len() == 0 || !u.group.isUndeliverable(d) {
		return false
	}
	u.group.setAside(d)
	return true
}

func (u *unordered) memberHasRoom(member *Subscription) {
	u.rotation.Add(member)
	u.dispatch()
}

func (u *unordered) forget(member *Subscription) {
	if !member.awaitsRoom {
		u.rotation.Remove(member)
	}
}

func (u *unordered) replaceBacklog() (old, empty backlog.Backlog) {
	return u.backlog.Take(), &u.backlog
}

// unordered needs none of these events. It ties no message to a member, and it finds out
// that a member has gone when that member's turn comes.

func (*unordered) onQueued(*message.Message)              {}
func (*unordered) onSent(*Subscription, *message.Message) {}
func (*unordered) onComplete(*message.Message)            {}
func (*unordered) membersChanged()                        {}
