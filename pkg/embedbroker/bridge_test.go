package embedbroker_test

import (
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

const statePrefix = "$SYS/broker/connection/"

func asBridge(p *wire.Connect) { p.Bridge = true }

// bridge connects as a mosquitto bridge does with its default settings.
func (r *rig) bridge(options ...option) *client {
	r.Helper()
	const state = statePrefix + "edge/state"
	c := r.connect("edge", append(options, asBridge, will(retained(message(state, "0", 1))))...)
	r.wantAccepted("verdict", c.publish(retained(message(state, "1", 1))), true)
	return c
}

func TestBridgeGetsNoEchoAndKeepsTheRetainFlag(t *testing.T) {
	for _, v := range []wire.Version{wire.V31, wire.V311} {
		simulate(t, v, config{}, func(r *rig) {
			bridge := r.subscriber("bridge", "t", 0, asBridge)
			plain := r.subscriber("plain", "t", 0)
			bridge.publishAll("t", 1, "own")
			r.connect("pub").publish(retained(message("t", "kept", 1)))
			r.equal("retain flag for the bridge", bridge.wantPending("kept")[0].Retain, true)
			r.equal("retain flag for another client", plain.wantPending("own", "kept")[1].Retain, false)

			bridge.subscribe("$share/g/jobs", 0)
			r.connect("pub").publishAll("jobs", 1, "job")
			bridge.wantPending("job")
		})
	}
}

func TestBridgeOnMQTT5ChoosesItsOwnOptions(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		bridge := r.subscriber("bridge", "t", 0, asBridge)
		bridge.publishAll("t", 0, "own")
		bridge.wantPending("own")
	})
}

func TestBridgeReportsItsOwnState(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		const filter = statePrefix + "edge/state"
		watcher := r.subscriber("watcher", filter, 1)
		bridge := r.bridge()
		r.subscriber("early", filter, 1).wantDrained("1")
		bridge.die()
		watcher.wantDrained("1", "0")
		r.subscriber("late", filter, 1).wantDrained("0")

		r.bridge(persistent).die()
		r.subscriber("beside a session", filter, 1).wantDrained("0")

		r.connect("edge", asBridge)
		r.subscriber("once it has stopped reporting", filter, 1).wantDrained("1")
	})
}

func TestNoBridgeIsUpAfterARestart(t *testing.T) {
	simulate(t, wire.V311, stored(t), func(r *rig) {
		r.bridge(persistent)
		r.crash(0).subscriber("watcher", statePrefix+"edge/state", 1).wantDrained("0")
	})
}

func TestClientWritesOnlyItsOwnState(t *testing.T) {
	for _, c := range []struct {
		id, topic string
		allowed   bool
	}{
		{"a", statePrefix + "a/state", true},
		{"site/a", statePrefix + "site/a/state", true},
		{"site/a", statePrefix + "site%2Fa/state", true},
		{"50%", statePrefix + "50%/state", true},
		{"site%2Fa", statePrefix + "site%2Fa/state", false}, // This is the topic of the client site/a.
		{"a", statePrefix + "b/state", false},
		{"a", statePrefix + "a/state/more", false},
		{"a", statePrefix + "a/other", false},
		{"a", statePrefix + "/state", false},
		{"a", "$SYS/broker/uptime", false},
	} {
		simulate(t, wire.V5, config{}, func(r *rig) {
			what := c.id + " on " + c.topic
			r.wantAccepted("publish of "+what, r.connect(c.id).publish(message(c.topic, "1", 1)), c.allowed)
			r.wantAccepted("will of "+what, r.tryConnect(c.id, will(message(c.topic, "0", 1))).connack.Code, c.allowed)
		})
	}
}

func TestRulesApplyToTheStateTopic(t *testing.T) {
	access := rules(map[string]string{"ann": "t/#", "bob": statePrefix + "#"})
	state := will(message(statePrefix+"edge/state", "0", 1))
	simulate(t, wire.V5, config{Access: access}, func(r *rig) {
		r.equal("will without a rule", r.tryConnect("edge", as("ann"), state).connack.Code, wire.NotAuthorized)
		r.equal("another's, with a rule", r.bridge(as("bob")).publish(message(statePrefix+"other/state", "0", 1)), wire.NotAuthorized)
	})
	simulate(t, wire.V311, config{Access: access, WhenDenied: embedbroker.DropWhenDenied}, func(r *rig) {
		watcher := r.subscriber("watcher", statePrefix+"edge/state", 1)
		r.bridge(as("ann")).die()
		watcher.wantDrained("1", "0") // These are the broker's own reports.
		r.equal("retained", r.broker.Stats().Retained, 0)
		r.wantDrops(drops{embedbroker.DropDenied: 2})
	})
}

func TestDropWhenDeniedKeepsTheClient(t *testing.T) {
	simulateEachVersion(t, config{Access: guarded.Access, WhenDenied: embedbroker.DropWhenDenied}, func(r *rig) {
		watcher := r.subscriber("watcher", "#", 0)
		ann := r.connect("ann", as("ann"), will(message("t/bob/will", "gone", 1)))
		r.wantLogged("its will would be dropped")
		for qos := range byte(2) {
			r.equal("verdict", ann.publish(retained(message("t/bob/x", "denied", qos+1))), r.code(wire.NotAuthorized, wire.Success))
		}
		ann.publishAll("t/ann/x", 2, "allowed")
		ann.die()
		watcher.wantPending("allowed")
		r.wantLogged("refused publishes")
		r.equal("retained", r.broker.Stats().Retained, 0)
		r.equal("refusals", r.refused(embedbroker.OpPublish, "not-authorized"), 2)
		dropped := uint64(1) // the will
		if r.version != wire.V5 {
			dropped += 2 // the publishes, whose sender cannot be told
		}
		r.wantDrops(drops{embedbroker.DropDenied: dropped})
	})
}

func TestBridgeHasNoMoreQoS2UnderWayThanMosquittoTakes(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		bridge := r.bridge()
		pub := r.connect("pub")
		bridge.subscribe("t", 2)
		pub.publishAll("t", 1, numbers(0, 30)...)
		bridge.ack(bridge.wantPending(numbers(0, 30)...)...)
		pub.publishAll("t", 2, numbers(0, 21)...)
		pub.publishAll("t", 1, "behind")
		bridge.complete(bridge.wantPending(numbers(0, 20)...)[0])
		bridge.wantPending("20")
	})
}
