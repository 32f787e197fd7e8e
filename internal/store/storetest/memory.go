package storetest

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"sync"

	"example.com/mq/internal/store"
)

// Memory is the smallest back end that keeps the contract. It lasts as long as the
// value does, and can be made to fail. The zero Memory is empty.
type Memory struct {
	mu          sync.Mutex
	last        store.Number
	records     map[store.Number]store.Record
	queues      map[store.Number][]kept
	failure     error
	readFailure error
	isOpen      bool
	backup      *memoryBackup
}

// kept is a delivery in a queue.
type kept struct {
	store.Delivery
	batch store.Number // the Last of the batch that added it
}

// Open is an [Opener].
func (m *Memory) Open() (store.Backend, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.isOpen {
		return nil, errors.New("the storage in memory is open already")
	}
	m.isOpen = true
	return m, nil
}

// FailWith makes every commit return err and store nothing, until it is called with nil.
func (m *Memory) FailWith(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failure = err
}

// FailReadsWith makes every Read return err, until it is called with nil.
func (m *Memory) FailReadsWith(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.readFailure = err
}

// Load returns the records, sorted by kind, and what is in each queue.
func (m *Memory) Load() (*store.Contents, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	contents := &store.Contents{
		Last:          m.last,
		Retained:      ofType[*store.Retained](m.records),
		Sessions:      ofType[*store.Session](m.records),
		Groups:        ofType[*store.Group](m.records),
		Subscriptions: ofType[*store.Subscription](m.records),
		Unreleased:    ofType[*store.Unreleased](m.records),
		Queues:        map[store.Number]*store.Queue{},
	}
	for queue, deliveries := range m.queues {
		contents.Queues[queue] = summarize(deliveries)
	}
	return contents, nil
}

func summarize(deliveries []kept) *store.Queue {
	q := &store.Queue{}
	for _, d := range deliveries {
		if d.Taken {
			q.Taken = append(q.Taken, d.clone())
			continue
		}
		q.Waiting++
		q.Bytes += int64(d.Size())
		if d.Message.HasExpiry {
			q.Expiring++
		}
	}
	return q
}

func (k kept) clone() store.Delivery {
	message := *k.Message
	message.Payload, message.Properties = bytes.Clone(message.Payload), bytes.Clone(message.Properties)
	k.Message, k.Identifiers = &message, bytes.Clone(k.Identifiers)
	return k.Delivery
}

func search(deliveries []kept, n store.Number) (at int, found bool) {
	return slices.BinarySearchFunc(deliveries, n, func(d kept, n store.Number) int { return cmp.Compare(d.Number, n) })
}

// Read returns copies of the deliveries that wait.
func (m *Memory) Read(queue, after store.Number, limit store.Limit) (page []store.Delivery, more bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.readFailure != nil {
		return nil, false, m.readFailure
	}
	first, _ := search(m.queues[queue], after+1)
	size := 0
	for _, d := range m.queues[queue][first:] {
		if d.Taken {
			continue
		}
		if len(page) > 0 && size >= limit.Bytes {
			return page, true, nil
		}
		page = append(page, d.clone())
		size += d.Size() + limit.Overhead
	}
	return page, false, nil
}

// Commit applies the batch.
func (m *Memory) Commit(batch store.Batch) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.failure != nil || batch.IsEmpty() {
		return m.failure
	}
	if m.records == nil {
		m.records, m.queues = map[store.Number]store.Record{}, map[store.Number][]kept{}
	}
	for n, change := range batch.Changes() {
		if change.Record == nil {
			delete(m.records, n)
		} else {
			m.records[n] = change.Record
		}
	}
	for queue, changes := range batch.Queues() {
		m.changeQueue(queue, changes, batch.Last())
	}
	m.last = batch.Last()
	return nil
}

func (m *Memory) changeQueue(queue store.Number, changes *store.QueueChanges, batch store.Number) {
	deliveries := m.queues[queue]
	for n, change := range changes.Changed() {
		at, found := search(deliveries, n)
		if !found {
			continue
		}
		deliveries[at].State = change.State
		if change.Removed {
			deliveries[at].Message = nil
		}
	}
	deliveries = slices.DeleteFunc(deliveries, func(d kept) bool { return d.Message == nil || changes.Drops(m.last) && !d.Taken })
	for d := range changes.AddedAfter(m.last) {
		deliveries = append(deliveries, kept{*d, batch})
	}
	m.queues[queue] = deliveries
	if len(m.queues[queue]) == 0 {
		delete(m.queues, queue)
	}
}

// Tidy has nothing to do.
func (m *Memory) Tidy() (more bool, err error) { return false, nil }

// SharedBytes counts every use of a large message after the first in its batch.
func (m *Memory) SharedBytes() (shared int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	type use struct {
		message *store.Message
		batch   store.Number
	}
	seen := map[use]bool{}
	for _, deliveries := range m.queues {
		for _, d := range deliveries {
			if d.Message.Size() < store.MinSharedSize {
				continue
			}
			if seen[use{d.Message, d.batch}] {
				shared += int64(d.Message.Size())
			}
			seen[use{d.Message, d.batch}] = true
		}
	}
	return shared
}

// Close keeps the records for the next Open.
func (m *Memory) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.isOpen = false
	m.backup.end()
	return nil
}

// Location returns "memory".
func (m *Memory) Location() string { return "memory" }

func ofType[R store.Record](records map[store.Number]store.Record) map[store.Number]R {
	found := map[store.Number]R{}
	for n, record := range records {
		if r, ok := record.(R); ok {
			found[n] = r
		}
	}
	return found
}
