package bolt

import (
	"cmp"
	"sync"
)

// A snapshot reads as a file did after one commit, with zeros for its free pages.
//
// A read transaction of bbolt's would do that too. But it blocks every commit that has to map a
// larger file, and makes each commit write a longer list of free pages than the one before.
// So bbolt is left to use pages again. It only ever writes to those that are free, and before each
// transaction the snapshot puts aside the ones among them that it still needs.
type snapshot struct {
	file     *file
	pageSize int64
	size     int64
	meta     []byte // the page that describes the commit

	mu         sync.Mutex
	freelist   pages
	places     []place // of each page
	passed     int64   // no page before this one is read again
	spool      spool
	isReplaced bool  // by a compaction, so the file is the snapshot's to close
	err        error // why it has ended

	release sync.Once
}

// A place says where a page is. From firstSlot on, it is one of the spool's.
type place uint32

const (
	inFile place = iota
	nowhere
	firstSlot
)

// newSnapshot needs a transaction that only reads. Its spool goes beside path.
func newSnapshot(t *txn, path string) (*snapshot, error) {
	f := t.file
	s := &snapshot{file: f, pageSize: f.pageSize, size: f.size, freelist: newPages(f, f.size), places: make([]place, f.size/f.pageSize)}
	s.spool = spool{path: path, pageSize: f.pageSize}
	commit := uint64(t.tx.ID())
	if err := s.eachFreePage(commit, func(id uint64) { s.places[id] = nowhere }); err != nil {
		return nil, err
	}
	for id := range uint64(metaPages) {
		page, err := s.freelist.readStart(id)
		if err != nil {
			return nil, err
		}
		if order.Uint64(page[pageHeaderSize+metaCommitAt:]) == commit {
			s.meta = append(s.meta[:0], page...)
		}
	}
	return s, nil
}

// eachFreePage visits the pages that the file's last commit has left free.
func (s *snapshot) eachFreePage(commit uint64, visit func(id uint64)) error {
	p := &s.freelist
	p.claimed = append(p.claimed[:0], make([]bool, s.file.size/s.pageSize)...)
	list, err := p.checkMeta(commit)
	if err != nil {
		return err
	}
	return p.checkFreelist(list, visit)
}

// beforeWriting may be called on nil. If it fails, the snapshot ends and the transaction goes on.
func (s *snapshot) beforeWriting(t *txn) {
	if s == nil {
		return
	}
	if err := s.keepFreePages(uint64(t.tx.ID() - 1)); err != nil {
		s.end(err)
		t.file.snapshot = nil
	}
}

func (s *snapshot) keepFreePages(commit uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return s.err
	}
	var keepErr error
	err := s.eachFreePage(commit, func(id uint64) {
		isNeeded := id >= uint64(s.passed) && id < uint64(len(s.places)) && s.places[id] == inFile
		if isNeeded && keepErr == nil {
			s.places[id], keepErr = s.spool.keep(s.file.os, int64(id))
		}
	})
	s.err = cmp.Or(err, keepErr)
	return s.err
}

// ReadAt reads whole pages. It reads the file without the lock, so that no commit waits for the
// disk. A page that was overwritten meanwhile had been put aside before.
func (s *snapshot) ReadAt(p []byte, at int64) (int, error) {
	_, readErr := s.file.os.ReadAt(p, at)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := cmp.Or(s.err, readErr); err != nil {
		return 0, err
	}
	for done := int64(0); done < int64(len(p)); done += s.pageSize {
		if err := s.correct(p[done:done+s.pageSize], (at+done)/s.pageSize); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// correct turns a page as it is in the file into what it was.
func (s *snapshot) correct(page []byte, id int64) error {
	switch where := s.places[id]; {
	case id < metaPages:
		s.writeMeta(page, uint64(id))
	case where == nowhere:
		clear(page)
	case where != inFile:
		return s.spool.read(page, where)
	}
	return nil
}

// writeMeta gives both meta pages the snapshot's tree, since the commit before it needs pages that
// are free. The second has that commit's number all the same, as readers expect two numbers.
func (s *snapshot) writeMeta(page []byte, id uint64) {
	copy(page, s.meta)
	order.PutUint64(page, id)
	meta := page[pageHeaderSize:]
	order.PutUint64(meta[metaCommitAt:], order.Uint64(meta[metaCommitAt:])-id)
	order.PutUint64(meta[metaChecksumAt:], metaChecksum(meta))
}

// pass gives up the pages before an offset.
func (s *snapshot) pass(at int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; s.err == nil && s.passed < at/s.pageSize; s.passed++ {
		s.spool.free(s.places[s.passed])
	}
}

// inherit reports whether the snapshot takes over the closing of its file. It may be called on nil.
func (s *snapshot) inherit() bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isReplaced = s.err == nil
	return s.isReplaced
}

// takesRoom reports whether it has a file of its own. It may be called on nil.
func (s *snapshot) takesRoom() bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.isReplaced || s.spool.file != nil
}

// end makes every read fail, and returns once the snapshot holds nothing. It may be called on nil.
func (s *snapshot) end(cause error) {
	if s == nil {
		return
	}
	s.release.Do(func() {
		s.mu.Lock()
		s.err = cmp.Or(s.err, cause)
		spooled, isReplaced := s.spool, s.isReplaced
		s.spool, s.places, s.freelist = spool{}, nil, pages{}
		s.mu.Unlock()
		spooled.remove()
		if isReplaced {
			_ = s.file.close()
		}
	})
}
