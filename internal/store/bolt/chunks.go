package bolt

import (
	"example.com/mq/internal/store"
)

const (
	// chunkSize lets two chunks, which is the least that bbolt puts in a leaf, fill whole pages.
	chunkSize = 16<<10 - 64
	// A queue's last chunk is added to while it is smaller than smallChunkSize. Beyond that,
	// to write it again costs more than another key.
	smallChunkSize = 2 << 10
)

// A chunk holds the entries that wait in one queue, with numbers above after and up to last. It
// is never empty. Each chunk of a queue starts where the one before it ends, so a lost one is noticed.
type chunk struct {
	queue, after, last store.Number
	entries            []byte
	bodySize           int // as it was read
}

func (c *chunk) key() []byte { return keyOf(c.queue, c.last) }

func (c *chunk) body() []byte {
	const framing = 16
	return append(appendNumber(make([]byte, 0, len(c.entries)+framing), c.after), c.entries...)
}

// A summary describes a queue's chunks, which cover the numbers above after and up to last.
type summary struct {
	queue, after, last store.Number
	waiting, expiring  int
	bytes              int64
}

func (s *summary) count(e *entry, sign int) {
	s.waiting += sign
	s.bytes += int64(sign * (e.messageSize + len(e.Identifiers)))
	if e.hasExpiry {
		s.expiring += sign
	}
}

func (s *summary) body() []byte {
	body := appendNumber(make([]byte, 0, 32), s.after)
	body = appendNumber(body, s.last)
	body = appendNumber(body, s.waiting)
	body = appendNumber(body, s.expiring)
	return appendNumber(body, s.bytes)
}

func decodeSummary(key, body []byte) (*summary, error) {
	d := decoder{rest: body}
	s := &summary{queue: numberOf(key), after: d.number(), last: d.number(), waiting: int(d.number()), expiring: int(d.number()), bytes: int64(d.number())}
	return s, d.err
}

func (s *summary) isEmpty() bool { return s.after == s.last }

// summaryOf returns an empty summary for a queue that has no chunks.
func (t *txn) summaryOf(queue store.Number) (*summary, error) {
	key := keyOf(queue)
	body, err := t.get(queuesBucket, key)
	if body == nil {
		return &summary{queue: queue}, err
	}
	return decodeSummary(key, body)
}

func (t *txn) writeSummary(s *summary) error {
	t.queuesWritten++
	if s.isEmpty() {
		return t.delete(queuesBucket, keyOf(s.queue))
	}
	return t.put(queuesBucket, keyOf(s.queue), s.body())
}

// chunkOf returns the chunk that covers a number, which the summary must cover.
func (t *txn) chunkOf(s *summary, n store.Number) (chunk, error) {
	key, body, err := t.seek(chunksBucket, keyOf(s.queue, n))
	if err != nil {
		return chunk{}, err
	}
	if key != nil && numberOf(key) == s.queue {
		d := decoder{rest: body}
		c := chunk{queue: s.queue, after: d.number(), last: numberOf(key[numberSize:]), bodySize: len(body)}
		c.entries = d.rest
		if s.after <= c.after && c.after < n && n <= c.last && c.last <= s.last {
			return c, d.err
		}
	}
	return chunk{}, damaged("a part of queue %d is missing", s.queue)
}

// appendToQueue puts entries that wait at the end of a queue's chunks.
func (t *txn) appendToQueue(queue store.Number, entries []byte) error {
	if len(entries) == 0 {
		return nil
	}
	s, err := t.summaryOf(queue)
	if err != nil {
		return err
	}
	if s.isEmpty() { // it starts above any of its chunks that are dropped or unused
		first := decoder{rest: entries}
		s.after = first.number() - 1
		s.last = s.after
	}
	c, err := t.chunkToFill(s)
	if err != nil {
		return err
	}
	c.entries = append(t.file.scratch[:0], c.entries...)
	err = eachEntry(entries, func(e *entry, encoded []byte) (err error) {
		if len(c.entries) > 0 && len(c.entries)+len(encoded) > chunkSize {
			err = t.insert(chunksBucket, c.key(), c.body())
			c.after, c.entries = c.last, c.entries[:0]
		}
		c.entries, c.last = append(c.entries, encoded...), e.number
		s.count(e, 1)
		return err
	})
	t.file.scratch = c.entries
	if err != nil {
		return err
	}
	if err := t.insert(chunksBucket, c.key(), c.body()); err != nil {
		return err
	}
	s.last = c.last
	return t.writeSummary(s)
}

// chunkToFill takes a queue's last chunk out of the file if it is small, and else starts another.
func (t *txn) chunkToFill(s *summary) (chunk, error) {
	next := chunk{queue: s.queue, after: s.last}
	if s.isEmpty() {
		return next, nil
	}
	c, err := t.chunkOf(s, s.last)
	if err != nil || len(c.entries) >= smallChunkSize {
		return next, err
	}
	return c, t.delete(chunksBucket, c.key())
}

// takeFromQueue takes the entries that some changes are for out of a queue's chunks, and visits
// each. The changes are in order. It passes over one whose entry is not there.
func (t *txn) takeFromQueue(queue store.Number, changes []*deliveryChange, visit func(*entry, *deliveryChange) error) error {
	s, err := t.summaryOf(queue)
	if err != nil {
		return err
	}
	changes = changes[countUpTo(changes, s.after):]
	for len(changes) > 0 && changes[0].number <= s.last {
		c, err := t.chunkOf(s, changes[0].number)
		if err != nil {
			return err
		}
		end := countUpTo(changes, c.last)
		if err := t.takeFromChunk(s, c, changes[:end], visit); err != nil {
			return err
		}
		changes = changes[end:]
	}
	return t.writeSummary(s)
}

func (t *txn) takeFromChunk(s *summary, c chunk, changes []*deliveryChange, visit func(*entry, *deliveryChange) error) error {
	kept := t.file.scratch[:0]
	err := eachEntry(c.entries, func(e *entry, encoded []byte) error {
		changes = changes[countUpTo(changes, e.number-1):]
		if len(changes) == 0 || changes[0].number != e.number {
			kept = append(kept, encoded...)
			return nil
		}
		s.count(e, -1)
		return visit(e, changes[0])
	})
	t.file.scratch = kept
	if err != nil {
		return err
	}
	if len(kept) == 0 {
		return t.removeChunk(s, c)
	}
	c.entries = kept
	return t.put(chunksBucket, c.key(), c.body())
}

// removeChunk leaves no gap in the numbers that a queue's chunks cover.
func (t *txn) removeChunk(s *summary, c chunk) error {
	switch {
	case c.after == s.after:
		s.after = c.last
		return t.discard(chunksBucket, c.key(), c.bodySize)
	case c.last == s.last:
		s.last = c.after
		return t.delete(chunksBucket, c.key())
	}
	next, err := t.chunkOf(s, c.last+1)
	if err != nil {
		return err
	}
	next.after = c.after
	if err := t.put(chunksBucket, next.key(), next.body()); err != nil {
		return err
	}
	return t.delete(chunksBucket, c.key())
}

// dropQueue moves a queue's summary to where only Tidy looks.
func (t *txn) dropQueue(queue store.Number) error {
	s, err := t.summaryOf(queue)
	if err != nil || s.isEmpty() {
		return err
	}
	if err := t.insert(droppedBucket, keyOf(queue, s.last), s.body()); err != nil {
		return err
	}
	return t.delete(queuesBucket, keyOf(queue))
}

// deleteDropped removes the first few chunks of the queues that were dropped.
func (t *txn) deleteDropped() error {
	for work := 0; work < stepSize && t.header.Keys[droppedBucket] > 0; {
		key, body, err := t.seek(droppedBucket, nil)
		if err != nil {
			return err
		}
		s, err := decodeSummary(key, body)
		if err != nil {
			return err
		}
		chunkWork, err := t.deleteFirstChunk(s)
		if err != nil {
			return err
		}
		work += chunkWork
		if s.isEmpty() {
			err = t.delete(droppedBucket, keyOf(s.queue, s.last))
		} else {
			err = t.put(droppedBucket, keyOf(s.queue, s.last), s.body())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keyWork is how many bytes take about as long to go through as a change to one key.
const keyWork = 1 << 10

// deleteFirstChunk returns how much work it was, in bytes.
func (t *txn) deleteFirstChunk(s *summary) (work int, err error) {
	c, err := t.chunkOf(s, s.after+1)
	if err != nil {
		return 0, err
	}
	work = keyWork + len(c.entries)
	err = eachEntry(c.entries, func(e *entry, _ []byte) error {
		if e.messageKey != 0 {
			work += keyWork
		}
		s.count(e, -1)
		return t.releaseMessage(e)
	})
	if err != nil {
		return 0, err
	}
	return work, t.removeChunk(s, c)
}
