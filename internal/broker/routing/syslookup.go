package routing

import (
	"iter"
	"slices"
	"strings"

	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/sys"
	"example.com/mq/pkg/match"
)

// This file finds the present values under $SYS for a new subscription.

// topicsOfGroup is about how many topics there are for each group.
const topicsOfGroup = 4

// countSysTopics returns about how many topics sysMessages has to look at for a filter.
func (r *Router) countSysTopics(f match.Filter) (count int) {
	if sys.Reaches(f, sys.Groups) {
		count += topicsOfGroup * len(r.routes.groups)
	}
	if _, namesOne := sys.OnlyClient(f); !namesOne && sys.Reaches(f, sys.Connections) {
		count += len(r.sessions.byID)
	}
	return count
}

// fewSysMessages returns the value of each topic that a subscription may get, in the order of the topics.
func (r *Router) fewSysMessages(sub *Subscription) (found []*message.Message) {
	for m := range r.sysMessages(sub.filter) {
		if sub.wantsSys(m) {
			found = append(found, m)
		}
	}
	sortByTopic(found)
	return found
}

// manySysMessages is fewSysMessages in steps. A value may be out of date by the end.
func (r *Router) manySysMessages(sub *Subscription, pause Pause) (found []*message.Message, err error) {
	makeRoom := func() { found = slices.Grow(found, sysStep) }
	seen := 0
	for m := range r.sysMessages(sub.filter) {
		if sub.wantsSys(m) {
			found = append(found, m)
		}
		seen++
		if seen%sysStep > 0 {
			continue
		}
		if err := pause(makeRoom); err != nil {
			return nil, err
		}
	}
	return found, pause(func() { sortByTopic(found) })
}

func (sub *Subscription) wantsSys(m *message.Message) bool {
	return m != nil && sub.filter.Match(m.Topic) && sub.mayReceive(m)
}

func sortByTopic(messages []*message.Message) {
	slices.SortFunc(messages, func(x, y *message.Message) int { return strings.Compare(x.Topic, y.Topic) })
}

// sysMessages yields the value of each topic in the parts of $SYS that f reaches, or nil for a
// topic that has none. Sessions and groups may come and go during the loop.
func (r *Router) sysMessages(f match.Filter) iter.Seq[*message.Message] {
	return func(yield func(*message.Message) bool) {
		topics := sys.BrokerTopics(r.Stats())
		if r.sys.reported == nil {
			r.sys.reported = topics
		}
		for topic, value := range topics {
			if !yield(r.sysMessage(topic, value, 0)) {
				return
			}
		}
		for g := range r.groupsReached(f) {
			for _, t := range sys.GroupTopics(g.filter, g.stats()) {
				if !yield(r.sysMessage(t.Name, t.Value, 0)) {
					return
				}
			}
		}
		for s := range r.sessionsReached(f) {
			if !yield(r.presentState(s)) {
				return
			}
		}
	}
}

func (r *Router) groupsReached(f match.Filter) map[*Group]struct{} {
	if !sys.Reaches(f, sys.Groups) {
		return nil
	}
	return r.routes.groups
}

func (r *Router) sessionsReached(f match.Filter) iter.Seq[*Session] {
	var reached []*Session
	switch id, namesOne := sys.OnlyClient(f); {
	case !namesOne && sys.Reaches(f, sys.Connections):
		return r.Sessions()
	case namesOne && r.Session(id) != nil:
		reached = append(reached, r.Session(id))
	}
	return slices.Values(reached)
}

// presentState returns nil if the client has left a value, which takes the place of the broker's.
func (r *Router) presentState(s *Session) *message.Message {
	m := r.stateMessage(s)
	if m == nil || r.retained.Has(m.Topic) {
		return nil
	}
	return m
}
