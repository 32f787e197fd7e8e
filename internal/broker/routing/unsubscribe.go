package routing

// This file removes the subscriptions of a session that has ended, which may be very many.
// Until they are gone, routing passes over them.

// maxUnsubscribes is how many are removed under one hold of the lock.
const maxUnsubscribes = 256

// unsubscribeAll is for a session that has ended. It leaves its groups at once, so that one
// that ends with it takes no more messages.
func (r *Router) unsubscribeAll(s *Session) {
	for len(s.memberships) > 0 {
		r.Unsubscribe(s.memberships[len(s.memberships)-1])
	}
	if len(s.subscriptions) <= maxUnsubscribes {
		r.unsubscribeSome(s)
		return
	}
	if s.IsStored() { // no record may outlast that of its session
		for _, sub := range s.subscriptions {
			r.journal.RemoveSubscription(sub.stored)
			sub.stored = 0
		}
	}
	r.routes.ended.PushBack(s)
	if r.routes.ended.Len() == 1 {
		r.clock.InSteps(r.unsubscribeEnded)
	}
}

func (r *Router) unsubscribeEnded() (done bool) {
	ended := &r.routes.ended
	if ended.Len() == 0 { // the broker has stopped
		return true
	}
	r.unsubscribeSome(ended.Front())
	if len(ended.Front().subscriptions) == 0 {
		ended.PopFront()
	}
	return ended.Len() == 0
}

func (r *Router) unsubscribeSome(s *Session) {
	left := maxUnsubscribes
	for _, sub := range s.subscriptions {
		r.Unsubscribe(sub)
		left--
		if left == 0 {
			return
		}
	}
}

// finishUnsubscribing is for a broker that is stopping, where nobody else needs the lock.
func (r *Router) finishUnsubscribing() {
	for r.routes.ended.Len() > 0 {
		r.unsubscribeEnded()
	}
}
