// Package journal makes the broker's state outlast a restart. It is the only part of
// the broker that knows how that state maps to the records of package store. It is no
// append-only log: a back end holds only the present state.
//
// The other parts tell it of each change, under the broker's lock (save.go). The changes
// gather in a batch, and one goroutine commits that outside the lock while the next
// gathers. So routing never waits for the disk. A reply that promises a change waits
// instead, in the connection's outbox, for the [Commit] that holds it.
//
// A backlog keeps only its head in memory. The same goroutine reads the rest back in pages (page.go).
//
// A broker without storage has a nil *Journal. Then nothing gets an id, and a change
// to something that has no id does nothing.
package journal

import (
	"cmp"
	"sync/atomic"

	"github.com/gammazero/deque"

	"example.com/mq/internal/broker/budget"
	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
	"example.com/mq/internal/store"
)

// A Commit is the number of one batch of changes. They count up from 1.
type Commit uint64

type phase byte

const (
	restoring phase = iota // the broker is rebuilding what is stored, which needs no storing
	recording
	frozen // the broker is stopping, and what is stored stays as it is
)

// A Journal is guarded by the broker's lock, except for Run.
type Journal struct {
	backend store.Backend
	clock   *clock.Clock
	report  *report.Reporter
	disk    *budget.Pool
	wake    chan struct{}
	stop    chan struct{}

	phase     phase
	batch     store.Batch
	next      Commit // the number that batch will have
	done      Commit // the last that succeeded
	tried     Commit // the last that succeeded or failed
	requested bool   // Run has been woken for batch
	failure   error  // of the last commit
	damage    error  // the first that was found since the start

	tidyFailed bool // that has been logged

	backup *backupRequest // that waits for the next commit

	batchSize batchSize
	shared    int64 // what the back end last said of its SharedBytes
	// The last message that was appended to batch, and its record.
	lastMessage *message.Message
	lastRecord  *store.Message

	readers        deque.Deque[Reader] // that wait for their turn
	waitingReaders atomic.Int32        // their number, which Run needs without the lock
}

// Open loads what a back end holds. The journal takes no change until [Journal.StartRecording].
func Open(backend store.Backend, c *clock.Clock, r *report.Reporter, disk *budget.Pool) (*Journal, *Snapshot, error) {
	contents, err := store.Load(backend)
	if err != nil {
		return nil, nil, err
	}
	j := &Journal{
		backend: backend,
		clock:   c,
		report:  r,
		disk:    disk,
		wake:    make(chan struct{}, 1),
		stop:    make(chan struct{}),
		batch:   store.NewBatch(contents.Last),
		next:    1,
	}
	return j, newSnapshot(j, contents), nil
}

// StartRecording has the journal store every change from now on.
func (j *Journal) StartRecording() { j.phase = recording }

func (j *Journal) isRecording() bool { return j != nil && j.phase == recording }

// add returns zero when nothing is being stored. replace and remove ignore that number.
func (j *Journal) add(r store.Record) store.Number {
	if !j.isRecording() {
		return 0
	}
	j.Request()
	return j.batch.Add(r)
}

func (j *Journal) replace(n store.Number, r store.Record) {
	if n != 0 && j.isRecording() {
		j.Request()
		j.batch.Replace(n, r)
	}
}

func (j *Journal) remove(kind store.Kind, n store.Number) {
	if n != 0 && j.isRecording() {
		j.Request()
		j.batch.Delete(kind, n)
	}
}

// Request asks for a commit of every change that is made before the lock is given up,
// and returns its number. The journal must not be nil.
func (j *Journal) Request() Commit {
	if !j.requested {
		j.requested = true
		j.wakeUp()
	}
	return j.next
}

func (j *Journal) wakeUp() {
	select {
	case j.wake <- struct{}{}:
	default:
	}
}

// IsDone reports whether a commit is on disk. Commit zero, which stands for none, always is.
func (j *Journal) IsDone(c Commit) bool { return c == 0 || c <= j.done }

// WasTried reports whether a commit has finished, with or without success.
func (j *Journal) WasTried(c Commit) bool { return c <= j.tried }

// Running returns the commit that is under way, or zero.
func (j *Journal) Running() Commit {
	if j == nil || j.failure != nil || j.done+1 == j.next {
		return 0
	}
	return j.done + 1
}

// Err returns why nothing can be stored: the store is damaged, or the last commit has failed.
func (j *Journal) Err() error {
	if j == nil {
		return nil
	}
	return cmp.Or(j.damage, j.failure)
}

// Freeze has the journal ignore every further change, so that the broker can take its state
// apart in memory. Run then makes its last commit, and returns.
func (j *Journal) Freeze() {
	if j != nil && j.phase != frozen {
		j.phase = frozen
		close(j.stop)
	}
}

// IsFrozen reports whether Freeze has been called.
func (j *Journal) IsFrozen() bool { return j != nil && j.phase == frozen }
