package routing

import (
	"example.com/mq/internal/broker/backlog"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
)

// A disposal is a backlog that is being emptied, which for a long one takes several turns of the lock.
type disposal struct {
	backlog backlog.Backlog
	dispose func(message.Delivery)
}

// discardAll drops the backlog of an owner that has ended.
func (sv *services) discardAll(b backlog.Backlog, owner report.Subject) {
	sv.disposeOf(b, func(d message.Delivery) {
		sv.countDiscard(d, owner, report.SessionEnded)
		sv.free(d)
	})
}

// disposeOf passes each delivery of a backlog to dispose. Nothing else may use the backlog any more.
func (sv *services) disposeOf(b backlog.Backlog, dispose func(message.Delivery)) {
	if b.Len() == 0 {
		return
	}
	sv.disposals.PushBack(disposal{b, dispose})
	if sv.disposals.Len() == 1 {
		sv.clock.InSteps(sv.disposeSome)
	}
}

func (sv *services) disposeSome() (done bool) {
	for left := maxDiscards; left > 0 && sv.disposals.Len() > 0; left-- {
		first := sv.disposals.Front()
		first.dispose(first.backlog.Pop())
		if first.backlog.Len() == 0 {
			sv.disposals.PopFront()
			sv.disposed++
		}
	}
	return sv.disposals.Len() == 0
}

// finishDisposals is for a broker that is stopping, where nobody else needs the lock.
func (sv *services) finishDisposals() {
	for sv.disposals.Len() > 0 {
		sv.disposeSome()
	}
}

// UntilDisposed returns a condition that holds once all that has been dropped so far is out of memory.
func (r *Router) UntilDisposed() func() bool {
	begun := r.disposed + uint64(r.disposals.Len())
	return func() bool { return r.disposed >= begun }
}
