package bolt_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"example.com/mq/internal/store"
	"example.com/mq/internal/store/bolt"
	"example.com/mq/internal/store/storetest"
)

// Every opening leaves leaves unchecked, which takes more code than to check them all at once.
func TestContract(t *testing.T) {
	bolt.TreatEveryFileAsLarge(t)
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		dir := t.TempDir()
		return func() (store.Backend, error) { return bolt.Open(dir) }
	}, restore)
}

// A rig is an open store, with the batch for its next commit.
type rig struct {
	testing.TB
	*bolt.Store
	dir      string
	batch    store.Batch
	contents *store.Contents
}

func open(t testing.TB, dir string) *rig {
	t.Helper()
	s, err := bolt.Open(dir)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	contents, err := store.Load(s)
	must(t, err)
	return &rig{t, s, dir, store.NewBatch(contents.Last), contents}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) restart() {
	r.Helper()
	must(r, r.Close())
	*r = *open(r.TB, r.dir)
}

func pathIn(dir string) string { return filepath.Join(dir, "mq.db") }

func readStore(t testing.TB, dir string) []byte {
	t.Helper()
	content, err := os.ReadFile(pathIn(dir))
	must(t, err)
	return content
}

func dirWith(t testing.TB, content []byte) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(pathIn(dir), content, 0o600))
	return dir
}

func wantOnlyTheStore(t testing.TB, dir string) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
		t.Fatalf("the directory has %v, with error %v; want only mq.db", entries, err)
	}
}

func (r *rig) info() os.FileInfo {
	r.Helper()
	info, err := os.Stat(pathIn(r.dir))
	must(r, err)
	return info
}

// payloadOf returns a payload that tells a delivery from all others.
func payloadOf(n store.Number, size int) []byte {
	return fmt.Appendf(make([]byte, 0, size), "%d.", n)[:size]
}

func job(n store.Number, size int) *store.Message {
	return &store.Message{Topic: "jobs", Payload: payloadOf(n, size), QoS: 1, Publisher: "mq-1a2b3c4d", Arrived: 1 << 60}
}

func (r *rig) add(queue store.Number, count, size int) {
	for range count {
		r.batch.AddDelivery(queue, job(r.batch.Last()+1, size), store.State{QoS: 1})
	}
}

func (r *rig) commit() {
	r.Helper()
	must(r, r.Commit(r.batch.Take()))
}

// fill adds deliveries in commits of 1,000.
func (r *rig) fill(queue store.Number, count, size int) {
	r.Helper()
	for ; count > 0; count -= 1000 {
		r.add(queue, min(count, 1000), size)
		r.commit()
	}
}

func (r *rig) step() (more bool) {
	r.Helper()
	more, err := r.Tidy()
	must(r, err)
	return more
}

func (r *rig) tidy() {
	r.Helper()
	for more := true; more; {
		more = r.step()
	}
}

var mebibyte = store.Limit{Bytes: 1 << 20}

// read returns a page, whose payloads must be those of payloadOf.
func (r *rig) read(queue, after store.Number, limit store.Limit) []store.Delivery {
	r.Helper()
	page, _, err := r.Read(queue, after, limit)
	must(r, err)
	for _, d := range page {
		if d.Number <= after || !bytes.Equal(d.Message.Payload, payloadOf(d.Number, len(d.Message.Payload))) {
			r.Fatalf("after %d came %d, with payload %.20q", after, d.Number, d.Message.Payload)
		}
		after = d.Number
	}
	return page
}

func (r *rig) wantWaiting(queue store.Number, want int) {
	r.Helper()
	got := 0
	for page := r.read(queue, 0, mebibyte); len(page) > 0; page = r.read(queue, page[len(page)-1].Number, mebibyte) {
		got += len(page)
	}
	if got != want {
		r.Fatalf("%d deliveries wait in queue %d, want %d", got, queue, want)
	}
}

// removePage puts the removal of the first page of a queue in the batch, and returns its length.
func (r *rig) removePage(queue store.Number, limit store.Limit) int {
	r.Helper()
	page := r.read(queue, 0, limit)
	for _, d := range page {
		r.batch.RemoveDelivery(queue, d.Number)
	}
	return len(page)
}

func TestEntriesForManyQueuesArePacked(t *testing.T) {
	const queues, rounds = 200, 60
	r := open(t, t.TempDir())
	packings := 0
	for round := range rounds {
		for queue := range store.Number(queues) {
			r.add(1+queue, 1, 450)
		}
		r.commit()
		if r.step() {
			packings++
		}
		if round == rounds-10 {
			r.restart()
		}
	}
	if packings == 0 {
		t.Error("Tidy never had anything to pack")
	}
	r.restart()
	for queue := range store.Number(queues) {
		r.wantWaiting(1+queue, rounds)
	}
}

func TestStoreBehindASymbolicLinkStaysThere(t *testing.T) {
	r := open(t, t.TempDir())
	r.fill(1, 8000, 1000)
	must(t, r.Close())
	dir := t.TempDir()
	if err := os.Symlink(pathIn(r.dir), pathIn(dir)); err != nil {
		t.Skip(err)
	}
	must(t, os.Chmod(pathIn(r.dir), 0o640))
	before := r.info()
	linked := open(t, dir)
	linked.batch.DropQueue(1)
	linked.commit()
	linked.tidy()
	if after := r.info(); after.Size() >= before.Size() || after.Mode() != before.Mode() || !os.SameFile(after, linked.info()) {
		t.Errorf("the file went from %d bytes and %v to %d and %v, or the link was replaced", before.Size(), before.Mode(), after.Size(), after.Mode())
	}
}
