package bolt

import (
	"cmp"
	"slices"

	"example.com/mq/internal/store"
)

// The taken deliveries of all queues are packed in blocks, in the order of their numbers, each as its
// queue and its entry. A block's key is not below any number in it, and is below all in the next.
const blockSize = 2<<10 - 40 // two fill a page

// A takenEntry is a delivery as it is in a block.
type takenEntry struct {
	number  store.Number
	encoded []byte
}

// newlyTaken gathers the deliveries that a transaction puts in blocks.
type newlyTaken struct {
	entries []takenEntry
	buffer  []byte // the end of which the next entries are cut from
}

func (nt *newlyTaken) add(queue store.Number, e *entry) {
	const framing = 64
	if size := len(e.message) + len(e.Identifiers) + framing; size > cap(nt.buffer) {
		nt.buffer = make([]byte, 0, max(size, min(len(nt.entries)*size, chunkSize)))
	}
	encoded := e.appendTo(appendNumber(nt.buffer, queue))
	nt.entries, nt.buffer = append(nt.entries, takenEntry{e.number, encoded}), encoded[len(encoded):]
}

// eachTaken visits the deliveries in a block, until the first error.
func eachTaken(block []byte, visit func(queue store.Number, e *entry, encoded []byte) error) error {
	var e entry
	for d := (decoder{rest: block}); len(d.rest) > 0; {
		start := d.rest
		queue := d.number()
		d.entry(&e)
		if d.err != nil {
			return d.err
		}
		if err := visit(queue, &e, start[:len(start)-len(d.rest)]); err != nil {
			return err
		}
	}
	return nil
}

func (t *txn) insertTaken(entries []takenEntry) error {
	byNumber := func(a, b takenEntry) int { return cmp.Compare(a.number, b.number) }
	slices.SortFunc(entries, byNumber)
	for len(entries) > 0 {
		key, block, err := t.seek(takenBucket, keyOf(entries[0].number))
		if err != nil {
			return err
		}
		if key == nil {
			return t.writeBlocks(entries, entries[len(entries)-1].number)
		}
		last := numberOf(key)
		end, _ := slices.BinarySearchFunc(entries, takenEntry{number: last + 1}, byNumber)
		if end == 0 {
			return errTakenOutOfPlace()
		}
		merged := entries[:end:end]
		err = eachTaken(block, func(_ store.Number, e *entry, encoded []byte) error {
			merged = append(merged, takenEntry{e.number, encoded})
			return nil
		})
		if err != nil {
			return err
		}
		slices.SortFunc(merged, byNumber)
		if err := t.writeBlocks(merged, last); err != nil {
			return err
		}
		entries = entries[end:]
	}
	return nil
}

func errTakenOutOfPlace() error { return damaged("a block of deliveries is out of place") }

// writeBlocks writes as many blocks as the entries need. The last of them replaces any under its key.
func (t *txn) writeBlocks(entries []takenEntry, lastKey store.Number) error {
	for {
		count, size := 1, len(entries[0].encoded)
		for count < len(entries) && size+len(entries[count].encoded) <= blockSize {
			size += len(entries[count].encoded)
			count++
		}
		block := make([]byte, 0, size+checksumSize)
		for _, e := range entries[:count] {
			block = append(block, e.encoded...)
		}
		if count == len(entries) {
			return t.put(takenBucket, keyOf(lastKey), block)
		}
		if err := t.insert(takenBucket, keyOf(entries[count-1].number), block); err != nil {
			return err
		}
		entries = entries[count:]
	}
}

// A deliveryChange is one of a batch, on its way to a block or a chunk.
type deliveryChange struct {
	queue, number store.Number
	store.DeliveryChange
	isDone bool
}

// changeTaken makes those of the changes that are to taken deliveries, and marks them as done.
func (t *txn) changeTaken(changes []*deliveryChange) error {
	slices.SortFunc(changes, func(a, b *deliveryChange) int { return cmp.Compare(a.number, b.number) })
	for len(changes) > 0 {
		key, block, err := t.seek(takenBucket, keyOf(changes[0].number))
		if key == nil || err != nil {
			return err
		}
		end := countUpTo(changes, numberOf(key))
		if end == 0 {
			return errTakenOutOfPlace()
		}
		if err := t.changeBlock(key, block, changes[:end]); err != nil {
			return err
		}
		changes = changes[end:]
	}
	return nil
}

// countUpTo returns how many of some changes, which are in order, have a number up to last.
func countUpTo(changes []*deliveryChange, last store.Number) int {
	count := 0
	for count < len(changes) && changes[count].number <= last {
		count++
	}
	return count
}

func (t *txn) changeBlock(key, block []byte, changes []*deliveryChange) error {
	kept, isChanged := t.file.scratch[:0], false
	err := eachTaken(block, func(queue store.Number, e *entry, encoded []byte) error {
		changes = changes[countUpTo(changes, e.number-1):]
		if len(changes) == 0 || changes[0].number != e.number || changes[0].queue != queue {
			kept = append(kept, encoded...)
			return nil
		}
		changes[0].isDone, isChanged = true, true
		if changes[0].Removed {
			return t.releaseMessage(e)
		}
		e.State = changes[0].State
		kept = e.appendTo(appendNumber(kept, queue))
		return nil
	})
	t.file.scratch = kept
	switch {
	case err != nil || !isChanged:
		return err
	case len(kept) == 0:
		return t.delete(takenBucket, key)
	}
	return t.put(takenBucket, key, copyOfBody(kept))
}
