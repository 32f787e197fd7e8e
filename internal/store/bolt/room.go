package bolt

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
)

// errNoRoom is wrapped by the error for a file that cannot grow.
var errNoRoom = errors.New("it cannot grow")

// room is the part of the disk that a file has. bbolt needs new pages even to delete, so some are
// kept in reserve for the transactions that let a full disk recover.
type room struct {
	end      int64 // the disk has given blocks for the file up to here
	shortage error // why the last transaction got less room than it asked for
}

// reserveFor returns the reserve of a file whose pages have a certain size.
func reserveFor(size int64) int64 { return min(max(size/16, 256<<10), 16<<20) }

// findRoom grows the file for the transaction, and keeps bbolt from going past what it may use.
func (t *txn) findRoom(extra int64) error {
	if runtime.GOOS == "windows" { // there, bbolt grows the file by itself to the size of its mapping
		return nil
	}
	f := t.file
	const overhead = 64 << 10 // for the pages that lead to those of the values
	reserve, free := reserveFor(f.size), f.freeBytes()
	reserveAtEnd := max(reserve-free, 0)
	f.room.end, f.room.shortage = max(f.room.end, f.size), nil
	if wanted := f.size + reserveAtEnd + t.written + t.written/4 + overhead + extra; wanted > f.room.end {
		f.room.grow(f.os, wanted+min(max(f.size/8-free, 0), 8<<20))
	}
	limit := f.room.end
	if t.isAdding && t.header.inUse() > f.header.inUse() {
		if f.room.shortage != nil && f.room.end-f.size+free < reserve+t.written {
			return f.room.shortage
		}
		limit -= reserveAtEnd
	}
	if limit >= math.MaxInt && f.room.shortage == nil {
		f.room.shortage = fmt.Errorf("%w beyond what this system can address", errNoRoom)
	}
	f.db.MaxSize = int(min(max(limit, 1), math.MaxInt))
	return nil
}

// grow takes as much as the disk will give, up to a new end.
func (r *room) grow(file *os.File, end int64) {
	const leastStep = 16 << 10
	for step := end - r.end; r.end < end; {
		step = min(step, end-r.end)
		err := allocate(file, r.end, step)
		if err == nil {
			r.end += step
			continue
		}
		r.shortage = fmt.Errorf("%w: %w", errNoRoom, err)
		step /= 2
		if step < leastStep {
			return
		}
	}
}

// giveUpRoom gives the disk back what follows the pages.
func (f *file) giveUpRoom() error {
	if f.room.end == f.size {
		return nil
	}
	f.room.end = f.size
	return f.os.Truncate(f.size)
}

// writeZeros allocates a part of a file on any system.
func writeZeros(file *os.File, at, size int64) error {
	zeros := make([]byte, min(size, stepSize))
	for end := at + size; at < end; at += int64(len(zeros)) {
		if _, err := file.WriteAt(zeros[:min(int64(len(zeros)), end-at)], at); err != nil {
			return err
		}
	}
	return nil
}
