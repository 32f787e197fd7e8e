package embedbroker_test

import (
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
