package routing

import (
	"container/heap"
	"slices"

	"example.com/mq/internal/broker/budget"
	"example.com/mq/internal/broker/flight"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
)

// When all queues together are full, room comes from the offline session that has the most, oldest
// message first. So abandoned sessions pay for the room that they take, and nobody else does.

// offlineQueues is a heap of the offline sessions that have messages, with the largest on top.
type offlineQueues struct {
	pool       *budget.Pool // the disk if there is one, since all such sessions are then stored
	sessions   []*Session
	reclaiming bool
}

// update follows each change to the backlog of an offline session, and its going on or offline.
func (o *offlineQueues) update(s *Session) {
	belongs := s.client == nil && !s.ended && (s.queue.len() > 0 || s.reclaimableFlights > 0)
	s.reclaimable = s.offlineSize()
	switch at := int(s.offlineAt) - 1; {
	case belongs && at < 0:
		heap.Push(o, s)
	case belongs:
		heap.Fix(o, at)
	case at >= 0:
		heap.Remove(o, at)
	default:
		return
	}
	o.pool.CanReclaim = o.Len() > 0 && o.sessions[0].reclaimable > o.pool.SmallQueue(o.Len())
}

func (o *offlineQueues) mustReclaim() bool { return o.pool.IsFull() && o.pool.CanReclaim }

// reclaim begins to make room, if that is needed and not under way.
func (sv *services) reclaim() {
	o := &sv.offline
	switch {
	case !o.mustReclaim() || o.reclaiming:
	case sv.journal != nil: // Session.afterPage goes on from here
		o.sessions[0].queue.requestPageToDiscard(o.pool.Used() - o.pool.Limit())
	default:
		o.reclaiming = true
		sv.clock.InSteps(sv.reclaimMemory)
	}
}

func (sv *services) reclaimMemory() (done bool) {
	o := &sv.offline
	disposed := sv.disposeSome() // that room is as good as free
	for left := maxDiscards; disposed && left > 0 && o.mustReclaim(); left-- {
		s := o.sessions[0]
		if s.reclaimableFlights > 0 {
			left -= s.reclaimFlights()
		} else {
			s.queue.discard(s.backlog.Pop(), report.QueueFull)
		}
		o.update(s)
	}
	o.reclaiming = o.mustReclaim()
	return !o.reclaiming
}

// isReclaimable reports whether an offline session's flight has a message that can be given up.
// A group's stays, since a group never pays.
func isReclaimable(f *flight.Flight[Group]) bool { return f.Group == nil && f.Topic != "" }

// offerFlights counts what a session that has gone offline was sent, and has not acknowledged,
// as room that it can give. On disk that is little beside a backlog, so it stays.
func (s *Session) offerFlights() {
	if s.journal != nil || s.expiry == 0 || s.flights.Len() == 0 {
		return
	}
	for _, f := range s.flights.InOrder() {
		if isReclaimable(f) {
			s.reclaimableFlights += int64(f.Cost())
		}
	}
	s.offline.update(s)
}

// reclaimFlights gives up the oldest eighth of them, since to find the oldest takes a look at all.
// It returns how many it has looked at.
func (s *Session) reclaimFlights() int {
	all := slices.DeleteFunc(s.flights.InOrder(), func(f *flight.Flight[Group]) bool { return !isReclaimable(f) })
	small := s.offline.pool.SmallQueue(s.offline.Len())
	for _, f := range all[:1+len(all)/8] {
		if s.offlineSize() <= small {
			break
		}
		s.reclaimableFlights -= int64(f.Cost())
		if !f.Received {
			s.queue.countDrop(report.QueueFull)
		}
		if f.QoS == 1 {
			s.complete(f)
			continue
		}
		// The client may hold the identifier, so the PUBREL is still owed.
		s.free(f.Delivery)
		s.flights.Replace(f, s.keep(message.Delivery{Message: &message.Message{}, Flags: f.Flags}))
		f.Received = true
	}
	return len(all)
}

// reclaimDisk drops from a page that has come for an offline session. It goes on though another
// may have become the largest, or else equal queues would take a page for each message.
func (s *Session) reclaimDisk() {
	o := &s.offline
	o.update(s)
	if o.Len() == 0 || o.sessions[0].reclaimable-s.reclaimable > maxPageBytes {
		return
	}
	for s.backlog.Len() > 0 && o.pool.IsFull() && s.offlineSize() > o.pool.SmallQueue(o.Len()) {
		s.queue.discard(s.backlog.Pop(), report.QueueFull)
	}
	o.update(s)
}

// offlineSize returns the bytes of its queue that count in offlineQueues.pool.
func (s *Session) offlineSize() int64 {
	bytes, _ := s.queue.FillAt(1)
	return bytes + s.reclaimableFlights
}

func (o *offlineQueues) Len() int { return len(o.sessions) }

func (o *offlineQueues) Less(i, j int) bool {
	return o.sessions[i].reclaimable > o.sessions[j].reclaimable
}

func (o *offlineQueues) Swap(i, j int) {
	all := o.sessions
	all[i], all[j] = all[j], all[i]
	all[i].offlineAt, all[j].offlineAt = int32(i+1), int32(j+1)
}

func (o *offlineQueues) Push(x any) {
	s := x.(*Session)
	o.sessions = append(o.sessions, s)
	s.offlineAt = int32(len(o.sessions))
}

func (o *offlineQueues) Pop() any {
	last := len(o.sessions) - 1
	s := o.sessions[last]
	o.sessions[last] = nil
	o.sessions = o.sessions[:last]
	s.offlineAt = 0
	return s
}
