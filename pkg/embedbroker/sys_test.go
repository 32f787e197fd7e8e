package embedbroker_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// values returns what has come, as "TOPIC=PAYLOAD" without the prefix.
func (c *client) values(prefix string) (all []string) {
	for _, m := range c.drain() {
		all = append(all, strings.TrimPrefix(m.Topic, prefix)+"="+string(m.Payload))
	}
	return all
}

func TestSysCounters(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		r.subscriber("away", "$share/g/t", 1, persistent).disconnect()
		everything := r.subscriber("all", "#", 0)
		pub := r.connect("pub")
		pub.publish(retained(message("t", "12345", 1)))
		r.advance(90 * time.Second)
		got := map[string]string{}
		for _, m := range r.subscriber("watcher", "$SYS/#", 0).drain() {
			got[strings.TrimPrefix(m.Topic, "$SYS/broker/")] = string(m.Payload)
			r.equal("retain flag", m.Retain, true)
		}
		for topic, want := range map[string]string{
			"uptime":                     "90 seconds",
			"clients/connected":          "3",
			"clients/disconnected":       "1",
			"clients/total":              "4",
			"clients/maximum":            "3",
			"subscriptions/count":        "3",
			"shared_subscriptions/count": "1",
			"retained messages/count":    "1",
			"messages/received":          "9",
			"publish/messages/received":  "1",
			"publish/messages/sent":      "1",
			"publish/messages/dropped":   "0",
			"publish/bytes/received":     "5",
			"connection/away/state":      "0",
			"connection/pub/state":       "1",
			"group/g/t/members":          "1",
			"group/g/t/backlog":          "1",
		} {
			r.equal(topic, got[topic], want)
		}
		if version := got["version"]; !strings.HasPrefix(version, "mq version ") {
			r.Fatalf(`version: got %q, want it to start with "mq version "`, version)
		}
		r.advance(time.Minute)
		everything.wantPending("12345")
	})
}

func TestSysReportsChangesOnly(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		r.subscriber("away", "$SYS/broker/uptime", 1, persistent).die()
		watcher := r.subscriber("watcher", "$SYS/broker/clients/connected", 0)
		watcher.wantPending("1")
		r.connect("other")
		r.advance(time.Minute)
		watcher.wantPending("2")
		r.advance(time.Minute)
		watcher.wantPending()
		r.wantDrops(nil)
		r.wantNothingQueued()
	})
}

func TestConnectionState(t *testing.T) {
	const prefix = "$SYS/broker/connection/"
	simulateEachVersion(t, config{}, func(r *rig) {
		watcher := r.subscriber("w", prefix+"+/state", 1)
		r.equal("at first", watcher.values(prefix), []string{"w/state=1"})
		r.connect("a").disconnect()
		r.connect("b")
		r.connect("b").die()
		r.connect("x/+#%").die()
		r.connect(strings.Repeat("long", 16380)).die()
		r.equal("changes", watcher.values(prefix), []string{
			"a/state=1", "a/state=0", "b/state=1", "b/state=0", "b/state=1", "b/state=0", "x%2F%2B%23%25/state=1",
			"x%2F%2B%23%25/state=0",
		})
		for n := range 50 {
			r.connect(strconv.Itoa(n)).disconnect()
		}
		r.equal("what is kept", r.subscriber("late", prefix+"#", 0).values(prefix), []string{"late/state=1", "w/state=1"})
		r.equal("retained", r.broker.Stats().Retained, 0)
	})
}

func TestGroupFigures(t *testing.T) {
	const prefix = "$SYS/broker/group/g/jobs%2F%2B/"
	simulate(t, wire.V5, config{}, func(r *rig) {
		watcher := r.subscriber("watcher", "$SYS/broker/group/#", 0)
		member := r.subscriber("member", "$share/g/jobs/+", 1, persistent, with(wire.ReceiveMaximum, 2))
		r.connect("pub").publishAll("jobs/a", 1, numbers(0, 5)...)
		member.die()
		r.advance(time.Minute)
		r.equal("$SYS", watcher.values(prefix), []string{"members=1", "connected=0", "backlog=5", "redeliveries=2"})
		r.equal("Groups", r.broker.Groups(),
			[]embedbroker.GroupStats{{Filter: "$share/g/jobs/+", Members: 1, Backlog: 5, Redelivered: 2}})
		r.connect("member").disconnect()
		r.equal("Groups", len(r.broker.Groups()), 0)
	})
}

func TestSysFollowsTheRules(t *testing.T) {
	simulate(t, wire.V5, config{Access: rules(map[string]string{"ann": "$SYS/broker/connection/mine/#"})}, func(r *rig) {
		ann := r.subscriber("ann", "$SYS/#", 1, as("ann"))
		r.connect("other")
		r.connect("mine")
		r.advance(time.Minute)
		r.equal("values", ann.values("$SYS/broker/connection/"), []string{"mine/state=1"})
	})
}

func TestNoSysIsAnOrdinaryBranch(t *testing.T) {
	simulate(t, wire.V5, config{NoSys: true}, func(r *rig) {
		c := r.subscriber("c", "$SYS/#", 0)
		r.connect("pub").publishAll("$SYS/x", 1, "mine")
		r.advance(time.Minute)
		c.wantPending("mine")
	})
}
