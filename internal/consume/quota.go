package consume

import (
	"context"
	"sync/atomic"

	"example.com/mq/internal/process/condlock"
)

// A Quota divides -C among several loops whose messages are finished later, and may come
// again. With a limit of 0 it allows everything.
type Quota struct {
	limit    int64
	finished atomic.Int64
	whenMet  func()

	mu      condlock.Mutex
	started int64 // only a refund lowers it
}

// NewQuota returns a quota that calls whenMet once so many messages are finished.
func NewQuota(limit int, whenMet func()) *Quota {
	return &Quota{limit: int64(limit), whenMet: whenMet}
}

// Start returns nil if work on another message may start. At the limit it waits until ctx
// ends, because a message that is under way may yet be refunded.
func (q *Quota) Start(ctx context.Context) error {
	if q.limit == 0 {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.mu.Await(ctx, func() bool { return q.started < q.limit }); err != nil {
		return err
	}
	q.started++
	return nil
}

// AllStarted reports whether Start would wait.
func (q *Quota) AllStarted() bool {
	if q.limit == 0 {
		return false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.started == q.limit
}

// Refund takes back the starts of messages that will come again.
func (q *Quota) Refund(messages int) {
	if q.limit > 0 {
		q.mu.Update(func() { q.started -= int64(messages) })
	}
}

// Finish counts messages that are done.
func (q *Quota) Finish(messages int) {
	finished := q.finished.Add(int64(messages))
	if q.limit > 0 && finished == q.limit {
		q.whenMet()
	}
}

// Met reports whether there is a limit, and so many messages are finished.
func (q *Quota) Met() bool { return q.limit > 0 && q.finished.Load() == q.limit }
