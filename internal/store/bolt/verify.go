package bolt

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"example.com/mq/internal/store"
)

// verify checks the whole file, which it opens read-only. bbolt trusts its
// pages, so a damaged one can make it panic or read outside its mapping.
func verify(path string) (err error) {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		return damaged("it is empty")
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: lockTimeout})
	if err != nil {
		return asDamage(err)
	}
	defer db.Close()
	info, err = file.Stat() // it may have grown before the lock was free
	if err != nil {
		return err
	}

	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = damaged("a page is unreadable")
		}
	}()
	return db.View(func(tx *bbolt.Tx) error {
		if info.Size() < tx.Size() {
			return damaged("it has %d of its %d bytes", info.Size(), tx.Size())
		}
		if err := verifyLayout(tx, file); err != nil {
			return err
		}
		if err := verifyRecords(tx); err != nil {
			return err
		}
		return verifyUse(tx)
	})
}

// asDamage calls the file damaged, unless the error came from the system or from its lock.
func asDamage(err error) error {
	_, isPath := errors.AsType[*fs.PathError](err)
	_, isSystem := errors.AsType[syscall.Errno](err)
	if isPath || isSystem || errors.Is(err, bolterrors.ErrTimeout) {
		return err
	}
	return damaged("%v", err)
}

func verifyLayout(tx *bbolt.Tx, file io.ReaderAt) error {
	size := int64(tx.DB().Info().PageSize)
	p := pages{file, uint64(size), make([]bool, tx.Size()/size)}
	if err := p.verifyMeta(uint64(tx.ID())); err != nil {
		return err
	}
	if err := p.verifyTree(uint64(tx.Cursor().Bucket().Root())); err != nil {
		return err
	}
	return tx.ForEach(func(_ []byte, bucket *bbolt.Bucket) error { return p.verifyTree(uint64(bucket.Root())) })
}

func verifyRecords(tx *bbolt.Tx) error {
	h, err := readHeader(tx)
	if err != nil {
		return err
	}
	found := 0
	for _, kind := range store.Kinds() {
		bucket := tx.Bucket([]byte(kind))
		if bucket == nil {
			return damaged("it has no %s", kind)
		}
		err := bucket.ForEach(func(key, value []byte) error {
			found++
			if found > h.Records || bucket.Get(key) == nil { // Get also reads the keys of the branches
				return damaged("a record is out of place")
			}
			return decode(key, value, nil)
		})
		if err != nil {
			return err
		}
	}
	if found != h.Records {
		return damaged("it has %d of its %d records", found, h.Records)
	}
	return nil
}

// verifyUse has bbolt check that each page is either in use or free. It comes
// last, since a fault in Check's goroutine would end the process.
func verifyUse(tx *bbolt.Tx) (err error) {
	for fault := range tx.Check() {
		err = damaged("%v", fault)
	}
	return err
}
