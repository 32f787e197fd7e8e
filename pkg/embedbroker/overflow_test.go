package embedbroker_test

import (
	"fmt"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// overflowing has limits that a dozen messages pass by two margins.
var overflowing = config{MaxQueueBytes: 2000, MaxTotalQueueBytes: 4000, MaxPacketSize: 1100}

// publishUntilRefused sends each message from a new client, which no full queue is slowing yet.
func (r *rig) publishUntilRefused(topic string) (accepted int) {
	r.Helper()
	for ; r.refused(embedbroker.OpPublish, "quota-exceeded") == 0; accepted++ {
		r.below("publishes", accepted, 20)
		c := r.connect(fmt.Sprint("publisher", accepted))
		c.send(c.numbered(message(topic, padded(fmt.Sprint(accepted), 1000), 1)))
	}
	return accepted - 1
}

// The first subscriber's copy takes all queues past the second margin. The second is still owed its own.
func TestAcceptedMessageThatOverflowsMemoryReachesEverySubscriber(t *testing.T) {
	simulate(t, wire.V5, overflowing, func(r *rig) {
		first, second := r.subscriber("first", "t", 1), r.subscriber("second", "t", 1)
		accepted := r.publishUntilRefused("t")
		r.wantDrops(nil)
		first.wantDrained(numbers(0, accepted)...)
		second.wantDrained(numbers(0, accepted)...)
	})
}

func TestOfflineGroupWithRoomMissesNothingWhenMemoryOverflows(t *testing.T) {
	simulate(t, wire.V5, overflowing, func(r *rig) {
		r.subscriber("worker", "$share/g/jobs", 1, persistent).disconnect()
		r.subscriber("audit", "jobs", 1, persistent)
		r.subscriber("slow", "t", 1)
		r.publishUntilRefused("t")
		r.equal("verdict", r.connect("other").publish(message("jobs", "job", 1)), wire.QuotaExceeded)
		r.wantDrops(nil)
	})
}
