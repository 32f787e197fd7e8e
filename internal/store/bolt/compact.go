package bolt

import (
	"errors"
	"slices"
	"time"
)

// A compaction gives space back to the disk, which bbolt never does. It copies what is in use to
// a draft in steps, between commits, and renames the draft once it has caught up.
type compaction struct {
	draft   *file
	changes changes
	// Everything before this bucket and key has been copied.
	bucket bucket
	key    []byte
	// bytes is the header's count at the last step. Each step also copies as much as was added since.
	bytes int64
	// deleted is how many bytes were copied and then deleted, which another compaction would win.
	deleted int64
}

// changes are the keys that have been written, deleted or discarded since the last step.
type changes struct{ keys [bucketCount][]string }

// note may be called on nil.
func (c *changes) note(b bucket, key []byte) {
	if c != nil {
		c.keys[b] = append(c.keys[b], string(key))
	}
}

const (
	// A compaction must win leastGain, and half as much as it has to copy.
	leastGain = 4 << 20
	// A file that has grown again soon after a compaction is likely to need its space, so
	// the next one must win leastGainSoon.
	leastGainSoon = 64 << 20
	soon          = time.Minute
)

// A schedule keeps compactions from following one another to no purpose.
type schedule struct {
	finished time.Time
	size     int64 // of the file that the last one made
	waste    int64 // in that file, as far as copying made it and would make it again

	abandoned time.Time
	inUse     int64 // at that time
}

// waste returns about how much smaller a compaction would make the file.
func (f *file) waste() int64 { return f.freeBytes() + f.header.Unused }

func (s *schedule) isDue(f *file) bool {
	if f.size > s.size+leastGain {
		s.waste = 0
	}
	gain := f.waste() - s.waste
	switch {
	case gain < max(leastGain, (f.size-gain)/2):
		return false
	case gain < leastGainSoon && f.size > s.size+leastGain/2 && time.Since(s.finished) < soon:
		return false
	}
	return time.Since(s.abandoned) >= soon || f.header.inUse() < s.inUse/2
}

func (s *Store) startCompaction() (hasWorked bool, err error) {
	if !canRenameOpenFiles || !s.schedule.isDue(s.file) {
		return false, nil
	}
	if !s.file.findRoomForDraft() {
		return s.awaitClosing(), nil
	}
	draft, err := newDraft(s.target)
	if err != nil {
		s.postponeCompaction()
		return false, err
	}
	s.compaction = &compaction{draft: draft, bytes: s.file.header.Bytes}
	s.file.changes = &s.compaction.changes
	return true, nil
}

func (s *Store) postponeCompaction() {
	s.schedule.abandoned, s.schedule.inUse = time.Now(), s.file.header.inUse()
}

func (s *Store) abandonCompaction() {
	s.compaction.draft.remove()
	s.compaction, s.file.changes = nil, nil
	s.postponeCompaction()
}

func (s *Store) continueCompaction() (hasWorked bool, err error) {
	c := s.compaction
	if c == nil {
		return false, nil
	}
	err = s.file.view(c.step)
	if err == nil && c.bucket == unusedBucket {
		err = s.rename(c.draft, s.file, 0)
	}
	if err != nil {
		s.abandonCompaction()
		return false, err
	}
	if c.bucket < unusedBucket {
		return true, nil
	}
	s.file, s.compaction = c.draft, nil
	s.schedule = schedule{finished: time.Now(), size: s.file.size, waste: max(s.file.waste()-c.deleted, 0)}
	return true, nil
}

// step brings what has been copied up to date, and copies some more.
func (c *compaction) step(from *txn) error {
	b, key, deleted := c.bucket, c.key, c.deleted
	err := c.draft.update(func(to *txn) error {
		c.bucket, c.key = b, key
		to.header.Last, to.header.Shared = from.header.Last, from.header.Shared
		if err := c.copyChanged(from, to); err != nil {
			return err
		}
		c.deleted = deleted + to.deleted
		if err := c.copyMore(from, to, stepSize+max(from.header.Bytes-c.bytes, 0)); err != nil {
			return err
		}
		if c.bucket == unusedBucket && to.header.Bytes != from.header.inUse() {
			return errors.New("its copy is not of the same size")
		}
		return nil
	})
	c.changes.keys, c.bytes = [bucketCount][]string{}, from.header.Bytes
	return err
}

func (c *compaction) copyChanged(from, to *txn) error {
	for b := range min(c.bucket+1, unusedBucket) {
		slices.Sort(c.changes.keys[b])
		c.changes.keys[b] = slices.Compact(c.changes.keys[b])
		for _, key := range c.changes.keys[b] {
			if b == c.bucket && key >= string(c.key) {
				break
			}
			if _, err := copyKey(from, to, b, []byte(key)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *compaction) copyMore(from, to *txn, work int64) error {
	for work > 0 && c.bucket < unusedBucket {
		in, err := from.at(c.bucket, c.key, nextLeaf)
		if err != nil {
			return err
		}
		key, _ := in.Cursor().Seek(c.key)
		if key == nil {
			c.bucket, c.key = c.bucket+1, nil
			continue
		}
		if string(key) < string(c.key) {
			return damaged("a record is out of place")
		}
		size, err := copyKey(from, to, c.bucket, key)
		if err != nil {
			return err
		}
		work -= int64(max(size, keyWork/2))
		c.key = append(slices.Clone(key), 0)
	}
	return nil
}

// copyKey makes the draft agree with the store on one key, and returns the size of what it has copied.
func copyKey(from, to *txn, b bucket, key []byte) (size int, err error) {
	isUnused, err := from.isUnused(b, key)
	if err != nil {
		return 0, err
	}
	var body []byte
	if !isUnused {
		body, err = from.get(b, key)
	}
	if err != nil {
		return 0, err
	}
	if body == nil {
		return 0, to.delete(b, key)
	}
	return len(body), to.put(b, key, copyOfBody(body))
}
