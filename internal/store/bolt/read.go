package bolt

import (
	"bytes"
	"errors"

	"example.com/mq/internal/store"
)

func (q queues) read(queue, after store.Number, limit store.Limit) (page []store.Delivery, more bool, err error) {
	s, err := q.summaryOf(queue)
	if err != nil {
		return nil, false, err
	}
	var messages messageDecoder
	size := 0
	err = q.eachWaiting(s, after, func(e *entry, _ []byte) error {
		if e.number <= after {
			return nil
		}
		if len(page) > 0 && size >= limit.Bytes {
			return errPageIsFull
		}
		d, err := q.deliveryOf(e, &messages)
		if err != nil {
			return err
		}
		if page == nil {
			page = make([]store.Delivery, 0, s.likelyCount(limit))
		}
		page = append(page, d)
		size += d.Size() + limit.Overhead
		return nil
	})
	if errors.Is(err, errPageIsFull) {
		return page, true, nil
	}
	return page, false, err
}

// likelyCount returns how many of a queue's deliveries of average size reach a limit.
func (s *summary) likelyCount(limit store.Limit) int {
	average := int(s.bytes / int64(max(s.waiting, 1)))
	return min(s.waiting, max(limit.Bytes, 0)/max(average+limit.Overhead, 1)) + 1
}

var errPageIsFull = errors.New("the page is full")

// eachWaiting visits a queue's entries in order, leaving out only the chunks that end by after.
func (q queues) eachWaiting(s *summary, after store.Number, visit func(*entry, []byte) error) error {
	for at := max(after, s.after); at < s.last; {
		c, err := q.chunkOf(s, at+1)
		if err != nil {
			return err
		}
		if at > after && c.after != at {
			return damaged("a part of queue %d is out of place", s.queue)
		}
		if err := eachEntry(c.entries, visit); err != nil {
			return err
		}
		at = c.last
	}
	return eachEntry(q.recent.entriesOf(s.queue), visit)
}

func (q queues) load(c *store.Contents) error {
	c.Last = q.header.Last
	c.Queues = map[store.Number]*store.Queue{}
	return errors.Join(
		loadRecords(q.txn, &c.Retained),
		loadRecords(q.txn, &c.Sessions),
		loadRecords(q.txn, &c.Groups),
		loadRecords(q.txn, &c.Subscriptions),
		loadRecords(q.txn, &c.Unreleased),
		q.loadWaiting(c),
		q.loadTaken(c))
}

// loadRecords reads the bucket of one kind of record. P is a pointer to R.
func loadRecords[R any, P interface {
	*R
	store.Record
}](t *txn, records *map[store.Number]P) error {
	*records = map[store.Number]P{}
	return t.each(bucketOf(P(nil).Kind()), func(key, body []byte) error {
		record := P(new(R))
		(*records)[numberOf(key)] = record
		return decodeRecord(body, record)
	})
}

func queueIn(c *store.Contents, queue store.Number) *store.Queue {
	if c.Queues[queue] == nil {
		c.Queues[queue] = &store.Queue{}
	}
	return c.Queues[queue]
}

func (q queues) loadWaiting(c *store.Contents) error {
	add := func(s *summary) {
		loaded := queueIn(c, s.queue)
		loaded.Waiting += s.waiting
		loaded.Bytes += s.bytes
		loaded.Expiring += s.expiring
	}
	for queue, rq := range q.recent.queues {
		s := &summary{queue: queue}
		err := eachEntry(rq.entries, func(e *entry, _ []byte) error {
			s.count(e, 1)
			return nil
		})
		if err != nil {
			return err
		}
		add(s)
	}
	return q.each(queuesBucket, func(key, body []byte) error {
		s, err := decodeSummary(key, body)
		add(s)
		return err
	})
}

// loadTaken reads a message that is stored apart only once, however many deliveries have it.
func (q queues) loadTaken(c *store.Contents) error {
	var messages messageDecoder
	apart := map[store.Number]*store.Message{}
	load := func(queue store.Number, e *entry, _ []byte) (err error) {
		d := store.Delivery{Number: e.number, Message: apart[e.messageKey], State: e.State}
		d.Identifiers = bytes.Clone(d.Identifiers)
		if d.Message == nil {
			d, err = q.deliveryOf(e, &messages)
		}
		if e.messageKey != 0 {
			apart[e.messageKey] = d.Message
		}
		loaded := queueIn(c, queue)
		loaded.Taken = append(loaded.Taken, d)
		return err
	}
	return q.each(takenBucket, func(_, block []byte) error { return eachTaken(block, load) })
}
