package routing

import (
	"example.com/mq/internal/broker/backlog"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
)

// A purge is a backlog that is being emptied, which for a long one takes several turns of the lock.
type purge struct {
	backlog backlog.Backlog
	dispose func(message.Delivery)
}

// purge drops the backlog of an owner that has ended.
func (sv *services) purge(b backlog.Backlog, owner report.Subject) {
	sv.startPurge(b, func(d message.Delivery) {
		sv.countDiscard(d, owner, report.SessionEnded)
		sv.free(d)
	})
}

// startPurge passes each delivery of a backlog to dispose. Nothing else may use the backlog any more.
func (sv *services) startPurge(b backlog.Backlog, dispose func(message.Delivery)) {
	if b.Len() == 0 {
		return
	}
	sv.purges.PushBack(purge{b, dispose})
	if sv.purges.Len() == 1 {
		sv.clock.InSteps(sv.purgeSome)
	}
}

func (sv *services) purgeSome() (done bool) {
	for left := maxDiscards; left > 0 && sv.purges.Len() > 0; left-- {
		p := sv.purges.Front()
		p.dispose(p.backlog.Pop())
		if p.backlog.Len() == 0 {
			sv.purges.PopFront()
		}
	}
	return sv.purges.Len() == 0
}

// finishPurges is for a broker that is stopping, where nobody else needs the lock.
func (sv *services) finishPurges() {
	for sv.purges.Len() > 0 {
		sv.purgeSome()
	}
}
