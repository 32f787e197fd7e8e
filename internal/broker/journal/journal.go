// Package journal makes the broker's state outlast a restart. It is the only part of
// the broker that knows how that state maps to the records of package store. It is no
// append-only log: a back end holds only the present state.
//
// The other parts tell it of each change, under the broker's lock (save.go). The changes
// gather in a batch, and one goroutine commits that outside the lock while the next
// gathers. So routing never waits for the disk. A reply that promises a change waits
// instead, in the connection's outbox, for the [Commit] that holds it.
//
// A broker without storage has a nil *Journal. Then nothing gets an id, and a change
// to something that has no id does nothing.
package journal

import (
	"fmt"
	"log/slog"
	"sync"
	"time"

	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/report"
	"example.com/mq/internal/store"
)

// retryInterval is the time between commits while they fail.
const retryInterval = 500 * time.Millisecond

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
	wake    chan struct{}
	stop    chan struct{}

	phase     phase
	batch     store.Batch
	next      Commit // the number that batch will have
	done      Commit // the last that succeeded
	requested bool   // Run has been woken for batch
	failure   error  // of the last commit
}

// Open loads what a back end holds. The journal takes no change until [Journal.StartRecording].
func Open(backend store.Backend, c *clock.Clock, r *report.Reporter) (*Journal, *Snapshot, error) {
	contents, err := store.Load(backend)
	if err != nil {
		return nil, nil, err
	}
	j := &Journal{
		backend: backend,
		clock:   c,
		report:  r,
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
		select {
		case j.wake <- struct{}{}:
		default:
		}
	}
	return j.next
}

// IsDone reports whether a commit is on disk. Commit zero, which stands for none, always is.
func (j *Journal) IsDone(c Commit) bool { return c == 0 || c <= j.done }

// Running returns the commit that is under way, or zero.
func (j *Journal) Running() Commit {
	if j == nil || j.failure != nil || j.done+1 == j.next {
		return 0
	}
	return j.done + 1
}

// Err returns why the last commit failed, or nil if it did not.
func (j *Journal) Err() error {
	if j == nil {
		return nil
	}
	return j.failure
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

// Run commits batches until Freeze, and then closes the back end. After each commit it
// calls finished, under the broker's lock. The changes of a failed commit stay in the
// batch, and are tried again.
func (j *Journal) Run(lock sync.Locker, finished func(error)) {
	for last := false; !last; {
		last = j.awaitWork()
		j.commit(lock, finished)
	}
	_ = j.backend.Close() // every commit was synced
}

// awaitWork reads failure without the lock, since only this goroutine changes it.
func (j *Journal) awaitWork() (stopped bool) {
	wake := j.wake
	var retry <-chan time.Time
	if j.failure != nil {
		wake, retry = nil, time.After(retryInterval)
	}
	select {
	case <-wake:
	case <-retry:
	case <-j.stop:
		return true
	}
	return false
}

func (j *Journal) commit(lock sync.Locker, finished func(error)) {
	lock.Lock()
	batch := j.batch.Take()
	number := j.next
	j.next++
	j.requested = false
	lock.Unlock()

	err := j.backend.Commit(batch)

	lock.Lock()
	defer lock.Unlock()
	if err == nil {
		j.noteSuccess(number)
	} else {
		j.batch.PutBack(batch)
		j.noteFailure(err)
	}
	finished(err)
}

func (j *Journal) noteSuccess(number Commit) {
	if j.failure != nil {
		j.report.Log(slog.LevelWarn, "the store can be written again", "file", j.backend.Location())
	}
	j.done = number
	j.failure = nil
}

func (j *Journal) noteFailure(err error) {
	if j.failure == nil {
		j.report.Log(slog.LevelError, "cannot write the store; publishes that need it are refused until there is room",
			"file", j.backend.Location(), "error", err.Error())
	}
	j.failure = fmt.Errorf("cannot write %s: %w", j.backend.Location(), err)
}
