package embedbroker_test

import (
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
)

func delayedWill(seconds uint32) option {
	return will(carrying(property(wire.WillDelay, seconds), message("will", "gone", 1)))
}

func TestWillFollowsHowTheConnectionEnds(t *testing.T) {
	gone := []string{"gone"}
	for name, tc := range map[string]struct {
		end  func(*client)
		want []string
	}{
		"DISCONNECT":       {(*client).disconnect, nil},
		"lost connection":  {(*client).die, gone},
		"keep-alive":       {func(c *client) { c.advance(15 * time.Second) }, gone},
		"malformed packet": {func(c *client) { c.write([]byte{0, 0}) }, gone},
		"takeover":         {func(c *client) { c.connect("c") }, gone},
	} {
		t.Run(name, func(t *testing.T) {
			simulateEachVersion(t, config{}, func(r *rig) {
				watcher := r.subscriber("watcher", "will", 1)
				tc.end(r.connect("c", keepAlive(10), will(retained(message("will", "gone", 1)))))
				watcher.wantDrained(tc.want...)
				r.subscriber("late", "will", 1).wantDrained(tc.want...)
			})
		})
	}
}

func TestWillGoesWithItsPropertiesOnDisconnectWithWill(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		watcher := r.subscriber("watcher", "will", 1)
		sent := forwardedProperties().WithInt(wire.WillDelay, 5).WithInt(wire.MessageExpiry, 30)
		c := r.connect("c", persistent, will(carrying(sent, message("will", "gone", 1))))
		r.advance(time.Hour) // a will's lifetime starts when it is published
		c.send(&wire.Disconnect{Code: wire.DisconnectWithWill})
		r.advance(5 * time.Second)
		r.equal("properties", watcher.receive().Properties, forwardedProperties().WithInt(wire.MessageExpiry, 30))
	})
}

func TestWillGoesAtTheEarlierOfItsDelayAndTheSessionsEnd(t *testing.T) {
	for name, tc := range map[string]struct{ delay, expiry uint32 }{
		"delay first":   {5, 60},
		"session first": {60, 5},
		"together":      {5, 5},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, wire.V5, config{}, func(r *rig) {
				watcher := r.subscriber("watcher", "will", 1)
				r.connect("c", expiring(tc.expiry), delayedWill(tc.delay)).die()
				r.advance(5*time.Second - time.Millisecond)
				watcher.wantDrained()
				r.advance(time.Millisecond)
				watcher.wantDrained("gone")
				r.advance(time.Hour)
				watcher.wantDrained()
			})
		})
	}
}

func TestReconnectingDuringTheWillDelay(t *testing.T) {
	for name, tc := range map[string]struct {
		session option
		want    []string
	}{
		"resuming cancels it":    {persistent, nil},
		"a clean start sends it": {cleanStart, []string{"gone"}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, wire.V5, config{}, func(r *rig) {
				watcher := r.subscriber("watcher", "will", 1)
				r.connect("c", persistent, delayedWill(5)).die()
				r.connect("c", tc.session)
				watcher.wantDrained(tc.want...)
				r.advance(time.Hour)
				watcher.wantDrained()
			})
		})
	}
}
