package bolt

import (
	"errors"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// lockTimeout lets a broker start while the previous one is still exiting.
const lockTimeout = time.Second

// A file is a bbolt file that is open and locked: the store, or a draft of its replacement.
type file struct {
	db       *bbolt.DB
	os       *os.File // the one that db uses
	pageSize int64
	header   header // as of the last transaction
	size     int64  // of the pages, as of the last transaction; the room for more follows them
	room     room

	transactions uint // so far

	check    *check    // nil once every page has been checked
	changes  *changes  // nil unless the file is being compacted
	snapshot *snapshot // nil unless the file is being backed up

	// Buffers that transactions share: for one chunk or block, and for the new entries of one queue.
	scratch, added []byte

	failure error // why no transaction may begin
	isStuck bool  // a panic has left bbolt's locks held
}

// openFile checks a file under a lock for reading, because bbolt trusts one that it opens for writing.
func openFile(path string) (*file, error) {
	for range 3 {
		checked, err := checkFile(path)
		if err != nil {
			return nil, err
		}
		f, err := openBolt(path, false)
		if err != nil {
			return nil, err
		}
		// The broker that had the lock may have written to the file meanwhile, or replaced it.
		if f.isAt(path) && checked.isOf(f) {
			f.header, f.size = checked.header, checked.size
			f.check = checked.rest(f)
			return f, nil
		}
		_ = f.close()
	}
	return nil, bolterrors.ErrTimeout
}

// openBolt never creates a file. It gives an empty one its first pages, unless it is read-only.
func openBolt(path string, isReadOnly bool) (f *file, err error) {
	f = &file{}
	open := func(name string, flag int, _ os.FileMode) (_ *os.File, err error) {
		f.os, err = os.OpenFile(name, flag&^os.O_CREATE, 0)
		return f.os, err
	}
	options := &bbolt.Options{ReadOnly: isReadOnly, Timeout: lockTimeout, FreelistType: bbolt.FreelistMapType, OpenFile: open}
	f.db, err = bbolt.Open(path, 0, options)
	if err != nil {
		return nil, err
	}
	f.pageSize = int64(f.db.Info().PageSize)
	f.db.AllocSize = 0 // bbolt would grow the file with a hole, which has no room behind it
	return f, nil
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

// isAt reports whether path leads to this file.
func (f *file) isAt(path string) bool {
	there, err := os.Stat(path)
	return err == nil && f.is(there)
}

func (f *file) is(other fs.FileInfo) bool {
	info, err := f.os.Stat()
	return err == nil && os.SameFile(info, other)
}

// transact runs a transaction, and rolls it back unless use has committed it. A page that goes
// bad after it was checked can make bbolt panic, or read outside its mapping.
func (f *file) transact(isWriting bool, use func(*bbolt.Tx) error) (err error) {
	if f.failure != nil {
		return f.failure
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			f.failure = damaged("a page is unreadable: %v", cause)
			err = f.failure
		}
	}()
	f.isStuck = true
	tx, err := f.db.Begin(isWriting)
	if err != nil {
		f.isStuck = false
		return err
	}
	defer func() {
		_ = tx.Rollback()
		f.isStuck = false
	}()
	return use(tx)
}

func (f *file) begin(isWriting bool, use func(*txn) error) error {
	return f.transact(isWriting, func(tx *bbolt.Tx) error {
		t := &txn{tx: tx, file: f}
		if err := t.readHeader(); err != nil {
			return err
		}
		f.header, f.size = t.header, tx.Size()
		f.limitResidentPages()
		if isWriting {
			f.snapshot.beforeWriting(t)
		}
		return use(t)
	})
}

// bbolt maps the whole file, and each page that it has read counts as the process's memory from then
// on. So a broker that had drained a backlog would seem to be as large as that.
const (
	maxResidentFile      = 32 << 20
	transactionsResident = 256
)

// limitResidentPages needs a transaction that has not written yet, during which the mapping cannot move.
func (f *file) limitResidentPages() {
	f.transactions++
	if f.size > maxResidentFile && f.transactions%transactionsResident == 0 {
		forgetPages(f.db.Info().Data, f.size)
	}
}

func (f *file) view(read func(*txn) error) error { return f.begin(false, read) }

// update commits a change. It makes the change again if the file had to grow more than was expected.
func (f *file) update(change func(*txn) error) error {
	for extra := int64(0); ; extra = 4*extra + stepSize {
		err := f.begin(true, func(t *txn) error {
			if err := change(t); err != nil {
				return err
			}
			if err := t.writeHeader(); err != nil {
				return err
			}
			if err := t.findRoom(extra); err != nil {
				return err
			}
			return t.tx.Commit()
		})
		// This reads the new header and size. A commit whose last sync has failed has changed them too.
		viewErr := f.view(func(*txn) error { return nil })
		switch {
		case err == nil:
			return viewErr
		case !errors.Is(err, bolterrors.ErrMaxSizeReached):
			return err
		case f.room.shortage != nil:
			return f.room.shortage
		}
	}
}

// freeBytes returns the size of the pages that the next transaction can use again.
func (f *file) freeBytes() int64 {
	stats := f.db.Stats()
	return int64(stats.FreePageN+stats.PendingPageN) * f.pageSize
}

func (f *file) close() error {
	if f.isStuck {
		return f.os.Close()
	}
	return f.db.Close()
}
