package sys

import (
	"net/url"
	"strings"
)

const (
	statePrefix = prefix + "connection/"
	stateSuffix = "/state"
)

// The values of a state topic.
const (
	Connected    = "1"
	Disconnected = "0"
)

// StateTopic returns $SYS/broker/connection/ID/state, which says whether a client is
// connected. The broker publishes it for every client, except one whose will is on that
// topic. Such a client reports its own state, as a mosquitto bridge does.
func StateTopic(clientID string) string { return statePrefix + asLevel(clientID) + stateSuffix }

// IsStateTopicOf reports whether topic is a client's state topic. It also accepts the id
// unescaped, which is how a bridge writes it, unless that is the escaped form of another id.
func IsStateTopicOf(clientID, topic string) bool {
	rest, hasPrefix := strings.CutPrefix(topic, statePrefix)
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
