package work

import (
	"context"
	"sync/atomic"

	"example.com/mq/internal/process/condlock"
)

// A quota divides -C among the consumers. With a limit of 0 it allows everything.
//
// It bounds the messages that are taken on, and also those that a group is asked for. A claim
// is a consumer's right to one more message, and it stays in the group only while it has
// one. The two are counted apart, because a broker may send more than it was asked for.
type quota struct {
	limit            int64
	claims, finished atomic.Int64
	whenMet          func()

	mu      condlock.Mutex
	started int64 // only a refund lowers it
}

func newQuota(limit int, whenMet func()) *quota {
	return &quota{limit: int64(limit), whenMet: whenMet}
}

// awaitStart returns nil if a message may be run. At the limit it waits until ctx ends, because
// another consumer's job may yet be refunded.
func (q *quota) awaitStart(ctx context.Context) error {
	if q.limit == 0 {
		return ctx.Err()
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.mu.Await(ctx, func() bool { return q.started < q.limit }); err != nil {
		return err
	}
	q.started++
	return ctx.Err()
}

func (q *quota) allStarted() bool {
	if q.limit == 0 {
		return false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.started == q.limit
}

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
	q.mu.Update(func() { q.started -= int64(messages) })
}

// finish counts messages that are done.
func (q *quota) finish(messages int) {
	finished := q.finished.Add(int64(messages))
	if q.limit > 0 && finished == q.limit {
		q.whenMet()
	}
}

func (q *quota) met() bool { return q.limit > 0 && q.finished.Load() == q.limit }
