package embedbroker_test

import (
	"testing"

	"example.com/mq/internal/mqtt/wire"
)

func TestStalledGroupHoldsNobodyOverWhatNoMemberMayRead(t *testing.T) {
	simulate(t, wire.V5, config{Access: guarded.Access, MaxQueueBytes: smallQueues.MaxQueueBytes}, func(r *rig) {
		r.subscriber("ann", "$share/g/t/#", 1, as("ann"), with(wire.ReceiveMaximum, 1))
		pub := r.connect("pub")
		pub.publishAll("t/bob/x", 1, "set aside")
		pub.publishUntilHeld("t/ann/x", 1)
		r.advance(groupStall)
		pub.wantReleased(1)

		queued := r.broker.Stats().Queued
		pub.publishAll("t/bob/x", 1, numbers(0, 10)...)
		r.equal("queued", r.broker.Stats().Queued, queued)
	})
}
