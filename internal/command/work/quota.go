package work

import (
	"context"
	"sync/atomic"
)

// A quota shares out -C among the lanes. With a limit of 0 it allows everything.
//
// Tickets bound the jobs that start. Claims keep a group from sending more than
// that: a slot stays in the group only while it has a claim on a further message.
// They are apart because a broker may have sent a slot more than it asked for.
type quota struct {
	limit        int64
	tickets      chan struct{}
	claims, done atomic.Int64
	whenMet      func()
}

func newQuota(limit int, whenMet func()) *quota {
	return &quota{limit: int64(limit), tickets: make(chan struct{}, limit), whenMet: whenMet}
}

// take waits, because another lane's job may yet turn out not to count.
func (q *quota) take(ctx context.Context) bool {
	if q.limit > 0 {
		select {
		case q.tickets <- struct{}{}:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

func (q *quota) allTaken() bool { return q.limit > 0 && len(q.tickets) == cap(q.tickets) }

func (q *quota) claim() bool {
	for q.limit > 0 {
		if n := q.claims.Load(); n >= q.limit || q.claims.CompareAndSwap(n, n+1) {
			return n < q.limit
		}
	}
	return true
}

// unclaimed counts a message that came without a claim.
func (q *quota) unclaimed() { q.claims.Add(1) }

// refund is for a message that will come again.
func (q *quota) refund() {
	if q.limit > 0 {
		q.claims.Add(-1)
		<-q.tickets
	}
}

func (q *quota) count() {
	if q.done.Add(1) == q.limit {
		q.whenMet()
	}
}

func (q *quota) met() bool { return q.limit > 0 && q.done.Load() == q.limit }
