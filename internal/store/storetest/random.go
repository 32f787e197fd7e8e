package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"example.com/mq/internal/store"
)

// A randomUser does at random what a journal may do. It keeps its own account of the
// deliveries, so that a fault in [store.Batch] cannot mislead the back end and the model alike.
type randomUser struct {
	*subject
	*rand.Rand
	all     []*account
	active  []*account // those whose owners have not ended
	records []store.Number
}

// An account is what one queue should hold once the batch is committed.
type account struct {
	queue          store.Number
	waiting, taken []store.Number
}

func followsRandomChanges(s *subject, seed uint64, queues int) {
	u := &randomUser{subject: s, Rand: rand.New(rand.NewPCG(seed, 0))}
	for range queues {
		u.active = append(u.active, u.newAccount())
	}
	for range 4 {
		for range 10 {
			u.change()
			u.commitOrFail()
			queue := u.active[u.IntN(queues)].queue
			u.read(queue, store.Number(u.Uint64N(uint64(u.batch.Last())+2)), store.Limit{Bytes: u.IntN(40_000), Overhead: u.IntN(200)})
		}
		u.commit()
		u.compareAccounts(u.restart())
	}
	u.tidy()
}

func (u *randomUser) newAccount() *account {
	a := &account{queue: u.batch.Add(&store.Group{Filter: "$share/g/t"})}
	u.all = append(u.all, a)
	return a
}

func (u *randomUser) commitOrFail() {
	var failed store.Batch
	switch u.IntN(8) {
	case 0:
		failed = u.batch.Take()
	case 1:
		failed = u.commit() // it is stored, although the back end is taken to have failed
	case 2:
		u.commit()
		u.tidy()
		return
	default:
		u.commit()
		return
	}
	u.change()
	u.batch.PutBack(failed)
}

func (u *randomUser) change() {
	for range 1 + u.IntN(6) {
		at := u.IntN(len(u.active))
		a := u.active[at]
		switch choice := u.IntN(40); {
		case choice < 8:
			for range u.IntN(200) {
				u.add(a, u.message())
			}
		case choice < 16:
			m := u.message()
			for _, each := range u.active {
				u.add(each, m)
			}
		case choice < 28:
			u.changeWaiting(a)
		case choice < 33:
			u.changeTaken(u.all[u.IntN(len(u.all))])
		case choice < 36:
			u.changeRecord()
		case choice < 39:
			u.batch.DropQueue(a.queue)
			a.waiting = nil
		default:
			u.batch.DropQueue(a.queue)
			a.waiting = nil
			u.active[at] = u.newAccount()
		}
	}
}

func (u *randomUser) message() *store.Message {
	size := u.IntN(300)
	if u.IntN(8) == 0 {
		size = u.IntN([]int{1000, 1000, 20_000}[u.IntN(3)])
	}
	payload := make([]byte, 1+size)
	payload[size] = byte(u.Uint32())
	return &store.Message{Topic: fmt.Sprint(u.Uint32()), Payload: payload, Arrived: u.Int64(), HasExpiry: u.IntN(4) == 0}
}

func (u *randomUser) state(isTaken bool) store.State {
	s := store.State{QoS: byte(1 + u.IntN(2)), Retain: u.IntN(2) == 0}
	if u.IntN(4) == 0 {
		s.Identifiers = []byte{11, byte(u.Uint32())}
	}
	if isTaken {
		s.Taken, s.Received, s.PacketID, s.Session = true, u.IntN(2) == 0, uint16(u.Uint32()), store.Number(u.IntN(3))
	}
	return s
}

func (u *randomUser) add(a *account, m *store.Message) {
	isTaken := u.IntN(10) == 0
	n := u.batch.AddDelivery(a.queue, m, u.state(isTaken))
	if isTaken {
		a.taken = append(a.taken, n)
	} else {
		a.waiting = append(a.waiting, n)
	}
}

// changeWaiting takes or removes a run of deliveries at the front, at the end or in between.
func (u *randomUser) changeWaiting(a *account) {
	count := min(len(a.waiting), u.IntN([]int{3, 200}[u.IntN(2)]))
	rest := len(a.waiting) - count
	from := []int{0, rest, u.IntN(rest + 1)}[u.IntN(3)]
	for _, n := range a.waiting[from : from+count] {
		if u.IntN(4) == 0 {
			u.batch.SetState(a.queue, n, u.state(true))
			a.taken = append(a.taken, n)
		} else {
			u.batch.RemoveDelivery(a.queue, n)
		}
	}
	a.waiting = slices.Delete(a.waiting, from, from+count)
}

func (u *randomUser) changeTaken(a *account) {
	var kept []store.Number
	for _, n := range a.taken {
		if u.IntN(3) == 0 {
			u.batch.SetState(a.queue, n, u.state(true))
			kept = append(kept, n)
		} else {
			u.batch.RemoveDelivery(a.queue, n)
		}
	}
	a.taken = kept
}

func (u *randomUser) changeRecord() {
	u.records = append(u.records, u.batch.Add(&store.Retained{Message: u.message()}))
	at := u.IntN(len(u.records))
	if u.IntN(2) == 0 {
		u.batch.Replace(u.records[at], &store.Retained{Message: u.message()})
		return
	}
	u.batch.Delete(store.KindRetained, u.records[at])
	u.records = slices.Delete(u.records, at, at+1)
}

func (u *randomUser) compareAccounts(contents *store.Contents) {
	u.equal("retained messages", len(contents.Retained), len(u.records))
	for _, a := range u.all {
		queue := contents.Queues[a.queue]
		if queue == nil {
			queue = &store.Queue{}
		}
		slices.Sort(a.taken)
		u.equal("taken", numbersOf(queue.Taken), a.taken)
		u.equal("waiting", queue.Waiting, len(a.waiting))
	}
	for _, a := range u.active {
		u.wantWaiting(a.queue, a.waiting...)
	}
}
