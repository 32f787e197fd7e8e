// Package sys names the broker's topics under $SYS, and writes their values. It keeps
// no state, and publishes nothing itself.
package sys

import (
	"strconv"
	"strings"
	"time"

	"example.com/mq/internal/broker/report"
	"example.com/mq/internal/process/version"
	"example.com/mq/pkg/match"
)

const prefix = "$SYS/broker/"

// The parts of $SYS.
var (
	All         = match.MustParse("$SYS/#")
	Connections = match.MustParse(prefix + "connection/#")
	Groups      = match.MustParse(prefix + "group/#")
)

// Reaches reports whether a filter matches some topic in a part of $SYS.
func Reaches(f, part match.Filter) bool {
	if !match.Reserved(f.Pattern()) { // the usual case, made cheap
		return false
	}
	_, found := match.Common(f, part)
	return found
}

// BrokerTopics returns the value of each topic about the whole broker. The names are
// mosquitto's, where it has the figure.
func BrokerTopics(s report.Stats) map[string]string {
	var dropped uint64
	for _, n := range s.Dropped {
		dropped += n
	}
	topics := map[string]string{
		prefix + "version": "mq version " + version.String(),
		prefix + "uptime":  strconv.Itoa(int(s.Uptime/time.Second)) + " seconds",
	}
	for name, n := range map[string]int{
		"clients/connected":          s.Connections,
		"clients/active":             s.Connections,
		"clients/maximum":            s.PeakConnections,
		"clients/disconnected":       s.Sessions - s.Connections,
		"clients/inactive":           s.Sessions - s.Connections,
		"clients/total":              s.Sessions,
		"subscriptions/count":        s.Subscriptions,
		"shared_subscriptions/count": s.SharedSubscriptions,
		"retained messages/count":    s.Retained,
		"messages/stored":            s.Queued + s.Retained,
		"store/messages/count":       s.Queued + s.Retained,
		"store/messages/bytes":       s.QueuedBytes + s.RetainedBytes,
	} {
		topics[prefix+name] = strconv.Itoa(n)
	}
	for name, n := range map[string]uint64{
		"clients/expired":           s.ExpiredSessions,
		"connections/socket/count":  s.Accepted,
		"messages/received":         s.In.Packets,
		"bytes/received":            s.In.Bytes,
		"messages/sent":             s.Out.Packets,
		"bytes/sent":                s.Out.Bytes,
		"publish/messages/received": s.Received,
		"publish/bytes/received":    s.In.PayloadBytes,
		"publish/messages/sent":     s.Delivered,
		"publish/bytes/sent":        s.Out.PayloadBytes,
		"publish/messages/dropped":  dropped,
	} {
		topics[prefix+name] = strconv.FormatUint(n, 10)
	}
	return topics
}

// A Topic is one topic under $SYS, with its value.
type Topic struct{ Name, Value string }

// GroupTopics returns the topics about the group that has a filter.
func GroupTopics(f match.Filter, s report.GroupStats) []Topic {
	branch := prefix + "group/" + asLevel(f.Group()) + "/" + asLevel(f.Pattern())
	return []Topic{
		{branch + "/members", strconv.Itoa(s.Members)},
		{branch + "/connected", strconv.Itoa(s.Connected)},
		{branch + "/backlog", strconv.Itoa(s.Backlog)},
		{branch + "/redeliveries", strconv.FormatUint(s.Redelivered, 10)},
	}
}

// asLevel makes any name one level of a valid topic, and no two names the same.
var asLevel = strings.NewReplacer("%", "%25", "/", "%2F", "+", "%2B", "#", "%23").Replace
