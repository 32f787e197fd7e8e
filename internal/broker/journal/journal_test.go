package journal_test

import (
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"example.com/mq/internal/broker/budget"
	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
	"example.com/mq/internal/store"
	"example.com/mq/internal/store/storetest"
)

// A running journal commits to a back end in memory. The broker's own tests cover the file.
type running struct {
	*journal.Journal
	lock     sync.Mutex
	disk     budget.Pool
	snapshot *journal.Snapshot
	results  chan error // of each commit
}

func start(t *testing.T, backend store.Backend) *running {
	t.Helper()
	r := &running{results: make(chan error, 100)}
	c := clock.New(&r.lock)
	j, snapshot, err := journal.Open(backend, c, report.New(slog.New(slog.DiscardHandler), c), &r.disk)
	if err != nil {
		t.Fatal(err)
	}
	r.Journal, r.snapshot = j, snapshot
	j.StartRecording()
	go j.Run(&r.lock, journal.Hooks{Started: func() {}, Finished: func(err error) { r.results <- err }})
	t.Cleanup(func() { r.locked(j.Freeze) })
	return r
}

func (r *running) locked(f func()) {
	r.lock.Lock()
	defer r.lock.Unlock()
	f()
}

func TestFailedCommitIsTriedAgainAndPromisesNothingMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := &storetest.Memory{}
		errFull := errors.New("the disk is full")
		backend.FailWith(errFull)
		j := start(t, backend)
		var commit journal.Commit
		j.locked(func() {
			j.AddGroup("$share/g/jobs")
			commit = j.Request()
		})
		if err := <-j.results; !errors.Is(err, errFull) {
			t.Fatalf("the first commit gave %v, want %v", err, errFull)
		}
		j.locked(func() {
			if j.IsDone(commit) || !errors.Is(j.Err(), errFull) {
				t.Errorf("after the failure, IsDone is %t and Err is %v", j.IsDone(commit), j.Err())
			}
		})

		backend.FailWith(nil)
		if err := <-j.results; err != nil {
			t.Fatalf("the next try gave %v", err)
		}
		j.locked(func() {
			if !j.IsDone(commit) || j.Err() != nil {
				t.Errorf("after the next try, IsDone is %t and Err is %v", j.IsDone(commit), j.Err())
			}
		})
		var filters []string
		for _, filter := range start(t, backend).snapshot.Groups() {
			filters = append(filters, filter)
		}
		if !slices.Equal(filters, []string{"$share/g/jobs"}) {
			t.Errorf("the stored groups are %q, want the one that was added", filters)
		}
	})
}

func TestMessageCountsOnceAndForAsLongAsACopyIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := &storetest.Memory{}
		j := start(t, backend)
		const size = 10_000
		change := func(f func(), wantMessages int64, wantDeliveries int) {
			t.Helper()
			j.locked(f)
			synctest.Wait()
			got, _ := backend.Load() // it cannot fail in memory
			deliveries := 0
			for _, q := range got.Queues {
				deliveries += q.Waiting
			}
			if want := wantMessages*size + int64(wantDeliveries*message.FixedCost); j.disk.Used() != want || deliveries != wantDeliveries {
				t.Fatalf("%d deliveries take %d bytes, want %d that take %d", deliveries, j.disk.Used(), wantDeliveries, want)
			}
		}
		d := message.Delivery{Message: (&message.Message{Payload: make([]byte, size)}).Keep()}
		var first, second message.Delivery
		change(func() {
			first = journal.MarkForQueue(d, journal.QueueID(j.AddGroup("$share/a/jobs")))
			second = journal.MarkForQueue(d, journal.QueueID(j.AddGroup("$share/b/jobs")))
			j.Ref(first)
			j.Ref(second)
		}, 1, 2)
		change(func() { // as when it moves from a backlog to a flight
			j.Ref(first)
			j.Unref(first)
		}, 1, 2)
		change(func() { j.Unref(first) }, 1, 1)
		change(func() { j.Unref(second) }, 0, 0)
	})
}
