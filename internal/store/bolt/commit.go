package bolt

import (
	"cmp"
	"slices"

	"example.com/mq/internal/store"
)

// queues is a transaction that sees whole queues. A delivery that waits is in a chunk, or among
// the recent ones that follow the chunks. One that is taken has a key of its own.
type queues struct {
	*txn
	recent *recent
}

// A commit applies one batch to the queues.
type commit struct {
	queues
	changed     []changedQueue
	messageKeys map[*store.Message]store.Number // of the new messages that are stored apart
	taken       []takenRecord                   // those that are new
	encoder     entryEncoder
	entries     []byte
}

type changedQueue struct {
	queue store.Number
	*store.QueueChanges
}

// A takenRecord is a queue's number and an entry, under the entry's number.
type takenRecord struct {
	number store.Number
	body   []byte
}

func takenRecordOf(queue store.Number, e *entry) takenRecord {
	const framing = 40
	body := appendNumber(make([]byte, 0, len(e.message)+len(e.Identifiers)+framing), queue)
	return takenRecord{e.number, e.appendTo(body)}
}

func decodeTaken(body []byte) (queue store.Number, e entry, err error) {
	d := decoder{rest: body}
	queue = d.number()
	d.entry(&e)
	return queue, e, d.err
}

func (q queues) commit(batch *store.Batch) error {
	for n, change := range batch.Changes() {
		if err := q.changeRecord(n, change); err != nil {
			return err
		}
	}
	c := &commit{queues: q, messageKeys: map[*store.Message]store.Number{}}
	for queue, changes := range batch.Queues() {
		c.changed = append(c.changed, changedQueue{queue, changes})
	}
	if err := c.storeMessages(); err != nil {
		return err
	}
	for _, changes := range c.changed {
		if err := c.changeQueue(changes); err != nil {
			return err
		}
	}
	// bbolt is only quick with many new keys if they come in order.
	slices.SortFunc(c.taken, func(a, b takenRecord) int { return cmp.Compare(a.number, b.number) })
	for _, r := range c.taken {
		if err := q.insert(takenBucket, keyOf(r.number), r.body); err != nil {
			return err
		}
	}
	q.header.Last = batch.Last()
	return q.refillFreePages()
}

// storeMessages stores the messages that do not go inline, each under the number of one of its deliveries.
func (c *commit) storeMessages() error {
	references := map[*store.Message]int{}
	apart := map[store.Number]*store.Message{}
	for _, changes := range c.changed {
		for d := range changes.AddedAfter(c.header.Last) {
			m := d.Message
			if m.Size() < store.MinSharedSize {
				continue
			}
			references[m]++
			if c.messageKeys[m] == 0 && (references[m] > 1 || m.Size() > maxInlineSize) {
				c.messageKeys[m], apart[d.Number] = d.Number, m
			}
		}
	}
	for key, m := range store.InOrder(apart) {
		if err := c.storeMessage(key, m, references[m]); err != nil {
			return err
		}
	}
	return nil
}

// changeQueue changes the stored deliveries first. The new ones have their latest state already.
func (c *commit) changeQueue(changes changedQueue) error {
	if err := c.changeStored(changes); err != nil {
		return err
	}
	entries := c.add(changes)
	switch {
	case changes.IsDropped():
		if err := c.pack(changes.queue, entries); err != nil {
			return err
		}
		return c.dropQueue(changes.queue)
	case len(entries) == 0:
		return nil
	case len(c.changed) >= manyQueues && len(entries) < smallChunkSize && c.recent.size < 2*recentSize:
		return c.recent.record(c.txn, changes.queue, entries)
	}
	return c.pack(changes.queue, entries)
}

// add notes the new deliveries that are taken, and returns the entries of those that wait.
func (c *commit) add(changes changedQueue) []byte {
	c.entries = c.entries[:0]
	for d := range changes.AddedAfter(c.header.Last) {
		c.isAdding = true
		e := c.encoder.entryOf(d, c.messageKeys[d.Message])
		if d.Taken {
			c.taken = append(c.taken, takenRecordOf(changes.queue, &e))
		} else {
			c.entries = e.appendTo(c.entries)
		}
	}
	return c.entries
}

func (c *commit) changeStored(changes changedQueue) error {
	var waiting []store.Number
	var theirChanges []store.DeliveryChange
	for n, change := range changes.Changed() {
		if n > c.header.Last {
			break
		}
		isTaken, err := c.changeTaken(changes.queue, n, change)
		if err != nil {
			return err
		}
		if !isTaken {
			waiting, theirChanges = append(waiting, n), append(theirChanges, change)
		}
	}
	if len(waiting) == 0 {
		return nil
	}
	if err := c.pack(changes.queue, nil); err != nil {
		return err
	}
	return c.takeFromQueue(changes.queue, waiting, func(e *entry) error {
		at, _ := slices.BinarySearch(waiting, e.number)
		if theirChanges[at].Removed {
			return c.releaseMessage(e)
		}
		e.State = theirChanges[at].State
		c.taken = append(c.taken, takenRecordOf(changes.queue, e))
		return nil
	})
}

// changeTaken changes a delivery if it is taken, and reports whether it is.
func (c *commit) changeTaken(queue, n store.Number, change store.DeliveryChange) (isTaken bool, err error) {
	if c.header.Keys[takenBucket] == 0 {
		return false, nil
	}
	key := keyOf(n)
	body, err := c.get(takenBucket, key)
	if body == nil {
		return false, err
	}
	owner, e, err := decodeTaken(body)
	if err != nil || owner != queue {
		return false, err
	}
	if !change.Removed {
		e.State = change.State
		return true, c.put(takenBucket, key, takenRecordOf(queue, &e).body)
	}
	if err := c.releaseMessage(&e); err != nil {
		return true, err
	}
	return true, c.delete(takenBucket, key)
}
