package work

import (
	"context"
	"sync/atomic"
)

// A quota divides -C among the consumers. With a limit of 0 it allows everything.
//
// It bounds the messages that are taken on, and also those that a group is asked for. A claim
// is a consumer's right to one more message, and it stays in the group only while it has
// one. The two are counted apart, because a broker may send more than it was asked for.
type quota struct {
	limit            int64
	started          chan struct{} // a semaphore, which only a refund releases
	claims, finished atomic.Int64
	whenMet          func()
}

func newQuota(limit int, whenMet func()) *quota {
	return &quota{limit: int64(limit), started: make(chan struct{}, limit), whenMet: whenMet}
}

// awaitStart returns nil if a message may be run. At the limit it waits until ctx ends, because
// another consumer's job may yet be refunded.
func (q *quota) awaitStart(ctx context.Context) error {
	if q.limit > 0 {
		select {
		case q.started <- struct{}{}:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (q *quota) allStarted() bool { return q.limit > 0 && len(q.started) == cap(q.started) }

// claim takes a claim, and reports whether there was one left.
func (q *quota) claim() bool {
	if q.limit == 0 {
		return true
	}
	for {
		n := q.claims.Load()
		if n >= q.limit {
			return false
		}
		if q.claims.CompareAndSwap(n, n+1) {
			return true
		}
	}
}

// addUnclaimed counts messages that came without a claim.
func (q *quota) addUnclaimed(messages int) { q.claims.Add(int64(messages)) }

// refund takes back the starts and the claims of messages that will come again.
func (q *quota) refund(messages int) {
	if q.limit == 0 {
		return
	}
	q.claims.Add(-int64(messages))
	for range messages {
		<-q.started
	}
}

// finish counts messages that are done.
func (q *quota) finish(messages int) {
	finished := q.finished.Add(int64(messages))
	if q.limit > 0 && finished == q.limit {
		q.whenMet()
	}
}

func (q *quota) met() bool { return q.limit > 0 && q.finished.Load() == q.limit }
