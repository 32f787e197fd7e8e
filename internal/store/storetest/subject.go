package storetest

import (
	"bytes"
	"math"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"example.com/mq/internal/store"
)

// A subject is a back end under test, beside a model that is given the same batches.
type subject struct {
	*testing.T
	open    Opener
	backend store.Backend
	model   Memory
	batch   store.Batch
	queues  map[store.Number]bool // those that have been used
}

const (
	smallPayload = "a small job"
	smallSize    = len(smallPayload)
)

var (
	everything = store.Limit{Bytes: math.MaxInt}
	taken      = store.State{QoS: 1, Taken: true, PacketID: 1}
)

// addWaiting adds deliveries of smallSize, and returns their numbers.
func (s *subject) addWaiting(queue store.Number, count int) (numbers []store.Number) {
	for range count {
		n := s.batch.AddDelivery(queue, &store.Message{Payload: []byte(smallPayload)}, store.State{QoS: 1})
		numbers = append(numbers, n)
	}
	return numbers
}

// commit commits the changes so far, and returns them.
func (s *subject) commit() store.Batch {
	s.Helper()
	batch := s.batch.Take()
	s.must("Commit", s.backend.Commit(batch))
	s.must("the model's Commit", s.model.Commit(batch))
	for queue := range batch.Queues() {
		s.queues[queue] = true
	}
	return batch
}

// tidy lets the back end finish its work, after which it must share what the model does.
func (s *subject) tidy() {
	s.Helper()
	for more := true; more; {
		var err error
		more, err = s.backend.Tidy()
		s.must("Tidy", err)
	}
	s.equal("SharedBytes", s.backend.SharedBytes(), s.model.SharedBytes())
}

// read returns a page, which must be the same as the model's.
func (s *subject) read(queue, after store.Number, limit store.Limit) (page []store.Delivery, more bool) {
	s.Helper()
	page, more, err := s.backend.Read(queue, after, limit)
	s.must("Read", err)
	want, wantMore, err := s.model.Read(queue, after, limit)
	s.must("the model's Read", err)
	s.equal("Read", page, want)
	s.equal("Read's more", more, wantMore)
	return page, more
}

func (s *subject) wantWaiting(queue store.Number, want ...store.Number) {
	s.Helper()
	page, _ := s.read(queue, 0, everything)
	s.equal("the deliveries that wait", numbersOf(page), want)
}

func (s *subject) close() {
	s.Helper()
	if err := s.backend.Close(); err != nil {
		s.Errorf("Close: %v", err)
	}
}

// restart is the check of every case: what a new opening holds is what was committed.
func (s *subject) restart() *store.Contents {
	s.Helper()
	s.close()
	return s.openAndCompare()
}

func (s *subject) openAndCompare() *store.Contents {
	s.Helper()
	backend, err := s.open()
	s.must("open", err)
	s.backend = backend
	got, err := backend.Load()
	s.must("Load", err)
	want, err := s.model.Load()
	s.must("the model's Load", err)
	s.equal("Load", got, want)
	for queue := range s.queues {
		s.read(queue, 0, everything)
	}
	s.batch = store.NewBatch(got.Last)
	return got
}

func (s *subject) must(what string, err error) {
	s.Helper()
	if err != nil {
		s.Fatalf("%s: %v", what, err)
	}
}

// These compare payloads and equal deliveries at once, where cmp would take seconds to go through them.
var (
	wholeBytes      = cmp.FilterValues(func(x, y []byte) bool { return len(x)+len(y) > 0 }, cmp.Comparer(bytes.Equal))
	equalDeliveries = cmp.FilterValues(func(x, y []store.Delivery) bool { return reflect.DeepEqual(x, y) }, cmp.Ignore())
)

func (s *subject) equal(what string, got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), wholeBytes, equalDeliveries); diff != "" {
		s.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func numbersOf(deliveries []store.Delivery) []store.Number {
	var numbers []store.Number
	for _, d := range deliveries {
		numbers = append(numbers, d.Number)
	}
	return numbers
}
