package bolt

import (
	"slices"

	"example.com/mq/internal/store"
)

// A commit that adds a little to many queues would write a page or more for each. Its entries go
// to the end of the recent bucket instead, and are packed into their queues' chunks later, many at once.
const (
	// manyQueues is how many queues a commit must change for that.
	manyQueues = 16
	// recentSize is the size from which Tidy packs. From twice that, commits pack for themselves.
	recentSize = 4 << 20
)

// recent is a copy in memory of the recent bucket. A record there is a list of queues, each with
// entries that follow its chunks, or with none to say that those so far have been packed.
type recent struct {
	queues map[store.Number]*recentQueue
	first  store.Number // the key of the oldest record; the others follow without a gap
	sizes  []int        // of each record
	size   int          // of them all

	unwritten []byte // the next record
	hasPacked bool   // in this transaction
}

type recentQueue struct {
	since   store.Number // the key of the record with the first of the entries
	entries []byte
}

func readRecent(t *txn) (*recent, error) {
	r := &recent{queues: map[store.Number]*recentQueue{}}
	err := t.each(recentBucket, func(key, body []byte) error {
		if len(r.sizes) == 0 {
			r.first = numberOf(key)
		}
		d := decoder{rest: body}
		for len(d.rest) > 0 {
			r.apply(d.number(), d.bytes())
		}
		r.countRecord(body)
		return d.err
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (r *recent) nextKey() store.Number { return r.first + store.Number(len(r.sizes)) }

func (r *recent) countRecord(body []byte) {
	r.sizes = append(r.sizes, len(body))
	r.size += len(body)
}

func (r *recent) apply(queue store.Number, entries []byte) {
	q := r.queues[queue]
	switch {
	case len(entries) == 0:
		delete(r.queues, queue)
	case q == nil:
		r.queues[queue] = &recentQueue{r.nextKey(), slices.Clone(entries)}
	default:
		q.entries = append(q.entries, entries...)
	}
}

func (r *recent) entriesOf(queue store.Number) []byte {
	if q := r.queues[queue]; q != nil {
		return q.entries
	}
	return nil
}

// record adds entries to a queue, or with none, says that it has been packed.
func (r *recent) record(t *txn, queue store.Number, entries []byte) error {
	const framing = 16
	if len(r.unwritten)+len(entries)+framing > chunkSize {
		if err := r.write(t); err != nil {
			return err
		}
	}
	r.unwritten = appendBytes(appendNumber(r.unwritten, queue), entries)
	r.apply(queue, entries)
	return nil
}

func (r *recent) write(t *txn) error {
	if len(r.unwritten) == 0 {
		return nil
	}
	key, body := keyOf(r.nextKey()), copyOfBody(r.unwritten)
	r.countRecord(body)
	r.unwritten = r.unwritten[:0]
	return t.insert(recentBucket, key, body)
}

// finish ends a transaction, and deletes the records before the first that is still needed.
func (r *recent) finish(t *txn) error {
	if err := r.write(t); err != nil || !r.hasPacked {
		return err
	}
	r.hasPacked = false
	needed := r.nextKey()
	for _, q := range r.queues {
		needed = min(needed, q.since)
	}
	for ; r.first < needed; r.first++ {
		if err := t.delete(recentBucket, keyOf(r.first)); err != nil {
			return err
		}
		r.size -= r.sizes[0]
		r.sizes = r.sizes[1:]
	}
	return nil
}

// pack moves a queue's recent entries to its chunks, and adds some more after them.
func (q queues) pack(queue store.Number, more []byte) error {
	entries := q.recent.entriesOf(queue)
	if entries == nil {
		return q.appendToQueue(queue, more)
	}
	if err := q.appendToQueue(queue, append(entries, more...)); err != nil {
		return err
	}
	q.recent.hasPacked = true
	return q.recent.record(q.txn, queue, nil)
}

// packOldest packs some of the queues that keep the oldest records from being deleted.
func (q queues) packOldest() error {
	const records, queuesPerStep = 4, 64
	var oldest []store.Number
	for queue, rq := range q.recent.queues {
		if rq.since < q.recent.first+records {
			oldest = append(oldest, queue)
		}
	}
	slices.Sort(oldest)
	q.isAdding = true
	for _, queue := range oldest[:min(len(oldest), queuesPerStep)] {
		if err := q.pack(queue, nil); err != nil {
			return err
		}
	}
	return nil
}
