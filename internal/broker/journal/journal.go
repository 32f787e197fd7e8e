package embedbroker

import (
	"fmt"
	"log/slog"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/store"
)

// retryInterval is the time between commits while they fail.
const retryInterval = 500 * time.Millisecond

// A journal takes the changes to stored state, under the broker's lock. One
// goroutine commits whatever has gathered during the last commit. Without a data
// directory, the broker has none.
type journal struct {
	broker *Broker
	file   store.Backend
	wake   chan struct{}
	stop   chan struct{}

	batch store.Batch
	// Commits are numbered. The batch will be number next.
	next, done uint64
	wanted     bool               // the committer has been woken for the batch
	frozen     bool               // the broker is stopping, and what is stored stays so
	failure    error              // of the last commit
	waiting    map[*conn]struct{} // those that have a gate
}

func newJournal(b *Broker, file store.Backend, last store.Number) *journal {
	return &journal{
		broker: b, file: file, wake: make(chan struct{}, 1), stop: make(chan struct{}),
		batch: store.NewBatch(last), next: 1, waiting: map[*conn]struct{}{},
	}
}

// add returns zero when nothing is being stored. The other two ignore zero.
func (j *journal) add(r store.Record) store.Number {
	if j == nil || j.frozen {
		return 0
	}
	j.want()
	return j.batch.Add(r)
}

func (j *journal) replace(n store.Number, r store.Record) {
	if n != 0 && !j.frozen {
		j.want()
		j.batch.Replace(n, r)
	}
}

func (j *journal) remove(kind store.Kind, n store.Number) {
	if n != 0 && !j.frozen {
		j.want()
		j.batch.Delete(kind, n)
	}
}

// want asks for a commit, and returns its number.
func (j *journal) want() uint64 {
	if !j.wanted {
		j.wanted = true
		select {
		case j.wake <- struct{}{}:
		default:
		}
	}
	return j.next
}

func (j *journal) failing() bool { return j != nil && j.failure != nil }

// running returns the number of the commit that is under way, or zero.
func (j *journal) running() uint64 {
	if j == nil || j.failing() || j.done+1 == j.next {
		return 0
	}
	return j.done + 1
}

// freeze has the committer finish, and close the file.
func (j *journal) freeze() {
	if j != nil && !j.frozen {
		j.frozen = true
		close(j.stop)
	}
}

func (j *journal) run() {
	for last := false; !last; {
		wake, retry := j.wake, (<-chan time.Time)(nil)
		if j.failure != nil {
			wake, retry = nil, time.After(retryInterval)
		}
		select {
		case <-wake:
		case <-retry:
		case <-j.stop:
			last = true
		}
		j.commit()
	}
	_ = j.file.Close() // every commit was synced
}

func (j *journal) commit() {
	b := j.broker
	b.lock()
	batch, number := j.batch.Take(), j.next
	j.next, j.wanted = j.next+1, false
	b.unlock()

	err := j.file.Commit(batch)

	b.lock()
	defer b.unlock()
	if err != nil {
		j.batch.PutBack(batch)
		j.fail(err)
		return
	}
	if j.failure != nil {
		b.log(slog.LevelWarn, "the store can be written again", "file", j.file.Location())
	}
	j.done, j.failure = number, nil
	for c := range j.waiting {
		c.openGates()
	}
}

var errCannotStore = &wire.Error{Code: wire.QuotaExceeded, Detail: "the broker's disk is full or failing"}

// fail ends the connections that wait for a commit. What they sent is already
// routed, so neither an acknowledgement nor a refusal would be true.
func (j *journal) fail(err error) {
	if j.failure == nil {
		j.broker.log(slog.LevelError, "cannot write the store; publishes that need it are refused until there is room",
			"file", j.file.Location(), "error", err.Error())
	}
	j.failure = fmt.Errorf("cannot write %s: %w", j.file.Location(), err)
	// Ending one can hand its messages to another, which then waits too.
	for len(j.waiting) > 0 {
		for c := range j.waiting {
			c.discardGated()
			c.end(errCannotStore)
		}
	}
}
