package embedbroker_test

import (
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
)

// manySubscriptions take several steps to remove.
const manySubscriptions = 2000

func (c *client) addManyFilters() {
	var filters []wire.Subscription
	for _, n := range numbers(0, manySubscriptions) {
		filters = append(filters, wire.Subscription{Filter: "t/" + n, QoS: 1})
	}
	c.request(nil, filters...)
}

// The will is published as the session ends, when most of its subscriptions have yet to be removed.
func TestEndedSessionGetsNothingWhileItsSubscriptionsAreRemoved(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		other := r.subscriber("other", "t/7", 1)
		for range 5 {
			large := r.subscriber("large", "$share/g/t/7", 1, will(message("t/7", "gone", 1)))
			large.addManyFilters()
			large.die()
			other.wantDrained("gone")
		}
		r.equal("subscriptions", r.broker.Stats().Subscriptions, 1)
		r.wantDrops(nil)
		r.wantNothingQueued()
	})
}

func TestStoredSessionWithManySubscriptionsEndsWhole(t *testing.T) {
	eachStop(t, wire.V5, func(r *rig, again func(*rig, time.Duration) *rig) {
		r.connect("large", persistent).addManyFilters()
		r.subscriber("large", "t/1", 1, persistent, cleanStart)
		r = again(r, 0)
		r.equal("subscriptions", r.broker.Stats().Subscriptions, 1)
	})
}

func TestManySessionsExpireAtOnce(t *testing.T) {
	const sessions = 600
	simulate(t, wire.V5, config{}, func(r *rig) {
		for _, id := range numbers(0, sessions) {
			r.connect(id, expiring(10)).die()
		}
		r.connect("7", expiring(20)).die()
		for _, want := range []int{sessions, 1, 1, 0} {
			r.advance(5 * time.Second)
			r.equal("sessions", r.broker.Stats().Sessions, want)
		}
	})
}

func TestManyUnacknowledgedMessagesAreSentAgainInOrder(t *testing.T) {
	const count = 5000
	simulate(t, wire.V5, config{}, func(r *rig) {
		sub := r.subscriber("sub", "#", 1, persistent, with(wire.ReceiveMaximum, count))
		r.connect("pub").publishKeys(numbers(0, count))
		r.equal("sent", len(sub.receiveAll()), count)
		sub.die()
		sub = r.connect("sub", persistent, with(wire.ReceiveMaximum, count))
		again := sub.receiveAll()
		r.equal("payloads", payloads(again), numbers(0, count))
		sub.ack(again...)
		r.wantNothingQueued()
	})
}

func TestLargeMessageExpiresFromItsArrival(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		r.advance(time.Minute)
		r.connect("pub").publish(retained(carrying(property(wire.MessageExpiry, 10), message("t", padded("", 1<<20), 1))))
		r.advance(4 * time.Second)
		r.equal("properties", r.subscriber("sub", "t", 0).receive().Properties, property(wire.MessageExpiry, 6))
	})
}
