package journal

import (
	"errors"
	"log/slog"
	"sync"
	"time"

	"example.com/mq/internal/store"
)

const (
	// retryInterval is the time between commits while they fail.
	retryInterval = 500 * time.Millisecond
	// idleTime is how long after the last work the back end may tidy once more, for what it has put off.
	idleTime = time.Minute + time.Second
)

// Hooks are called by [Journal.Run] for each commit, under the broker's lock.
type Hooks struct {
	Started  func() // the journal is no longer behind
	Finished func(error)
}

// Accept comes before Run, once the broker has taken what was stored. A back end may have put off
// changing its storage until then, and if it cannot, the broker must not start.
func (j *Journal) Accept() error {
	_, err := j.backend.Tidy()
	return err
}

// Run commits batches until Freeze, and then closes the back end. Between commits it reads pages,
// and lets the back end tidy. The changes of a failed commit stay in the batch, and are tried again.
func (j *Journal) Run(lock sync.Locker, hooks Hooks) {
	var retry <-chan time.Time // nil unless a failed commit waits for it
	idle := time.NewTimer(idleTime)
	defer idle.Stop()
	for {
		j.tidy(lock)
		select {
		case <-j.wake:
		case <-idle.C:
			continue
		case <-retry:
			retry = nil
		case <-j.stop:
			j.commit(lock, hooks)
			_ = j.backend.Close() // every commit was synced
			return
		}
		if retry == nil {
			stored := j.commit(lock, hooks)
			if !stored {
				retry = time.After(retryInterval)
			}
		}
		j.readPages(lock)
		idle.Reset(idleTime)
	}
}

func (j *Journal) commit(lock sync.Locker, hooks Hooks) (stored bool) {
	lock.Lock()
	batch, size := j.batch.Take(), j.batchSize
	j.batchSize, j.lastMessage, j.lastRecord = batchSize{}, nil, nil
	number := j.next
	j.next++
	j.requested = false
	backup := j.backup
	j.backup = nil
	hooks.Started()
	lock.Unlock()

	j.beginBackup(backup)
	err := j.backend.Commit(batch)
	shared := j.backend.SharedBytes()

	lock.Lock()
	defer lock.Unlock()
	j.tried = number
	if err == nil {
		j.disk.Add(size.shared) // the back end counts that now
		j.noteShared(shared)
		j.noteSuccess(number)
	} else {
		j.batch.PutBack(batch)
		j.batchSize.shared += size.shared
		j.backup.noteFailure(err)
		j.noteFailure(err)
	}
	hooks.Finished(err)
	return err == nil
}

// tidy reads shared without the lock, since only this goroutine changes it.
func (j *Journal) tidy(lock sync.Locker) {
	more, err := j.backend.Tidy()
	if more && err == nil {
		j.wakeUp()
	}
	shared := j.backend.SharedBytes()
	if shared == j.shared && err == nil {
		return
	}
	lock.Lock()
	defer lock.Unlock()
	j.noteShared(shared)
	switch {
	case errors.Is(err, store.ErrDamaged):
		j.noteDamage(err)
	case err != nil && !j.tidyFailed && j.failure == nil:
		j.tidyFailed = true
		j.report.Log(slog.LevelWarn, "cannot give back space in the store", "file", j.backend.Location(), "error", err.Error())
	}
}

func (j *Journal) noteShared(shared int64) {
	j.disk.Add(j.shared - shared)
	j.shared = shared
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
	j.failure = err
}
