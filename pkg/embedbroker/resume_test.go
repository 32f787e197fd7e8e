package embedbroker_test

import (
	"testing"

	"example.com/mq/internal/mqtt/wire"
)

// A publish to the client's own full queue pauses it, and the acknowledgement that came before
// makes room at once. What it sent after that publish must still be handled.
func TestPacketsAfterAPauseThatEndsAtOnceAreHandled(t *testing.T) {
	simulate(t, wire.V5, config{MaxQueueBytes: 400}, func(r *rig) {
		c := r.subscriber("self", "t", 1, with(wire.ReceiveMaximum, 1))
		r.connect("other").publishAll("t", 1, "sent", "waiting")
		sent := c.wantPending("sent")[0]
		c.send(
			&wire.Ack{Type: wire.TypePuback, PacketID: sent.PacketID},
			message("t", padded("fills the queue", 100), 0),
			message("t", "last", 0),
		)
		c.wantDrained("waiting", "fills the queue", "last")
		r.wantDrops(nil)
	})
}
