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

// largestLeaf returns the size of a leaf with as many of the largest values as bbolt puts in one.
// No leaf holds more than the whole file does.
func (h *header) largestLeaf() int64 {
	const values, framing = 4, 4 << 10
	return max(min(values*min(h.Largest, 8<<20), h.Bytes), values*chunkSize) + framing
}

// reserve returns the size of the reserve, for a file whose pages have a certain size.
func (h *header) reserve(size int64) int64 { return min(size/16, 16<<20) + 3*h.largestLeaf() }

// findRoom grows the file for the transaction, and keeps bbolt from going past what it may use.
func (t *txn) findRoom(extra int64) error {
	if runtime.GOOS == "windows" { // there, bbolt grows the file by itself to the size of its mapping
		return nil
	}
	f := t.file
	reserve := t.header.reserve(f.size)
	wanted := f.size + t.likelyGrowth() + extra
	if f.changes == nil { // a draft may need the room more
		wanted += reserve
	}
	f.room.end, f.room.shortage = max(f.room.end, f.size), nil
	if wanted > f.room.end {
		f.room.grow(f.os, wanted+min(f.size/8, 8<<20))
	}
	limit := f.room.end
	if t.isAdding && t.header.inUse() > f.header.inUse() && f.room.shortage != nil {
		if err := t.checkReserve(reserve); err != nil {
			return err
		}
		limit -= reserve
	}
	if limit >= math.MaxInt && f.room.shortage == nil {
		f.room.shortage = fmt.Errorf("%w beyond what this system can address", errNoRoom)
	}
	f.db.MaxSize = int(min(max(limit, 1), math.MaxInt))
	return nil
}

// checkReserve fails if the transaction might leave less than the reserve. Once that has been used
// at the end of the file, free pages can stand in for it, but only in runs that hold any leaf.
func (t *txn) checkReserve(reserve int64) error {
	f := t.file
	spare := f.room.end - f.size
	if spare >= reserve {
		return nil
	}
	p := newPages(f, f.size)
	freelist, err := p.checkMeta(uint64(t.tx.ID() - 1))
	if err != nil {
		return err
	}
	var run int64
	var previous uint64
	err = p.checkFreelist(freelist, func(id uint64) {
		if id != previous+1 {
			run = 0
		}
		run, previous = run+f.pageSize, id
		if run >= t.header.largestLeaf() {
			spare, run = spare+run, 0
		}
	})
	if err == nil && spare < reserve+t.likelyGrowth() {
		return f.room.shortage
	}
	return err
}

// likelyGrowth allows for the rest of the leaves that hold the new values, and for their branches.
func (t *txn) likelyGrowth() int64 {
	const branches = 64 << 10
	return t.written + t.written/4 + min(t.queuesWritten*2*chunkSize, t.file.size) + branches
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

// findRoomForDraft reports whether the disk has room for a compaction. If what follows the file's
// pages makes the difference, it gives that up: the file may have filled the disk by itself.
func (f *file) findRoomForDraft() bool {
	inUse := f.header.inUse()
	missing := inUse + inUse/4 + f.header.reserve(inUse) - availableBeside(f.os)
	if missing <= 0 {
		return true
	}
	info, err := f.os.Stat()
	if err != nil || info.Size()-f.size < missing {
		return false
	}
	f.room.end = f.size
	return f.os.Truncate(f.size) == nil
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
