package storetest

import (
	"errors"
	"sync"

	"example.com/mq/internal/store"
)

// Memory is the smallest back end that keeps the contract. It lasts as long as the
// value does, and can be made to fail. The zero Memory is empty.
type Memory struct {
	mu      sync.Mutex
	last    store.Number
	records map[store.Number]store.Record
	failure error
	isOpen  bool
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

// Load returns the records, sorted by kind.
func (m *Memory) Load() (*store.Contents, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return contentsOf(m.last, m.records), nil
}

// Commit applies the batch.
func (m *Memory) Commit(batch store.Batch) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.failure != nil {
		return m.failure
	}
	if m.records == nil {
		m.records = map[store.Number]store.Record{}
	}
	for n, change := range batch.Changes() {
		if change.Record == nil {
			delete(m.records, n)
		} else {
			m.records[n] = change.Record
		}
	}
	m.last = batch.Last()
	return nil
}

// Close keeps the records for the next Open.
func (m *Memory) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.isOpen = false
	return nil
}

// Location returns "memory".
func (m *Memory) Location() string { return "memory" }

func contentsOf(last store.Number, records map[store.Number]store.Record) *store.Contents {
	return &store.Contents{
		Last:          last,
		Messages:      ofType[*store.Message](records),
		Retained:      ofType[*store.Retained](records),
		Sessions:      ofType[*store.Session](records),
		Groups:        ofType[*store.Group](records),
		Subscriptions: ofType[*store.Subscription](records),
		Deliveries:    ofType[*store.Delivery](records),
		Unreleased:    ofType[*store.Unreleased](records),
	}
}

func ofType[R store.Record](records map[store.Number]store.Record) map[store.Number]R {
	found := map[store.Number]R{}
	for n, record := range records {
		if r, ok := record.(R); ok {
			found[n] = r
		}
	}
	return found
}
