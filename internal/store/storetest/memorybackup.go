package storetest

import (
	"bytes"
	"encoding/gob"
	"io"
	"io/fs"
	"sync/atomic"
	"testing"

	"example.com/mq/internal/store"
)

// memoryCopy is what the backup of a [Memory] encodes.
type memoryCopy struct {
	Records *store.Contents
	Queues  map[store.Number][]store.Delivery
}

type memoryBackup struct {
	unread   bytes.Buffer
	hasEnded atomic.Bool
}

// Backup encodes everything at once.
func (m *Memory) Backup() (store.Backup, error) {
	contents, err := m.Load()
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.readFailure != nil {
		return nil, m.readFailure
	}
	all := memoryCopy{Records: contents, Queues: map[store.Number][]store.Delivery{}}
	for queue, deliveries := range m.queues {
		for _, d := range deliveries {
			all.Queues[queue] = append(all.Queues[queue], d.Delivery)
		}
	}
	m.backup.end()
	m.backup = &memoryBackup{}
	return m.backup, gob.NewEncoder(&m.backup.unread).Encode(all)
}

func (b *memoryBackup) Read(p []byte) (int, error) {
	if b.hasEnded.Load() {
		return 0, fs.ErrClosed
	}
	return b.unread.Read(p)
}

func (b *memoryBackup) Close() error {
	b.end()
	return nil
}

// end may be called on nil.
func (b *memoryBackup) end() {
	if b != nil {
		b.hasEnded.Store(true)
	}
}

// RestoreMemory is the [Restorer] of [Memory]. Its deliveries share no messages.
func RestoreMemory(t *testing.T, backup io.Reader) Opener {
	t.Helper()
	var all memoryCopy
	if err := gob.NewDecoder(backup).Decode(&all); err != nil {
		t.Fatal(err)
	}
	m := &Memory{last: all.Records.Last, records: map[store.Number]store.Record{}, queues: map[store.Number][]kept{}}
	addRecords(m, all.Records.Retained)
	addRecords(m, all.Records.Sessions)
	addRecords(m, all.Records.Groups)
	addRecords(m, all.Records.Subscriptions)
	addRecords(m, all.Records.Unreleased)
	for queue, deliveries := range all.Queues {
		for _, d := range deliveries {
			m.queues[queue] = append(m.queues[queue], kept{Delivery: d})
		}
	}
	return m.Open
}

func addRecords[R store.Record](m *Memory, records map[store.Number]R) {
	for n, record := range records {
		m.records[n] = record
	}
}
