package routing

import (
	"slices"
	"strings"
	"time"

	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/sys"
	"example.com/mq/pkg/match"
)

// The topics under $SYS behave as if retained, but are worked out on demand. So they cost
// nothing while nobody subscribes, and nothing is kept for a client or a group that has gone.

// sysInterval is how often the figures that have changed are published.
const sysInterval = time.Second

type sysState struct {
	watchers int // subscriptions that reach into $SYS
	timer    *clock.Timer
	reported map[string]string // the broker's topics, as last published
}

func (r *Router) reachesSys(f match.Filter) bool { return !r.noSys && sys.Reaches(f, sys.All) }

func (r *Router) addSysWatcher() {
	r.sys.watchers++
	if r.sys.timer == nil {
		r.sys.timer = r.clock.After(sysInterval, r.announceChanges)
	}
}

func (r *Router) removeSysWatcher() {
	r.sys.watchers--
	if r.sys.watchers == 0 {
		r.sys.timer.Stop()
		r.sys = sysState{}
	}
}

func (r *Router) announceChanges() {
	topics := sys.BrokerTopics(r.Stats())
	for topic, value := range topics {
		if r.sys.reported[topic] != value {
			r.announce(r.sysMessage(topic, value, 0))
		}
	}
	r.sys.reported = topics
	for g := range r.routes.groups {
		stats := g.stats()
		if stats == g.reported {
			continue
		}
		g.reported = stats
		for _, t := range sys.GroupTopics(g.filter, stats) {
			r.announce(r.sysMessage(t.Name, t.Value, 0))
		}
	}
	r.sys.timer = r.clock.After(sysInterval, r.announceChanges)
}

// sysMessage returns nil when a name has made the topic too long.
func (r *Router) sysMessage(topic, value string, qos byte) *message.Message {
	if len(topic) > match.MaxLength {
		return nil
	}
	return &message.Message{Topic: topic, Payload: []byte(value), Flags: message.Flags{QoS: qos, Retain: true}, Arrived: r.clock.Now()}
}

// announce routes a message from sysMessage. At QoS 0 it leaves out those who are offline, and
// counts no drop for them: that would change a figure, and so cause another message, for ever.
func (r *Router) announce(m *message.Message) {
	if m == nil {
		return
	}
	to := r.routes.findRecipients(m)
	defer to.finish()
	for _, g := range to.groups {
		if m.QoS > 0 || g.queue.pressure.Subscribers() > 0 {
			g.deliver(m, nil)
		}
	}
	for _, recipient := range to.sessions {
		if recipient.delivery.QoS > 0 || recipient.session.client != nil {
			recipient.session.deliver(recipient.delivery, nil)
		}
	}
}

// sysMessages returns the present value of each topic that f matches, in the order of the topics.
func (r *Router) sysMessages(f match.Filter) []*message.Message {
	var found []*message.Message
	add := func(m *message.Message) {
		if m != nil && f.Match(m.Topic) {
			found = append(found, m)
		}
	}
	topics := sys.BrokerTopics(r.Stats())
	for topic, value := range topics {
		add(r.sysMessage(topic, value, 0))
	}
	if r.sys.reported == nil {
		r.sys.reported = topics
	}
	if sys.Reaches(f, sys.Groups) {
		for g := range r.routes.groups {
			for _, t := range sys.GroupTopics(g.filter, g.stats()) {
				add(r.sysMessage(t.Name, t.Value, 0))
			}
		}
	}
	if sys.Reaches(f, sys.Connections) {
		for s := range r.Sessions() {
			if !r.retained.Has(sys.StateTopic(s.id)) { // a value that the client has left takes the place of the broker's
				add(r.stateMessage(s))
			}
		}
	}
	slices.SortFunc(found, func(x, y *message.Message) int { return strings.Compare(x.Topic, y.Topic) })
	return found
}

// stateMessage has QoS 1, so that a watcher with a session misses no change.
func (r *Router) stateMessage(s *Session) *message.Message {
	state := sys.Connected
	if s.client == nil {
		state = sys.Disconnected
	}
	return r.sysMessage(sys.StateTopic(s.id), state, 1)
}

// reportsOwnState reports whether the client has a will on its state topic, and may publish there.
func (r *Router) reportsOwnState(s *Session) bool {
	return s.will != nil && sys.IsStateTopicOf(s.id, s.will.Topic) && r.CheckPermission(s.id, s.permissions, s.will.Topic) == nil
}

func (r *Router) announceState(s *Session) {
	if r.sys.watchers > 0 && !r.stopping && !r.reportsOwnState(s) {
		r.announce(r.stateMessage(s))
	}
}

// forgetOwnState removes the state that a client has left, if it now connects without reporting its own.
func (r *Router) forgetOwnState(s *Session) {
	if !r.noSys && r.retained.Len() > 0 && !r.reportsOwnState(s) {
		r.retained.Delete(sys.StateTopic(s.id))
	}
}

// resetOwnStates is for a broker that has just started. Clients that reported themselves as
// connected no longer are, and the wills that would have said so were not stored.
func (r *Router) resetOwnStates() {
	if r.noSys {
		return
	}
	claimsConnected := func(m *message.Message) bool {
		return string(m.Payload) == sys.Connected && sys.IsStateTopicOf(m.PublisherID, m.Topic)
	}
	for _, m := range r.retained.Matching(sys.Connections, claimsConnected) {
		r.retained.Set(&message.Message{
			Topic: m.Topic, Payload: []byte(sys.Disconnected), PublisherID: m.PublisherID, Flags: m.Flags, Arrived: r.clock.Now(),
		})
	}
}
