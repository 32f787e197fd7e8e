package embedbroker

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"example.com/mq/internal/store"
	"example.com/mq/internal/store/bolt"
	"example.com/mq/pkg/match"
)

// openStore fills a new broker from its data directory.
func (b *Broker) openStore() error {
	file, err := bolt.Open(b.config.DataDir)
	if err != nil {
		return err
	}
	contents, err := file.Load()
	if err != nil {
		_ = file.Close()
		return err
	}
	r := restorer{
		Broker: b, from: contents, filters: map[store.Number]match.Filter{}, messages: map[store.Number]*message{},
		sessions: map[store.Number]*session{}, groups: map[store.Number]*group{},
	}
	if err := r.parseFilters(); err != nil {
		_ = file.Close()
		return fmt.Errorf("%s was written under other rules for filters: %w", file.Location(), err)
	}
	b.lock()
	defer b.unlock()
	r.restore(newJournal(b, file, contents.Last))
	b.workers.Go(b.journal.run)
	return nil
}

// A restorer links records up again.
type restorer struct {
	*Broker
	from     *store.Contents
	filters  map[store.Number]match.Filter
	messages map[store.Number]*message
	sessions map[store.Number]*session
	groups   map[store.Number]*group
}

func inOrder[R any](records map[store.Number]R) iter.Seq2[store.Number, R] {
	return func(yield func(store.Number, R) bool) {
		for _, n := range slices.Sorted(maps.Keys(records)) {
			if !yield(n, records[n]) {
				return
			}
		}
	}
}

func (r *restorer) parseFilters() error {
	for n, sub := range inOrder(r.from.Subscriptions) {
		filter, err := r.like.Rules.Parse(sub.Filter)
		if err != nil {
			return err
		}
		if filter.Shared() != (sub.Group != 0) {
			return fmt.Errorf("%.120q is shared under one and not under the other", sub.Filter)
		}
		r.filters[n] = filter
	}
	return nil
}

func (r *restorer) restore(j *journal) {
	for n, m := range r.from.Messages {
		r.messages[n] = r.message(m)
		r.messages[n].record = n
		delete(r.from.Messages, n) // so that the bytes are not held twice
	}
	for n, s := range r.from.Sessions {
		r.restoreSession(n, s)
	}
	for n, sub := range inOrder(r.from.Subscriptions) {
		r.restoreSubscription(n, sub)
	}
	for n, u := range r.from.Unreleased {
		r.sessions[u.Session].setUnreleased(u.PacketID, unreleased{record: n})
	}
	for n, stored := range inOrder(r.from.Retained) {
		r.messages[stored.Message].references++
		r.setRetained(r.messages[stored.Message], n)
	}
	for _, d := range r.from.Deliveries {
		r.messages[d.Message].references++
	}

	r.journal = j // from here on, a change is news
	for n, d := range inOrder(r.from.Deliveries) {
		r.restoreDelivery(n, d)
	}
	r.resetStoredStates()
	for n := range r.from.Groups {
		if r.groups[n] == nil {
			j.remove(store.Groups, n)
		}
	}
	for _, s := range inOrder(r.sessions) {
		if r.from.Sessions[s.record].Left == 0 {
			s.save()
		}
		s.recharge()
		s.startClocks()
	}
}

// brokerClock never gives the future, which a clock that was set back would.
func (r *restorer) brokerClock(wall int64) time.Duration {
	return r.now - max(time.Since(time.Unix(0, wall)), 0)
}

func (r *restorer) message(m *store.Message) *message {
	borrowed := message{
		topic: m.Topic, payload: m.Payload, properties: m.Properties, flags: flags{m.QoS, m.Retain},
		publisher: m.Publisher, arrived: r.brokerClock(m.Arrived), mortal: m.HasExpiry, lifetime: m.Lifetime,
	}
	return borrowed.keep()
}

// restoreSession starts the clocks of a client that was connected from now,
// since it had no way to come back sooner.
func (r *restorer) restoreSession(n store.Number, stored *store.Session) {
	s := r.newSession(stored.ClientID, stored.User)
	s.permissions = r.config.Access.authorize(s.user, s.id)
	s.record, s.expiry, s.willDelay, s.left = n, r.config.limitExpiry(stored.Expiry), stored.WillDelay, r.now
	if stored.Left != 0 {
		s.left = r.brokerClock(stored.Left)
	}
	if stored.Will != nil {
		s.will = r.message(stored.Will)
	}
	r.sessions[n] = s
}

func (r *restorer) restoreSubscription(n store.Number, stored *store.Subscription) {
	sub, _ := r.sessions[stored.Session].subscribe(r.filters[n])
	sub.record = n
	sub.subscriptionOptions = subscriptionOptions{newSubscriptionIDs(slices.Clip(stored.Identifier)), stored.QoS, stored.NoLocal, stored.RetainAsPublished}
	if g := sub.route.group; g != nil {
		g.record, r.groups[stored.Group] = stored.Group, g
	}
}

// restoreDelivery does what the end of every connection would have done.
func (r *restorer) restoreDelivery(n store.Number, stored *store.Delivery) {
	s, g := r.sessions[stored.Session], r.groups[stored.Group]
	d := delivery{
		message: r.messages[stored.Message], ids: newSubscriptionIDs(stored.Identifiers), flags: flags{stored.QoS, stored.Retain},
		slip: &slip{record: n, session: stored.Session, group: stored.Group},
	}
	switch {
	case g != nil && d.qos < 2: // a copy in a backlog has no QoS of its own
		if stored.PacketID != 0 {
			r.saveUnbound(d)
		}
		g.members.enqueue(d.unbound(), nil)
	case s == nil:
		r.journal.remove(store.Deliveries, n)
		if r.releaseMessage(d.message); !stored.Received {
			r.countDrop(r.ownerOf(stored), DropSessionEnded)
		}
	case stored.PacketID == 0:
		s.queue.push(d, nil)
	case g != nil && s.subscriptions[g.backlog.owner.name] != nil:
		s.board(s.flights.restore(stored.PacketID), d, g).received = stored.Received
		g.members.tookOff(s.subscriptions[g.backlog.owner.name], d.message)
	default:
		s.board(s.flights.restore(stored.PacketID), d, nil).received = stored.Received
	}
}

func (r *restorer) ownerOf(d *store.Delivery) party {
	if g := r.from.Groups[d.Group]; g != nil {
		return party{"group", g.Filter}
	}
	return party{"group", "(ended)"}
}
