package embedbroker

import (
	"math/rand/v2"

	"github.com/gammazero/deque"
)

// A rotation gives each message to any member that has room, in turn or at random.
type rotation struct {
	*group
	random bool
	turns  deque.Deque[*subscription] // the members that are not parked
}

func (r *rotation) offer(d delivery) bool { return r.backlog.empty() && r.assign(d) }

func (r *rotation) enqueue(d delivery, publisher *conn) { r.backlog.push(d, publisher) }

func (r *rotation) putBack(d delivery) { r.backlog.putBack(d) }

func (r *rotation) dispatch() {
	for {
		d, found := r.backlog.peek()
		if !found || !r.assign(d) {
			return
		}
		r.backlog.pop()
		r.trimUnfit()
	}
}

// assign sends d to the next member, or sets it aside as unfit. It returns false
// when d has to wait.
func (r *rotation) assign(d delivery) bool {
	for untried := r.turns.Len(); untried > 0; untried-- {
		if r.random {
			r.turns.Swap(0, rand.IntN(untried))
		}
		member := r.turns.PopFront()
		s := member.session
		if !s.hasRoomForGroups() {
			s.park(member)
			continue
		}
		r.turns.PushBack(member)
		if member.mayReceive(d.message) && s.send(member.bind(d), r.group) {
			return true
		}
	}
	return r.turns.Len() > 0 && r.setAsideIfUnfit(d)
}

func (r *rotation) resume(member *subscription) {
	r.turns.PushBack(member)
	r.dispatch()
}

func (r *rotation) forget(member *subscription) {
	if !member.parked {
		removeFrom(&r.turns, member)
	}
}

func (r *rotation) dropAll() { r.backlog.dropAll(DropSessionEnded) }

// A rotation ties no message to a member, and finds out at a member's turn that it has gone.

func (*rotation) tookOff(*subscription, *message) {}
func (*rotation) landed(*message)                 {}
func (*rotation) membersChanged()                 {}
