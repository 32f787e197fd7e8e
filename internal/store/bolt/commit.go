package bolt

import (
	"slices"

	"example.com/mq/internal/store"
)

// queues is a transaction that sees whole queues. A delivery that waits is in a chunk, or among
// the recent ones that follow the chunks. One that is taken is in a block.
type queues struct {
	*txn
	recent *recent
}

// A commit applies one batch to the queues.
type commit struct {
	queues
	changed     []changedQueue
	messageKeys map[*store.Message]store.Number // of the new messages that are stored apart
	taken       newlyTaken
	encoder     entryEncoder
}

type changedQueue struct {
	queue store.Number
	*store.QueueChanges
	stored []*deliveryChange // those of Changed
}

func (q queues) commit(batch *store.Batch) error {
	for n, change := range batch.Changes() {
		if err := q.changeRecord(n, change); err != nil {
			return err
		}
	}
	c := &commit{queues: q, messageKeys: map[*store.Message]store.Number{}}
	if err := c.changeTaken(c.gather(batch)); err != nil {
		return err
	}
	if err := c.storeMessages(); err != nil {
		return err
	}
	for _, changes := range c.changed {
		if err := c.changeQueue(changes); err != nil {
			return err
		}
	}
	if err := c.insertTaken(c.taken.entries); err != nil {
		return err
	}
	if err := c.deleteDroppedForRoom(); err != nil {
		return err
	}
	q.header.Last = batch.Last()
	return q.refillFreePages()
}

// gather lists the queues that change, and returns the changes to stored deliveries in all of them.
func (c *commit) gather(batch *store.Batch) (all []*deliveryChange) {
	c.changed = make([]changedQueue, 0, batch.QueueCount())
	for queue, changes := range batch.Queues() {
		stored := make([]deliveryChange, 0, changes.ChangedCount())
		pointers := make([]*deliveryChange, 0, cap(stored))
		for n, change := range changes.Changed() {
			stored = append(stored, deliveryChange{queue: queue, number: n, DeliveryChange: change})
			pointers = append(pointers, &stored[len(stored)-1])
		}
		c.changed = append(c.changed, changedQueue{queue, changes, pointers})
		all = append(all, pointers...)
	}
	return all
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
	if err := c.changeWaiting(changes); err != nil {
		return err
	}
	if changes.Drops(c.header.Last) {
		if err := c.drop(changes.queue); err != nil {
			return err
		}
	}
	entries := c.add(changes)
	switch {
	case len(entries) == 0:
		return nil
	case len(c.changed) >= manyQueues && len(entries) < smallChunkSize && c.recent.size < 2*recentSize:
		return c.recent.record(c.txn, changes.queue, entries)
	}
	return c.pack(changes.queue, entries)
}

func (c *commit) drop(queue store.Number) error {
	if err := c.pack(queue, nil); err != nil {
		return err
	}
	return c.dropQueue(queue)
}

// deleteDroppedForRoom is for a full disk, where a commit may add only as much as it removes. A drop
// removes nothing by itself, and Tidy cannot go on from one whose commit keeps failing.
func (c *commit) deleteDroppedForRoom() error {
	for c.file.room.shortage != nil && c.header.Keys[droppedBucket] > 0 && c.header.inUse() > c.file.header.inUse() {
		if err := c.deleteDropped(); err != nil {
			return err
		}
	}
	return nil
}

// add notes the new deliveries that are taken, and returns the entries of those that wait.
func (c *commit) add(changes changedQueue) []byte {
	entries := c.file.added[:0]
	for d := range changes.AddedAfter(c.header.Last) {
		c.isAdding = true
		e := c.encoder.entryOf(d, c.messageKeys[d.Message])
		if d.Taken {
			c.taken.add(changes.queue, &e)
		} else {
			entries = e.appendTo(entries)
		}
	}
	if cap(entries) <= stepSize {
		c.file.added = entries
	}
	return entries
}

// changeWaiting makes the changes that no block had a delivery for.
func (c *commit) changeWaiting(changes changedQueue) error {
	waiting := slices.DeleteFunc(changes.stored, func(change *deliveryChange) bool { return change.isDone })
	if len(waiting) == 0 {
		return nil
	}
	if err := c.pack(changes.queue, nil); err != nil {
		return err
	}
	return c.takeFromQueue(changes.queue, waiting, func(e *entry, change *deliveryChange) error {
		if change.Removed {
			return c.releaseMessage(e)
		}
		e.State = change.State
		c.taken.add(changes.queue, e)
		return nil
	})
}
