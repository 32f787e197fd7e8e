// Package bolt is the storage back end of --data-dir. It keeps the records and the queues in one
// bbolt file, whose format docs/storage-format.md describes.
package bolt

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	bolterrors "go.etcd.io/bbolt/errors"

	"example.com/mq/internal/store"
)

// fileName is the store's name in its directory.
const fileName = "mq.db"

// Version is that of the format. Raise it for any change that an older mq would
// misread, and keep every earlier version's sample opening.
const Version = 2

// A Store is an open file. It is a [store.Backend].
type Store struct {
	path   string // as the user knows it
	target string // the absolute path without symbolic links, which a draft is renamed to
	file   *file
	// old is a file of version 1 that is still in place. Until it is replaced, file is its draft.
	old *file
	// isRenamed says that the directory has a change that must be synced before the next commit.
	isRenamed bool

	recent     *recent // nil if it must be read from the file
	compaction *compaction
	schedule   schedule
	damage     error     // what Tidy has found
	snapshot   *snapshot // of the last backup, whose file may have been replaced since

	closed    chan struct{}
	closing   sync.WaitGroup // of files that have been replaced
	isClosing bool           // there has been one since the last wait
}

// Open checks and locks the store in dir, and makes one if there is none. It writes
// nothing to one that is there. Of a large store, it leaves most of the check to Tidy.
func Open(dir string) (*Store, error) {
	s := &Store{path: filepath.Join(dir, fileName), closed: make(chan struct{})}
	if err := s.open(); err != nil {
		return nil, s.explain("open", err)
	}
	return s, nil
}

// Check makes the checks of [Open] on the store in dir, if there is one, and only reads.
func Check(dir string) (isLocked bool, err error) {
	s := &Store{path: filepath.Join(dir, fileName)}
	if _, err := os.Lstat(s.path); errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	_, err = checkFile(s.path)
	return errors.Is(err, bolterrors.ErrTimeout), s.explain("open", err)
}

func (s *Store) open() error {
	err := createIfMissing(s.path)
	if err != nil {
		return err
	}
	s.target, err = resolve(s.path)
	if err != nil {
		return err
	}
	s.file, err = openFile(s.target)
	if err != nil {
		return err
	}
	removeDrafts(s.target)
	if s.file.header.Version == Version {
		s.isRenamed = true // the last broker may have been killed between a rename and its sync
		return nil
	}
	s.old = s.file
	s.file, err = migrate(s.old, s.target)
	if err != nil {
		_ = s.old.close()
	}
	return err
}

// resolve returns a path that leads to the same file after a change of the working directory.
func resolve(path string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.IsAbs(target) {
		return target, err
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	dir, err = filepath.EvalSymlinks(dir) // so that a leading ".." means what it does to the system
	return filepath.Join(dir, target), err
}

// explain names the file in an error, and says what the user can do.
func (s *Store) explain(verb string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%s is locked by another process; stop that broker, or use another directory", s.path)
	case errors.Is(err, store.ErrDamaged):
		return store.ExplainDamage(s.path, err)
	}
	return fmt.Errorf("cannot %s %s: %w", verb, s.path, err)
}

// Load returns what the file holds.
func (s *Store) Load() (*store.Contents, error) {
	contents := &store.Contents{}
	if err := s.view(func(q queues) error { return q.load(contents) }); err != nil {
		return nil, s.explain("open", err)
	}
	return contents, nil
}

// Read returns a page of the deliveries that wait in a queue.
func (s *Store) Read(queue, after store.Number, limit store.Limit) (page []store.Delivery, more bool, err error) {
	err = s.view(func(q queues) (err error) {
		page, more, err = q.read(queue, after, limit)
		return err
	})
	if err != nil {
		return nil, false, s.explain("read", err)
	}
	return page, more, nil
}

// Commit writes the batch in one transaction, and syncs it.
func (s *Store) Commit(batch store.Batch) error {
	if batch.IsEmpty() {
		return nil
	}
	if err := s.finishReplacing(); err != nil {
		return s.explain("write", err)
	}
	for {
		err := s.update(func(q queues) error { return q.commit(&batch) })
		if !errors.Is(err, errNoRoom) || !s.makeRoom() {
			return s.explain("write", err)
		}
	}
}

// makeRoom gives up something that a commit can do without, and reports whether there was any.
func (s *Store) makeRoom() bool {
	if s.compaction != nil {
		s.abandonCompaction()
		return true
	}
	if s.awaitClosing() {
		return true
	}
	hasDeleted := s.file.header.Keys[unusedBucket] > 0 && s.file.update(func(t *txn) error { return t.deleteUnused(stepSize) }) == nil
	return hasDeleted || s.takeRoomFromBackup()
}

// view runs a transaction that only reads.
func (s *Store) view(read func(queues) error) error {
	return s.file.view(func(t *txn) error {
		q, err := s.queuesOf(t)
		if err != nil {
			return err
		}
		return read(q)
	})
}

// update runs a transaction that writes. It changes the recent deliveries in memory as it goes,
// so those are read again unless it succeeds.
func (s *Store) update(change func(queues) error) error {
	return s.file.update(func(t *txn) error {
		q, err := s.queuesOf(t)
		if err != nil {
			return err
		}
		s.recent = nil
		t.tx.OnCommit(func() { s.recent = q.recent })
		if err := change(q); err != nil {
			return err
		}
		return q.recent.finish(t)
	})
}

func (s *Store) queuesOf(t *txn) (q queues, err error) {
	if s.recent == nil {
		s.recent, err = readRecent(t)
	}
	return queues{t, s.recent}, err
}

// SharedBytes returns how much is saved by storing large messages once.
func (s *Store) SharedBytes() int64 { return s.file.header.Shared }

// Close gives up the file and its lock, and removes any draft.
func (s *Store) Close() error {
	select {
	case <-s.closed:
		return nil
	default:
		close(s.closed)
	}
	s.endBackup(os.ErrClosed)
	s.awaitClosing()
	if s.compaction != nil {
		s.abandonCompaction()
	}
	if s.old != nil {
		s.file.remove()
		return s.old.close()
	}
	return s.file.close()
}

// Location returns the path of the file.
func (s *Store) Location() string { return s.path }
