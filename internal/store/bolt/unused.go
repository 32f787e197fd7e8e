package bolt

import "slices"

// bbolt writes its whole list of free pages in every commit, which would take megabytes after a
// large drain. So while enough pages are free, a value that is no longer needed is only listed as
// unused. It is deleted when pages run short, or left behind by a compaction.
const (
	fewFreeBytes  = 2 << 20
	manyFreeBytes = 4 << 20
)

func unusedKey(b bucket, key []byte) []byte { return append([]byte{byte(b)}, key...) }

// discard deletes a key now or later. Nothing may look for the key again.
func (t *txn) discard(b bucket, key []byte, bodySize int) error {
	if t.file.freeBytes()+t.deleted < manyFreeBytes {
		return t.delete(b, key)
	}
	before := t.header.Bytes
	size := storedSize(key, nil) + int64(bodySize) + checksumSize
	err := t.insert(unusedBucket, unusedKey(b, key), nil)
	t.header.Unused += size + t.header.Bytes - before
	t.file.changes.note(b, key)
	return err
}

func (t *txn) isUnused(b bucket, key []byte) (bool, error) {
	if !b.growsWithBacklog() || t.header.Keys[unusedBucket] == 0 {
		return false, nil
	}
	body, err := t.get(unusedBucket, unusedKey(b, key))
	return body != nil, err
}

// refillFreePages frees enough for the next transaction, if that is like this one.
func (t *txn) refillFreePages() error {
	return t.deleteUnused(fewFreeBytes + 2*t.written - t.file.freeBytes() - t.deleted)
}

// deleteUnused deletes about so many bytes of unused values.
func (t *txn) deleteUnused(size int64) error {
	var from []byte
	for goal := t.deleted + size; t.deleted < goal && t.header.Keys[unusedBucket] > 0; {
		key, _, err := t.seek(unusedBucket, from)
		if err != nil {
			return err
		}
		if key == nil {
			return damaged("the list of unused records is too short")
		}
		from = slices.Clone(key)
		before := t.header.Bytes
		if err := t.delete(bucket(from[0]), from[1:]); err != nil {
			return err
		}
		if err := t.delete(unusedBucket, from); err != nil {
			return err
		}
		t.header.Unused -= before - t.header.Bytes
	}
	return nil
}
