// Package bolt is the storage back end of --data-dir. It keeps the records in one
// bbolt file, whose format docs/storage.md describes.
package bolt

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"example.com/mq/internal/store"
)

// fileName is the store's name in its directory.
const fileName = "mq.db"

// Version is that of the format. Raise it for any change that an older mq would
// misread, and keep every earlier version's sample opening.
const Version = 1

// lockTimeout lets a broker start while the previous one is still exiting.
const lockTimeout = time.Second

// A Store is an open file. It is a [store.Backend].
type Store struct {
	path string
	db   *bbolt.DB
}

// Open checks and locks the store in dir, and makes one if there is none. It writes
// nothing to one that is there.
func Open(dir string) (*Store, error) {
	s := &Store{path: filepath.Join(dir, fileName)}
	if err := s.open(); err != nil {
		return nil, s.explain(err)
	}
	return s, nil
}

func (s *Store) open() error {
	_, err := os.Stat(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		err = create(s.path)
	}
	if err != nil {
		return err
	}
	if err := verify(s.path); err != nil {
		return err
	}
	options := &bbolt.Options{Timeout: lockTimeout, FreelistType: bbolt.FreelistMapType, NoStatistics: true}
	s.db, err = bbolt.Open(s.path, 0, options)
	return err
}

// explain says what the user can do about a store that does not open.
func (s *Store) explain(err error) error {
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%s is locked by another process; stop that broker, or use another directory", s.path)
	case errors.Is(err, store.ErrDamaged):
		return store.ExplainDamage(s.path, err)
	}
	return fmt.Errorf("cannot open %s: %w", s.path, err)
}

// create builds the file under another name, so that a crash or a full disk
// cannot leave half a store, which would be refused as damaged.
func create(path string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, fileName+".new*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	useDraft := func(string, int, os.FileMode) (*os.File, error) { return draft, nil }
	db, err := bbolt.Open(draft.Name(), 0, &bbolt.Options{OpenFile: useDraft})
	if err != nil {
		return err
	}
	err = db.Update(makeBuckets)
	err = errors.Join(err, db.Close())
	if err != nil {
		return err
	}
	if _, err := os.Stat(path); err == nil { // another broker was quicker, and has the lock
		return nil
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	if d, err := os.Open(dir); err == nil {
		_ = d.Sync() // not every system can sync a directory
		_ = d.Close()
	}
	return nil
}

func makeBuckets(tx *bbolt.Tx) error {
	for _, kind := range append(store.Kinds(), headerBucket) {
		if _, err := tx.CreateBucket([]byte(kind)); err != nil {
			return err
		}
	}
	return header{Version: Version}.write(tx)
}

// Load returns what the file holds.
func (s *Store) Load() (*store.Contents, error) {
	contents := &store.Contents{}
	err := s.db.View(func(tx *bbolt.Tx) error { return readContents(tx, contents) })
	if err != nil {
		return nil, s.explain(err)
	}
	return contents, nil
}

// Commit writes the batch in one transaction, and syncs it.
func (s *Store) Commit(batch store.Batch) error {
	if batch.Len() == 0 {
		return nil
	}
	return s.db.Update(func(tx *bbolt.Tx) error {
		h, err := readHeader(tx)
		if err != nil {
			return err
		}
		buckets := map[store.Kind]*bbolt.Bucket{}
		for n, change := range batch.Changes() {
			bucket := buckets[change.Kind]
			if bucket == nil {
				bucket = tx.Bucket([]byte(change.Kind))
				bucket.FillPercent = 0.9 // new keys only ever go at the end
				buckets[change.Kind] = bucket
			}
			added, err := apply(change, bucket, binary.BigEndian.AppendUint64(nil, uint64(n)))
			if err != nil {
				return err
			}
			h.Records += added
		}
		h.Last = batch.Last()
		return h.write(tx)
	})
}

// apply makes one change, and returns by how much the number of records has grown.
func apply(change store.Change, bucket *bbolt.Bucket, key []byte) (added int, err error) {
	exists := !change.IsNew && bucket.Get(key) != nil
	switch {
	case change.Record == nil && exists:
		return -1, bucket.Delete(key)
	case change.Record == nil:
		return 0, nil
	case exists:
		return 0, put(bucket, key, change.Record)
	}
	return 1, put(bucket, key, change.Record)
}

// Close gives up the file and its lock.
func (s *Store) Close() error { return s.db.Close() }

// Location returns the path of the file.
func (s *Store) Location() string { return s.path }
