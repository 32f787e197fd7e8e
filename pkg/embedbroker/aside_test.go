package embedbroker_test

import (
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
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

func TestWhatIsSetAsideKeepsNothingOnDisk(t *testing.T) {
	c := config{DataDir: t.TempDir(), Access: guarded.Access, MaxQueueBytes: smallQueues.MaxQueueBytes}
	simulate(t, wire.V5, c, func(r *rig) {
		ann := r.subscriber("ann", "$share/g/t/#", 1, as("ann"), with(wire.ReceiveMaximum, 1))
		pub := r.connect("pub")
		for n := range 20 {
			pub.publish(bulky("t/bob/x", n, 1))
		}
		pub.publishAll("t/ann/x", 1, numbers(0, 3)...)
		ann.wantDrained(numbers(0, 3)...)
	})
}

func TestBacklogOnDiskGoesOnWhenWhatWasSetAsideExpires(t *testing.T) {
	const count = 600
	simulate(t, wire.V5, littleMemory(t), func(r *rig) {
		small := []option{persistent, with(wire.MaximumPacketSize, 100)}
		r.subscriber("small", workers, 1, small...).disconnect()
		pub := r.connect("pub")
		pub.publishBatch(count, func(n int) *wire.Publish { return carrying(property(wire.MessageExpiry, 10), bulkyJob(n)) })
		pub.publishAll("jobs", 1, "fits")
		member := r.connect("small", small...)
		r.settle()
		r.below("bytes in memory", r.broker.Stats().QueuedBytes, count*1000)
		r.wantLogged("waits behind messages that no member can take")
		r.advance(time.Minute)
		member.wantDrained("fits")
		r.above("expired", r.dropped(embedbroker.DropExpired), 0)
	})
}
