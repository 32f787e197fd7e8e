package routing

import (
	"log/slog"

	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/retained"
	"example.com/mq/pkg/match"
)

// This file gives a plain subscription its retained messages, oldest first. The topics under
// $SYS behave as if retained, and come before those.
//
// A few are queued as the subscription is made. Many are queued in steps before it is made, and
// it is made under the same hold of the lock as the last step. Either way no message of the
// subscription gets ahead of them, and no retained publish falls between the two.

// minRetainedEntries is how many deliveries may wait, at the least, in a queue that is to take
// retained messages as well.
const minRetainedEntries = 32 << 20 / message.DeliveryOverhead

// FewRetained returns the retained messages for a filter, unless it would take long to find
// them. They are for [Router.QueueFewRetained], under the same hold of the lock.
func (r *Router) FewRetained(f match.Filter) (found retained.Matches, areFew bool) {
	switch {
	case r.like.NoRetainedForWildcards && f.HasWildcard():
		return nil, true
	case r.reachesSys(f) && r.countSysTopics(f) > sysStep:
		return nil, false
	}
	return r.retained.MatchFew(f)
}

// QueueFewRetained queues what FewRetained has found, or nothing if there is no room.
func (r *Router) QueueFewRetained(sub *Subscription, found retained.Matches) (hadRoom bool) {
	if r.like.NoRetainedForWildcards && sub.filter.HasWildcard() {
		return true
	}
	messages := found.OldestFirst(sub.wantsRetained)
	if r.reachesSys(sub.filter) {
		messages = append(r.fewSysMessages(sub), messages...)
	}
	if !sub.session.hasRoomForRetained(len(messages)) {
		return false
	}
	for _, m := range messages {
		sub.queueRetained(m)
	}
	return true
}

// wantsRetained counts a message that the session may not read.
func (sub *Subscription) wantsRetained(m *message.Message) bool {
	s := sub.session
	if m.Expired(s.clock.Now()) || sub.excludes(m) {
		return false
	}
	if !sub.mayReceive(m) {
		s.report.CountDenied(1)
		return false
	}
	return true
}

// hasRoomForRetained lets retained messages go past the queue's limit, since their bytes are in
// memory already. But each takes an entry, so there is no room when the queue has too many of
// those, or all queues together have no room for them. On disk they do take their bytes, so there
// a queue may be over its limit by about one copy of each.
func (s *Session) hasRoomForRetained(count int) bool {
	if count == 0 {
		return true
	}
	limits, entries := s.budget.Limits(), s.backlog.Len()
	if t := s.queue.tail; t != nil {
		if t.bytes > limits.DiskQueue+int64(limits.Retained) {
			return false
		}
		entries += t.unstored.Len()
	}
	maxEntries := max(limits.Queue/message.DeliveryOverhead, minRetainedEntries)
	return entries <= maxEntries && s.budget.HasRoomToQueue(message.DeliveryOverhead*count)
}

func (sub *Subscription) queueRetained(m *message.Message) {
	d := sub.deliveryOf(m)
	if !m.ClearsRetained() {
		d.Retain = true // [MQTT-3.3.1-9]
	}
	sub.session.enqueueRetained(d)
}

// A Pause gives up the lock, does some work unless that is nil, and takes the lock again.
// It fails if the client's connection has ended meanwhile.
type Pause func(work func()) error

// A longLookup is the state of [Router.QueueManyRetained].
type longLookup struct {
	*Router
	sub    *Subscription // stands in for the one that is yet to be made, and is on no route
	pause  Pause
	lookup *retained.Lookup
}

// QueueManyRetained queues the retained messages for a subscription that is yet to be made, in
// steps. [Router.Subscribe] must follow before the lock is given up again.
func (r *Router) QueueManyRetained(s *Session, f match.Filter, o Options, pause Pause) (hadRoom bool, err error) {
	l := longLookup{Router: r, sub: &Subscription{session: s, filter: f, Options: o}, pause: pause}
	l.lookup = r.retained.StartLookup(f, l.sub.wantsRetained)
	defer l.lookup.Close()
	r.report.Log(slog.LevelDebug, "looking up retained messages", "client", s.id, "filter", f.String())

	var sysMessages []*message.Message
	if r.reachesSys(f) {
		r.addSysWatcher() // so that the lookup is told of changes
		defer r.removeSysWatcher()
		sysMessages, err = r.manySysMessages(l.sub, pause)
		if err != nil {
			return false, err
		}
	}
	if err := l.find(); err != nil {
		return false, err
	}
	return l.queue(sysMessages)
}

func (l *longLookup) find() error {
	for {
		done := l.lookup.Search()
		if done {
			return l.pause(l.lookup.Sort)
		}
		if err := l.pause(nil); err != nil {
			return err
		}
	}
}

func (l *longLookup) queue(sysMessages []*message.Message) (hadRoom bool, err error) {
	s := l.sub.session
	count := len(sysMessages) + l.lookup.Len()
	if !s.hasRoomForRetained(count) {
		return false, nil
	}
	l.report.Log(slog.LevelDebug, "queueing retained messages", "client", s.id, "count", count)
	others := l.lookup.BeginTaking()
	// One lookup at a time may finish although all queues together have run out of room. So
	// together they take no more than they would one after another.
	mayOverfill := others == 0
	for mayOverfill || l.budget.HasRoomToQueue(message.DeliveryOverhead*count) {
		if len(sysMessages) > 0 {
			sysMessages = l.queueSys(sysMessages)
		} else if done := l.lookup.Take(l.queueOne); done {
			return true, nil
		}
		if err := l.pause(nil); err != nil {
			return false, err
		}
	}
	return false, nil
}

// queueSys does one step, and returns the messages that are left.
func (l *longLookup) queueSys(messages []*message.Message) []*message.Message {
	n := min(len(messages), sysStep)
	for _, m := range messages[:n] {
		if !l.lookup.WillTake(m.Topic) {
			l.queueOne(m)
		}
	}
	return messages[n:]
}

// queueOne counts the message as progress. The client can take nothing before its SUBACK,
// and that wait must not make its queue look stalled.
func (l *longLookup) queueOne(m *message.Message) {
	l.sub.queueRetained(m)
	l.sub.session.Progress().Add(int64(m.Size()))
}
