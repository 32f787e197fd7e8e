package work

import (
	"context"
	"sync/atomic"

	"example.com/mq/internal/consume"
)

// A quota divides -C among the consumers. With a limit of 0 it allows everything.
//
// It bounds the messages that are taken on, and also those that a group is asked for. A claim
// is a consumer's right to one more message, and it stays in the group only while it has
// one. The two are counted apart, because a broker may send more than it was asked for.
type quota struct {
	*consume.Quota
	limit  int64
	claims atomic.Int64
}

func newQuota(limit int, whenMet func()) *quota {
	return &quota{Quota: consume.NewQuota(limit, whenMet), limit: int64(limit)}
}

// awaitStart returns nil if a message may be run. None may once ctx has ended.
func (q *quota) awaitStart(ctx context.Context) error {
	if err := q.Start(ctx); err != nil {
		return err
	}
	return ctx.Err()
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
	q.claims.Add(-int64(messages))
	q.Refund(messages)
}
