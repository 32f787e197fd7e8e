package routing

import (
	"maps"
	"slices"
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

// sysStep is about how many topics, or copies of their messages, are dealt with under one hold of the lock.
const sysStep = 512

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

// An announcement publishes the figures that have changed, in steps. Each value is read in the
// step that publishes it, so none is older than what a new subscriber has just been given.
type announcement struct {
	*Router
	timer  *clock.Timer // the one that began it
	topics []string     // those about the whole broker that are left to look at
	groups []*Group     // likewise
}

func (r *Router) announceChanges() {
	a := &announcement{Router: r, timer: r.sys.timer}
	a.topics = slices.Collect(maps.Keys(sys.BrokerTopics(r.Stats())))
	a.groups = slices.AppendSeq(make([]*Group, 0, len(r.routes.groups)), maps.Keys(r.routes.groups))
	if r.sys.reported == nil {
		r.sys.reported = map[string]string{}
	}
	r.clock.InSteps(a.step)
}

func (a *announcement) step() (done bool) {
	if a.sys.timer != a.timer { // the last watcher has gone
		return true
	}
	effort := 0
	if len(a.topics) > 0 {
		values := sys.BrokerTopics(a.Stats())
		for ; len(a.topics) > 0 && effort < sysStep; a.topics = a.topics[1:] {
			effort += a.announceTopic(a.topics[0], values[a.topics[0]])
		}
	}
	for ; len(a.groups) > 0 && effort < sysStep; a.groups = a.groups[1:] {
		effort += 1 + a.announceGroup(a.groups[0])
	}
	if len(a.topics)+len(a.groups) > 0 {
		return false
	}
	a.sys.timer = a.clock.After(sysInterval, a.announceChanges)
	return true
}

// announceTopic and announceGroup return how many messages and copies they have made.
func (r *Router) announceTopic(topic, value string) (effort int) {
	if r.sys.reported[topic] == value {
		return 0
	}
	r.sys.reported[topic] = value
	return 1 + r.announce(r.sysMessage(topic, value, 0))
}

func (r *Router) announceGroup(g *Group) (effort int) {
	stats := g.stats()
	if stats == g.reported || g.hasEnded() {
		return 0
	}
	g.reported = stats
	for _, t := range sys.GroupTopics(g.filter, stats) {
		effort += 1 + r.announce(r.sysMessage(t.Name, t.Value, 0))
	}
	return effort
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
func (r *Router) announce(m *message.Message) (recipients int) {
	if m == nil {
		return 0
	}
	r.retained.Announce(m)
	to := r.routes.findRecipients(m)
	defer to.finish()
	for _, g := range to.groups {
		if m.QoS > 0 || g.isConnected() {
			g.deliver(m, false, nil)
		}
	}
	for _, recipient := range to.sessions {
		if recipient.delivery.QoS > 0 || recipient.session.client != nil {
			recipient.session.deliver(recipient.delivery, false, nil)
		}
	}
	return to.count()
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
	for _, m := range r.retained.MatchAll(sys.Connections).OldestFirst(claimsConnected) {
		r.retained.Set(&message.Message{
			Topic: m.Topic, Payload: []byte(sys.Disconnected), PublisherID: m.PublisherID, Flags: m.Flags, Arrived: r.clock.Now(),
		})
	}
}
