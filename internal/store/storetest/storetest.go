// Package storetest has the contract test that every storage back end must pass, and
// a back end in memory for other tests.
package storetest

import (
	"testing"

	"example.com/mq/internal/store"
)

// An Opener opens the same storage each time that it is called.
type Opener func() (store.Backend, error)

// Run tests a back end against the contract of [store.Backend]. newStorage is called
// once for each case, and must give storage that is empty.
func Run(t *testing.T, newStorage func(*testing.T) Opener, restore Restorer) {
	for name, test := range map[string]func(*subject){
		"new storage is empty":                  startsEmpty,
		"it is open once at a time":             refusesASecondOpening,
		"every field of every kind is kept":     keepsEveryField,
		"records are replaced and deleted":      replacesAndDeletes,
		"numbers are not used again":            keepsTheLastNumber,
		"a batch can be committed twice":        commitsAgain,
		"an empty batch changes nothing":        ignoresAnEmptyBatch,
		"a queue is read in pages":              readsInPages,
		"a removed delivery stays removed":      keepsARemoval,
		"a drop leaves what is taken":           dropsWhatWaits,
		"a dropped queue takes more":            takesMoreAfterADrop,
		"a large message is shared":             sharesLargeMessages,
		"a backup is of one moment":             func(s *subject) { backsUpOneMoment(s, restore) },
		"a backup can be left unread":           endsAnUnreadBackup,
		"random changes to a few long queues":   func(s *subject) { followsRandomChanges(s, 1, 3) },
		"random changes to many shorter queues": func(s *subject) { followsRandomChanges(s, 2, 20) },
	} {
		t.Run(name, func(t *testing.T) {
			s := &subject{T: t, open: newStorage(t), queues: map[store.Number]bool{}}
			s.openAndCompare()
			t.Cleanup(s.close)
			test(s)
		})
	}
}

func refusesASecondOpening(s *subject) {
	second, err := s.open()
	if err == nil {
		_ = second.Close()
		s.Fatal("the storage was opened twice at once")
	}
	s.batch.Add(&store.Group{Filter: "the first opening still works"})
	s.commit()
	s.restart()
}

func startsEmpty(s *subject) {
	if s.backend.Location() == "" {
		s.Error("Location is empty, so errors would not name the storage")
	}
	s.restart()
	s.wantWaiting(1)
}

func keepsEveryField(s *subject) {
	message := &store.Message{
		Topic: "plant/ü", Payload: []byte{0, 0xFF, '\n'}, Properties: []byte{1, 1}, QoS: 2, Retain: true,
		Publisher: "meter", Arrived: 1 << 60, HasExpiry: true, Lifetime: 1<<32 - 1,
	}
	large := *message
	large.Payload = make([]byte, 100_000)
	session := s.batch.Add(&store.Session{ClientID: "worker", Expiry: 60, Left: 1 << 59, Will: message, WillDelay: 5, User: "not UTF-8: \xff"})
	group := s.batch.Add(&store.Group{Filter: "$share/g/plant/#"})
	s.batch.Add(&store.Retained{Message: message})
	s.batch.Add(&store.Subscription{
		Session: session, Filter: "$share/g/plant/#", Group: group, QoS: 1, NoLocal: true, RetainAsPublished: true, Identifier: []byte{11, 7},
	})
	s.batch.Add(&store.Unreleased{Session: session, PacketID: 9})
	for _, m := range []*store.Message{message, &large, {Arrived: -1}} {
		state := store.State{Identifiers: []byte{11, 7}, QoS: 2, Retain: true}
		s.batch.AddDelivery(group, m, state)
		state.Taken, state.Received, state.PacketID, state.Session = true, true, 65535, session
		s.batch.AddDelivery(group, m, state)
	}
	s.commit()
	s.restart()
}

func replacesAndDeletes(s *subject) {
	replaced := s.batch.Add(&store.Session{ClientID: "a", Expiry: 1, User: "ann"})
	deleted := s.batch.Add(&store.Session{ClientID: "b"})
	kept := s.batch.Add(&store.Session{ClientID: "c"})
	s.commit()
	s.batch.Replace(replaced, &store.Session{ClientID: "a"})
	s.batch.Delete(store.KindSession, deleted)
	s.commit()
	s.equal("sessions", s.restart().Sessions, map[store.Number]*store.Session{replaced: {ClientID: "a"}, kept: {ClientID: "c"}})
}

func keepsTheLastNumber(s *subject) {
	first := s.batch.Add(&store.Group{Filter: "$share/a/x"})
	s.commit()
	s.batch.Delete(store.KindGroup, first)
	s.commit()
	s.restart()
	if next := s.batch.Add(&store.Group{Filter: "$share/b/x"}); next <= first {
		s.Errorf("got number %d after %d had been used", next, first)
	}
}

// commitsAgain is what follows a commit that was stored and yet returned an error.
func commitsAgain(s *subject) {
	deleted := s.batch.Add(&store.Group{Filter: "old"})
	s.commit()
	s.batch.Delete(store.KindGroup, deleted)
	s.batch.Add(&store.Group{Filter: "new"})
	first := s.addWaiting(1, 4)
	stored := s.commit()
	s.batch.RemoveDelivery(1, first[0])
	s.batch.PutBack(stored)
	s.batch.SetState(1, first[1], taken)
	later := s.addWaiting(1, 1)
	s.commit()
	s.equal("taken", numbersOf(s.restart().Queues[1].Taken), first[1:2])
	s.wantWaiting(1, first[2], first[3], later[0])
}

func ignoresAnEmptyBatch(s *subject) {
	s.batch.Add(&store.Group{Filter: "kept"})
	s.commit()
	s.commit()
	s.restart()
}

func readsInPages(s *subject) {
	n := s.addWaiting(1, 6)
	s.addWaiting(2, 1)
	s.commit()
	s.batch.SetState(1, n[1], taken)
	s.batch.SetState(1, n[5], taken)
	s.commit()
	for _, c := range []struct {
		after store.Number
		limit store.Limit
		want  []store.Number
		more  bool
	}{
		{0, store.Limit{}, n[:1], true},
		{0, store.Limit{Bytes: 2 * smallSize}, []store.Number{n[0], n[2]}, true},
		{n[0], store.Limit{Bytes: smallSize + 1}, n[2:4], true},
		{n[0], store.Limit{Bytes: smallSize + 1, Overhead: 1}, n[2:3], true},
		{n[2], store.Limit{Bytes: 2 * smallSize}, n[3:5], false},
		{n[4], everything, nil, false},
	} {
		page, more := s.read(1, c.after, c.limit)
		s.equal("page", numbersOf(page), c.want)
		s.equal("more", more, c.more)
	}
	page, _ := s.read(1, 0, everything)
	clear(page[0].Message.Payload)
	s.equal("the payload after one that was overwritten", string(page[1].Message.Payload), smallPayload)
	s.equal("queue", s.restart().Queues[2], &store.Queue{Waiting: 1, Bytes: int64(smallSize)})
}

func keepsARemoval(s *subject) {
	n := s.addWaiting(1, 2)
	s.commit()
	s.batch.RemoveDelivery(1, n[0])
	s.batch.SetState(1, n[0], taken)
	s.batch.RemoveDelivery(1, n[1])
	s.commit()
	s.batch.SetState(1, n[1], taken)
	s.commit()
	s.equal("queues", len(s.restart().Queues), 0)
}

func dropsWhatWaits(s *subject) {
	n := s.addWaiting(1, 1000)
	other := s.addWaiting(2, 1)
	s.commit()
	s.batch.SetState(1, n[1], taken)
	s.batch.SetState(1, n[500], taken)
	s.addWaiting(1, 1)
	s.batch.DropQueue(1)
	s.commit()
	s.batch.RemoveDelivery(1, n[1])
	s.batch.SetState(1, n[2], taken)
	s.commit()
	queue := s.restart().Queues[1]
	s.equal("taken", numbersOf(queue.Taken), n[500:501])
	s.equal("waiting", queue.Waiting, 0)
	s.tidy()
	s.restart()
	s.wantWaiting(2, other...)
}

func takesMoreAfterADrop(s *subject) {
	s.addWaiting(1, 1000)
	s.commit()
	s.addWaiting(1, 2)
	s.batch.DropQueue(1)
	later := s.addWaiting(1, 3)
	uncertain := s.commit()
	s.wantWaiting(1, later...)

	later = append(later, s.addWaiting(1, 1)...)
	s.batch.PutBack(uncertain)
	uncertain = s.commit()
	s.wantWaiting(1, later...)

	s.batch.DropQueue(1)
	last := s.addWaiting(1, 1)
	s.batch.PutBack(uncertain)
	s.commit()
	s.restart()
	s.wantWaiting(1, last...)
	s.tidy()
	s.wantWaiting(1, last...)
}

func sharesLargeMessages(s *subject) {
	large := &store.Message{Payload: make([]byte, store.MinSharedSize)}
	small := &store.Message{Payload: make([]byte, store.MinSharedSize-1)}
	var last store.Number
	for queue := store.Number(1); queue <= 3; queue++ {
		s.batch.AddDelivery(queue, small, store.State{})
		last = s.batch.AddDelivery(queue, large, store.State{})
	}
	s.commit()
	s.restart()
	s.equal("bytes shared by three", s.backend.SharedBytes(), int64(2*store.MinSharedSize))
	s.batch.RemoveDelivery(3, last)
	s.commit()
	s.equal("bytes shared by two", s.backend.SharedBytes(), int64(store.MinSharedSize))
	s.batch.DropQueue(1)
	s.commit()
	s.tidy()
	s.equal("bytes shared by one", s.backend.SharedBytes(), int64(0))
	s.restart()
}
