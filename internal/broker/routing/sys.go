package embedbroker

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/mq/internal/process/version"
	"example.com/mq/pkg/match"
)

const (
	sysPrefix   = "$SYS/broker/"
	sysInterval = time.Second
)

var (
	sysBranch        = match.MustParse("$SYS/#")
	connectionBranch = match.MustParse(sysPrefix + "connection/#")
	groupBranch      = match.MustParse(sysPrefix + "group/#")
)

// sys is what $SYS needs beyond the figures themselves. Its topics behave as if
// retained, but are worked out on demand: they cost nothing while nobody
// subscribes, and nothing is kept for a client or a group that has gone.
type sys struct {
	watchers int // subscriptions that reach into it
	timer    *timer
	reported map[string]string // the counters as last published
}

func overlap(a, b match.Filter) bool {
	if !match.Reserved(a.Pattern()) { // the usual case, made cheap
		return false
	}
	_, found := match.Common(a, b)
	return found
}

func (b *Broker) watchesSys(f match.Filter) bool { return !b.config.NoSys && overlap(f, sysBranch) }

func (b *Broker) addSysWatchers(n int) {
	if b.sys.watchers += n; b.sys.watchers == 0 {
		b.sys.timer.stop()
		b.sys = sys{}
	} else if b.sys.timer == nil {
		b.sys.timer = b.after(sysInterval, b.reportChanges)
	}
}

func (b *Broker) reportChanges() {
	counters := b.counters()
	for topic, value := range counters {
		if b.sys.reported[topic] != value {
			b.announce(b.sysMessage(topic, value, 0))
		}
	}
	b.sys.reported = counters
	for g := range b.groups {
		if now := g.stats(); now != g.reported {
			g.reported = now
			for topic, value := range g.counters() {
				b.announce(b.sysMessage(topic, value, 0))
			}
		}
	}
	b.sys.timer = b.after(sysInterval, b.reportChanges)
}

// counters has mosquitto's names, where it has the figure.
func (b *Broker) counters() map[string]string {
	s := b.currentStats()
	var dropped uint64
	for _, n := range s.Dropped {
		dropped += n
	}
	all := map[string]string{"version": "mq version " + version.String(), "uptime": strconv.Itoa(int(s.Uptime/time.Second)) + " seconds"}
	for topic, n := range map[string]int{
		"clients/connected": s.Connections, "clients/active": s.Connections, "clients/maximum": s.PeakConnections,
		"clients/disconnected": s.Sessions - s.Connections, "clients/inactive": s.Sessions - s.Connections, "clients/total": s.Sessions,
		"subscriptions/count": s.Subscriptions, "shared_subscriptions/count": s.SharedSubscriptions, "retained messages/count": s.Retained,
		"messages/stored": s.Queued + s.Retained, "store/messages/count": s.Queued + s.Retained, "store/messages/bytes": s.QueuedBytes + s.RetainedBytes,
	} {
		all[topic] = strconv.Itoa(n)
	}
	for topic, n := range map[string]uint64{
		"clients/expired": s.ExpiredSessions, "connections/socket/count": s.Accepted,
		"messages/received": s.In.Packets, "bytes/received": s.In.Bytes, "messages/sent": s.Out.Packets, "bytes/sent": s.Out.Bytes,
		"publish/messages/received": s.Received, "publish/bytes/received": s.In.PayloadBytes,
		"publish/messages/sent": s.Delivered, "publish/bytes/sent": s.Out.PayloadBytes, "publish/messages/dropped": dropped,
	} {
		all[topic] = strconv.FormatUint(n, 10)
	}
	return all
}

// asLevel makes any name one level of a valid topic, and no two names the same.
var asLevel = strings.NewReplacer("%", "%25", "/", "%2F", "+", "%2B", "#", "%23").Replace

func (g *group) counters() iter.Seq2[string, string] {
	s, prefix := g.stats(), "group/"+asLevel(g.filter.Group())+"/"+asLevel(g.filter.Pattern())
	return func(yield func(string, string) bool) {
		_ = yield(prefix+"/members", strconv.Itoa(s.Members)) && yield(prefix+"/connected", strconv.Itoa(s.Connected)) &&
			yield(prefix+"/backlog", strconv.Itoa(s.Backlog)) && yield(prefix+"/redeliveries", strconv.FormatUint(s.Redelivered, 10))
	}
}

// sysMessage returns nil when a name has made the topic too long.
func (b *Broker) sysMessage(topic, value string, qos byte) *message {
	if len(sysPrefix)+len(topic) > match.MaxLength {
		return nil
	}
	return &message{topic: sysPrefix + topic, payload: []byte(value), flags: flags{qos, true}, arrived: b.now}
}

// announce routes a message of the broker's own. Nobody is owed a counter: to count
// a missed one as dropped would change the counters, for ever.
func (b *Broker) announce(m *message) {
	if m == nil {
		return
	}
	for _, r := range b.routes.AppendMatches(nil, m.topic) {
		if g := r.group; g != nil && (m.qos > 0 || g.backlog.readers > 0) {
			g.deliver(m, nil)
		}
	}
	recipients, _, _ := b.findRecipients(m)
	for _, r := range recipients {
		if r.session.recipientAt = 0; r.session.conn != nil || r.delivery.qos > 0 {
			r.session.deliver(r.delivery, nil)
		}
	}
	clear(recipients)
}

// sysMessages returns the present value of each topic that f matches.
func (b *Broker) sysMessages(f match.Filter) (found []*message) {
	add := func(m *message) {
		if m != nil && f.Match(m.topic) {
			found = append(found, m)
		}
	}
	counters := b.counters()
	for topic, value := range counters {
		add(b.sysMessage(topic, value, 0))
	}
	if b.sys.reported == nil {
		b.sys.reported = counters
	}
	if overlap(f, groupBranch) {
		for g := range b.groups {
			for topic, value := range g.counters() {
				add(b.sysMessage(topic, value, 0))
			}
		}
	}
	if overlap(f, connectionBranch) {
		for _, s := range b.sessions {
			if !s.hasRetainedState() {
				add(s.stateMessage())
			}
		}
	}
	slices.SortFunc(found, func(x, y *message) int { return strings.Compare(x.topic, y.topic) })
	return found
}
