package embedbroker_test

import (
	"bytes"
	"context"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// A store of this size is not read whole before the broker listens.
func TestDamageInALargeStoreIsNamedAndNeverDelivered(t *testing.T) {
	t.Parallel()
	const count, size, damagedAt = 8000, 5000, 6000
	job := func(n int) string { return padded(strconv.Itoa(n), size) }
	var content []byte
	simulate(t, wire.V5, stored(t), func(r *rig) {
		r.subscriber("worker", workers, 1, persistent).disconnect()
		r.subscriber("other", "other", 1, persistent).disconnect()
		pub := r.connect("pub")
		pub.publishAll("other", 1, "whole")
		pub.publishBatch(count, func(n int) *wire.Publish { return message("jobs", job(n), 1) })
		content = bytes.ReplaceAll(r.storeBytes(), []byte(job(damagedAt)), []byte(job(damagedAt+1)))
	})
	synctest.Test(t, func(t *testing.T) {
		r := &rig{TB: t, version: wire.V5, config: withStore(t, config{}, content)}
		r.config.Logger = r.log.logger(0)
		var err error
		r.broker, err = embedbroker.New(r.config)
		r.equal("New", err, nil)
		r.settle()
		r.wantLogged(r.storePath() + " is damaged")
		r.equal("cannot store", r.broker.Stats().CannotStore, true)
		r.equal("refuses", r.refuses(message("jobs", "new", 1)), true)
		_, err = r.broker.Peek(t.Context(), embedbroker.GroupQueue(workers), count)
		r.equal("whether a peek names the damage", err != nil && strings.Contains(err.Error(), "is damaged"), true)

		got := payloads(r.resume("worker").drain())
		r.equal("payloads", got, numbers(0, len(got)))
		r.atMost("jobs", len(got), damagedAt)
		r.above("jobs", len(got), damagedAt-120) // the page that has the damage is not delivered
		r.resume("other").wantDrained("whole")
		for _, nc := range r.conns {
			_ = nc.Close()
		}
		if err := r.broker.Shutdown(context.Background()); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("Shutdown returned %v, want the damage", err)
		}
	})
}
