// Package store keeps a broker's state in one bbolt file. It knows the format,
// and nothing of routing. docs/storage.md describes both.
package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// fileName is the store's name in its directory.
const fileName = "mq.db"

// Version is that of the format. Raise it for any change that an older mq would
// misread, and keep every earlier version's sample opening.
const Version = 1

// lockTimeout lets a broker start while its forerunner is still exiting.
const lockTimeout = time.Second

// A Store is an open file, for one goroutine at a time.
type Store struct {
	Path string
	db   *bbolt.DB
}

// Open makes the store in dir if there is none, and returns what it holds. It
// writes nothing to one that is there.
func Open(dir string) (*Store, *Contents, error) {
	s := &Store{Path: filepath.Join(dir, fileName)}
	contents, err := s.open()
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, nil, fmt.Errorf("%s is locked by another process; stop that broker, or use another directory", s.Path)
	case errors.Is(err, errDamaged):
		return nil, nil, fmt.Errorf("%s is %w; restore it from a backup, or move it away to start empty", s.Path, err)
	case err != nil:
		return nil, nil, fmt.Errorf("cannot open %s: %w", s.Path, err)
	}
	return s, contents, nil
}

func (s *Store) open() (contents *Contents, err error) {
	if _, err = os.Stat(s.Path); errors.Is(err, fs.ErrNotExist) {
		err = create(s.Path)
	}
	if err == nil {
		err = verify(s.Path)
	}
	if err == nil {
		s.db, err = bbolt.Open(s.Path, 0, &bbolt.Options{Timeout: lockTimeout, FreelistType: bbolt.FreelistMapType, NoStatistics: true})
	}
	if err != nil {
		return nil, err
	}
	contents = &Contents{}
	if err := s.db.View(contents.read); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return contents, nil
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
	db, err := bbolt.Open(draft.Name(), 0, &bbolt.Options{OpenFile: func(string, int, os.FileMode) (*os.File, error) { return draft, nil }})
	if err != nil {
		return err
	}
	if err := errors.Join(db.Update(makeBuckets), db.Close()); err != nil {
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
	for _, kind := range append(kinds(), headerBucket) {
		if _, err := tx.CreateBucket([]byte(kind)); err != nil {
			return err
		}
	}
	return header{Version: Version}.write(tx)
}

// Commit returns once all of b is on disk, or else stores none of it.
func (s *Store) Commit(b Batch) error {
	if len(b.changes) == 0 {
		return nil
	}
	return s.db.Update(func(tx *bbolt.Tx) error {
		h, err := readHeader(tx)
		if err != nil {
			return err
		}
		buckets := map[Kind]*bbolt.Bucket{}
		for _, n := range slices.Sorted(maps.Keys(b.changes)) {
			c := b.changes[n]
			if buckets[c.kind] == nil {
				buckets[c.kind] = tx.Bucket([]byte(c.kind))
				buckets[c.kind].FillPercent = 0.9 // new keys only ever go at the end
			}
			added, err := c.apply(buckets[c.kind], binary.BigEndian.AppendUint64(nil, uint64(n)))
			if err != nil {
				return err
			}
			h.Records += added
		}
		h.Last = b.last
		return h.write(tx)
	})
}

// apply returns by how much the number of records has grown.
func (c change) apply(bucket *bbolt.Bucket, key []byte) (added int, err error) {
	exists := !c.isNew && bucket.Get(key) != nil
	switch {
	case c.record == nil && exists:
		return -1, bucket.Delete(key)
	case c.record == nil:
		return 0, nil
	case exists:
		return 0, put(bucket, key, c.record)
	}
	return 1, put(bucket, key, c.record)
}

// Close gives up the file and its lock.
func (s *Store) Close() error { return s.db.Close() }
