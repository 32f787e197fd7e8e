// Package storetest has the contract test that every storage back end must pass, and
// a back end in memory for other tests.
package storetest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"example.com/mq/internal/store"
)

// An Opener opens the same storage each time that it is called.
type Opener func() (store.Backend, error)

// Run tests a back end against the contract of [store.Backend]. newStorage is called
// once for each case, and must give storage that is empty.
func Run(t *testing.T, newStorage func(*testing.T) Opener) {
	for name, test := range map[string]func(*subject){
		"new storage is empty":               startsEmpty,
		"it is open once at a time":          refusesASecondOpening,
		"every field of every kind is kept":  keepsEveryField,
		"records are replaced and deleted":   replacesAndDeletes,
		"numbers are not used again":         keepsTheLastNumber,
		"a batch can be committed twice":     commitsAgain,
		"an empty batch changes nothing":     ignoresAnEmptyBatch,
		"random changes give the same state": followsRandomChanges,
	} {
		t.Run(name, func(t *testing.T) {
			s := &subject{T: t, open: newStorage(t), want: map[store.Number]store.Record{}}
			s.openAndCompare()
			t.Cleanup(s.close)
			test(s)
		})
	}
}

// A subject is a back end under test, with the records that it should hold.
type subject struct {
	*testing.T
	open    Opener
	backend store.Backend
	batch   store.Batch
	want    map[store.Number]store.Record
	last    store.Number
}

func (s *subject) add(r store.Record) store.Number {
	n := s.batch.Add(r)
	s.want[n] = r
	return n
}

func (s *subject) replace(n store.Number, r store.Record) {
	s.batch.Replace(n, r)
	s.want[n] = r
}

func (s *subject) delete(kind store.Kind, n store.Number) {
	s.batch.Delete(kind, n)
	delete(s.want, n)
}

// commit commits the changes so far, and returns them.
func (s *subject) commit() store.Batch {
	s.Helper()
	batch := s.batch.Take()
	if err := s.backend.Commit(batch); err != nil {
		s.Fatalf("Commit: %v", err)
	}
	s.last = batch.Last()
	return batch
}

func (s *subject) close() {
	s.Helper()
	if err := s.backend.Close(); err != nil {
		s.Errorf("Close: %v", err)
	}
}

// restart is the check of every case: what a new opening loads is what was committed.
func (s *subject) restart() {
	s.Helper()
	s.close()
	s.openAndCompare()
}

// wholeBytes compares payloads at once, where cmp would take seconds to go byte by byte.
var wholeBytes = cmp.FilterValues(func(x, y []byte) bool { return len(x)+len(y) > 0 }, cmp.Comparer(bytes.Equal))

func (s *subject) openAndCompare() {
	s.Helper()
	backend, err := s.open()
	if err != nil {
		s.Fatalf("open: %v", err)
	}
	s.backend = backend
	got, err := backend.Load()
	if err != nil {
		s.Fatalf("Load: %v", err)
	}
	if diff := cmp.Diff(contentsOf(s.last, s.want), got, cmpopts.EquateEmpty(), wholeBytes); diff != "" {
		s.Fatalf("Load (-want +got):\n%s", diff)
	}
	s.batch = store.NewBatch(got.Last)
}

func refusesASecondOpening(s *subject) {
	second, err := s.open()
	if err == nil {
		_ = second.Close()
		s.Fatal("the storage was opened twice at once")
	}
	s.add(&store.Message{Topic: "the first opening still works"})
	s.commit()
	s.restart()
}

func startsEmpty(s *subject) {
	if s.backend.Location() == "" {
		s.Error("Location is empty, so errors would not name the storage")
	}
	s.restart()
}

func keepsEveryField(s *subject) {
	message := &store.Message{
		Topic: "plant/ü", Payload: []byte{0, 0xFF, '\n'}, Properties: []byte{1, 1}, QoS: 2, Retain: true,
		Publisher: "meter", Arrived: 1 << 60, HasExpiry: true, Lifetime: 1<<32 - 1,
	}
	m := s.add(message)
	session := s.add(&store.Session{ClientID: "worker", Expiry: 60, Left: 1 << 59, Will: message, WillDelay: 5, User: "not UTF-8: \xff"})
	group := s.add(&store.Group{Filter: "$share/g/plant/#"})
	s.add(&store.Retained{Message: m})
	s.add(&store.Subscription{
		Session: session, Filter: "$share/g/plant/#", Group: group, QoS: 1, NoLocal: true, RetainAsPublished: true, Identifier: []byte{11, 7},
	})
	s.add(&store.Delivery{
		Message: m, Session: session, Group: group, QoS: 2, Retain: true, Identifiers: []byte{11, 7}, PacketID: 65535, Received: true,
	})
	s.add(&store.Unreleased{Session: session, PacketID: 9})
	s.commit()
	s.restart()
}

func replacesAndDeletes(s *subject) {
	replaced := s.add(&store.Session{ClientID: "a", Expiry: 1, User: "ann"})
	deleted := s.add(&store.Session{ClientID: "b"})
	s.add(&store.Session{ClientID: "c"})
	s.commit()
	s.replace(replaced, &store.Session{ClientID: "a"})
	s.delete(store.KindSession, deleted)
	s.commit()
	s.restart()
}

func keepsTheLastNumber(s *subject) {
	first := s.add(&store.Group{Filter: "$share/a/x"})
	s.commit()
	s.delete(store.KindGroup, first)
	s.commit()
	s.restart()
	if next := s.add(&store.Group{Filter: "$share/b/x"}); next <= first {
		s.Errorf("got number %d after %d had been used", next, first)
	}
}

// commitsAgain is what follows a commit that was stored and yet returned an error.
func commitsAgain(s *subject) {
	deleted := s.add(&store.Message{Topic: "old"})
	s.commit()
	s.delete(store.KindMessage, deleted)
	s.add(&store.Message{Topic: "new"})
	stored := s.commit()
	s.batch.PutBack(stored)
	s.commit()
	s.restart()
}

func ignoresAnEmptyBatch(s *subject) {
	s.add(&store.Message{Topic: "kept"})
	s.commit()
	s.commit()
	s.restart()
}

func followsRandomChanges(s *subject) {
	random := rand.New(rand.NewPCG(1, 2))
	newMessage := func() *store.Message {
		return &store.Message{Topic: fmt.Sprint(random.Uint64()), Payload: make([]byte, 1+random.IntN(6000))}
	}
	for range 5 {
		for range 4 {
			for range 50 {
				n := store.Number(random.Uint64N(uint64(s.batch.Last()) + 1))
				switch {
				case s.want[n] == nil:
					s.add(newMessage())
				case random.IntN(2) == 0:
					s.replace(n, newMessage())
				default:
					s.delete(store.KindMessage, n)
				}
			}
			s.commit()
		}
		s.restart()
	}
}
