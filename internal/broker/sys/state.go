package embedbroker

import (
	"net/url"
	"strings"
)

// A client's state topic, $SYS/broker/connection/ID/state, holds 1 while it is connected
// and 0 when it has left. The broker reports that for every client, but for one whose
// will is on that topic. Such a client reports its own state, as a mosquitto bridge does.
const (
	statePrefix = "connection/"
	stateSuffix = "/state"
)

// isStateTopicOf also takes the id as it is, which is how a bridge writes it, unless
// that could be the encoded form of another id.
func isStateTopicOf(clientID, topic string) bool {
	rest, hasPrefix := strings.CutPrefix(topic, sysPrefix+statePrefix)
	written, hasSuffix := strings.CutSuffix(rest, stateSuffix)
	switch {
	case !hasPrefix || !hasSuffix:
		return false
	case written == asLevel(clientID):
		return true
	}
	other, err := url.PathUnescape(written)
	return written == clientID && (err != nil || asLevel(other) != written)
}

func (s *session) reportsOwnState() bool {
	return s.will != nil && isStateTopicOf(s.id, s.will.topic) && s.broker.checkPermission(s.id, s.permissions, s.will.topic) == nil
}

func (s *session) stateTopic() string { return statePrefix + asLevel(s.id) + stateSuffix }

// hasRetainedState reports whether the client has left a value, which takes the place of the broker's.
func (s *session) hasRetainedState() bool {
	_, found := s.broker.retained.Get(sysPrefix + s.stateTopic())
	return found
}

// forgetOutdatedState is for a client that connects and no longer reports its own state.
func (s *session) forgetOutdatedState() {
	if b := s.broker; !b.config.NoSys && b.retained.Len() > 0 && !s.reportsOwnState() {
		b.forgetRetained(sysPrefix + s.stateTopic())
	}
}

// stateMessage has QoS 1, so that a watcher with a session misses no change.
func (s *session) stateMessage() *message {
	state := "1"
	if s.conn == nil {
		state = "0"
	}
	return s.broker.sysMessage(s.stateTopic(), state, 1)
}

func (s *session) announceState() {
	if b := s.broker; b.sys.watchers > 0 && !b.stopping && !s.reportsOwnState() {
		b.announce(s.stateMessage())
	}
}

// resetStoredStates is for a broker that has just started. Nobody is connected to it,
// and the wills that would have said so were not stored.
func (b *Broker) resetStoredStates() {
	if b.config.NoSys {
		return
	}
	var outdated []*message
	for _, r := range b.retained.Matches(connectionBranch) {
		if string(r.payload) == "1" && isStateTopicOf(r.publisher, r.topic) {
			outdated = append(outdated, r.message)
		}
	}
	for _, m := range outdated {
		b.retain(&message{topic: m.topic, payload: []byte("0"), publisher: m.publisher, flags: m.flags, arrived: b.now})
	}
}
