package forward

import (
	"context"
	"sync/atomic"
)

// A quota divides Count between the directions. With a limit of 0 it allows everything.
type quota struct {
	limit    int64
	taken    chan struct{} // a semaphore, which only a refund releases
	finished atomic.Int64
	whenMet  func()
}

func newQuota(limit int, whenMet func()) *quota {
	return &quota{limit: int64(limit), taken: make(chan struct{}, limit), whenMet: whenMet}
}

// take reports whether another message may be forwarded. At the limit it waits until ctx
// ends, because a message that is under way may yet be refunded.
func (q *quota) take(ctx context.Context) bool {
	if q.limit == 0 {
		return true
	}
	select {
	case q.taken <- struct{}{}:
		return true
	default:
	}
	select {
	case q.taken <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// refund takes back a message that the source will send again.
func (q *quota) refund() {
	if q.limit > 0 {
		<-q.taken
	}
}

func (q *quota) finish() {
	finished := q.finished.Add(1)
	if finished == q.limit {
		q.whenMet()
	}
}

func (q *quota) met() bool { return q.limit > 0 && q.finished.Load() == q.limit }
