package embedbroker_test

import (
	"strconv"
	"testing"

	"example.com/mq/internal/mqtt/wire"
)

func TestAskingForRetainedMessagesTakesNoRoomFromOfflineSessions(t *testing.T) {
	simulate(t, wire.V5, config{MaxTotalQueueBytes: 2 << 20}, func(r *rig) {
		pub := r.connect("pub")
		pub.publishBatch(300, func(n int) *wire.Publish { return retained(message("t/"+strconv.Itoa(n), padded("", 10_000), 1)) })
		r.subscriber("offline", "jobs", 1, persistent).disconnect()
		pub.publishBatch(500, bulkyJob)
		r.equal("retained messages", len(r.subscriber("watcher", "t/#", 0).drain()), 300)
		r.wantDrops(nil)
		r.resume("offline").wantDrained(numbers(0, 500)...)
	})
}
