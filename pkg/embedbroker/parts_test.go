package embedbroker_test

import (
	"slices"
	"strconv"
	"testing"

	"example.com/mq/internal/mqtt/wire"
)

// A stored queue has two parts, each with a limit: QoS 0 in memory, and the rest on disk.

func TestRetainedMessagesOnDiskMakeNoRoomInMemory(t *testing.T) {
	simulate(t, wire.V5, littleMemory(t), func(r *rig) {
		pub := r.connect("pub")
		pub.publishBatch(2000, func(n int) *wire.Publish { return retained(bulky("t/"+strconv.Itoa(n), n, 1)) })
		r.subscriber("sub", "t/#", 1, persistent, with(wire.ReceiveMaximum, 1))
		r.below("messages at QoS 0 until the queue is full", pub.publishUntilHeld("t/live", 0), 250)
	})
}

func TestQueueStalledAtQoS0StillTakesWhatGoesToDisk(t *testing.T) {
	eachStoredQueue(t, littleMemory, func(r *rig, filter string) {
		sub := r.subscriber("sub", filter, 1, persistent, speaking(wire.V5), with(wire.ReceiveMaximum, 1))
		pub := r.connect("pub")
		pub.publishAll("jobs", 1, "unacknowledged", "waiting")
		sent := r.connect("flood").publishUntilHeld("jobs", 0)
		r.advance(groupStall)
		r.wantLogged("a full queue has stopped draining")

		pub.publishAll("jobs", 1, "confirmed")
		got := payloads(sub.drain())
		r.equal("messages", len(got), 2+sent+1)
		r.equal("the confirmed one is among them", slices.Contains(got, "confirmed"), true)
		r.wantDrops(nil)
	})
}
