package embedbroker_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	mqtt "example.com/mq/pkg/client"
	"example.com/mq/pkg/embedbroker"
)

// workUntil takes jobs on one connection after another. Two that have the same id take each other over.
func (r *rig) workUntil(ctx context.Context, id, filter string, done *sync.Map) {
	for ctx.Err() == nil {
		c, err := mqtt.Dial(ctx, mqtt.Config{Address: r.address, ClientID: id, Persistent: true, ReceiveMaximum: 20, NoReconnect: true})
		if err != nil {
			continue
		}
		_, err = c.Subscribe(ctx, mqtt.Subscription{Filter: filter, QoS: 1})
		for err == nil {
			var job *mqtt.Delivery
			job, err = c.Receive(ctx)
			if err == nil {
				done.Store(string(job.Payload), true)
				err = job.Ack()
			}
		}
		c.Close()
	}
}

// operateAtRandom returns how many messages it has purged.
func (r *rig) operateAtRandom(random *rand.Rand, filter string) (purged int, err error) {
	ctx, b, id := r.Context(), r.broker, fmt.Sprint("worker-", random.IntN(2))
	switch n := random.IntN(20); {
	case n < 2:
		var p embedbroker.Purged
		p, err = b.Purge(ctx, embedbroker.GroupQueue(filter))
		purged = p.Dropped
	case n < 4:
		_, err = b.Kick(ctx, id)
	case n < 6:
		_, err = b.Forget(ctx, id)
	case n < 12:
		_, err = b.Peek(ctx, embedbroker.GroupQueue(filter), 1+random.IntN(1000))
	case n < 16:
		_, err = b.AllGroups(ctx)
	default:
		_, err = b.Clients(ctx, query{Topic: "1"})
	}
	if _, isGone := errors.AsType[*embedbroker.NotFoundError](err); isGone || errors.Is(err, embedbroker.ErrNotConnected) {
		err = nil
	}
	return purged, err
}

func TestOperationsUnderLoadAccountForEveryMessage(t *testing.T) {
	t.Parallel()
	const count, filter = 10_000, "$share/g/#"
	for _, strategy := range []embedbroker.Strategy{embedbroker.RoundRobin, embedbroker.HashTopic} {
		t.Run(string(strategy), func(t *testing.T) {
			c := littleMemory(t)
			c.Strategy = strategy
			r := listen(t, wire.V5, c)
			r.subscriber("keeper", filter, 1, persistent).disconnect()
			var done sync.Map
			var workers, operator sync.WaitGroup
			working, stopWorking := context.WithCancel(t.Context())
			operating, stopOperating := context.WithCancel(t.Context())
			defer workers.Wait()
			defer operator.Wait()
			defer stopWorking()
			defer stopOperating()
			workers.Go(func() { r.workUntil(working, "worker-0", filter, &done) })
			workers.Go(func() { r.workUntil(working, "worker-1", filter, &done) })
			workers.Go(func() { r.workUntil(operating, "worker-1", filter, &done) })
			purged := 0
			operator.Go(func() {
				for random := rand.New(rand.NewPCG(1, 2)); operating.Err() == nil; {
					dropped, err := r.operateAtRandom(random, filter)
					purged += dropped
					if err != nil {
						t.Error(err)
					}
				}
			})
			r.connect("pub").publishBatch(count, func(n int) *wire.Publish { return bulky(strconv.Itoa(n%50), n, 1) })
			stopOperating()
			operator.Wait()
			r.equal("Await", r.broker.Await(t.Context(), func(s embedbroker.Stats) bool { return s.Queued == 0 || s.CannotStore }), nil)

			g, stats := r.group(filter), r.broker.Stats()
			r.equal("received, and completed or purged", []int{int(g.Received), int(g.Completed) + purged}, []int{count, count})
			r.equal("drops", int(stats.Dropped[embedbroker.DropPurged]), purged)
			r.equal("bytes on disk", stats.DiskBytes, int64(0))
			taken := 0
			for range done.Range {
				taken++
			}
			r.atLeast("jobs that a worker got", taken, count-purged)
		})
	}
}
