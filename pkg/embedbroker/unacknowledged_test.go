package embedbroker_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
)

const (
	jobWorkers     = "$share/workers/jobs"
	overdueWarning = `level=WARN msg="holds unacknowledged messages" `
)

func (r *rig) wantUnacknowledged(count int, oldest time.Duration) {
	r.Helper()
	s := r.broker.Stats()
	r.equal("unacknowledged, and the oldest", []any{s.Unacknowledged, s.OldestUnacknowledged}, []any{count, oldest})
}

// wantFirstGroup checks the group whose filter comes first.
func (r *rig) wantFirstGroup(backlog, unacknowledged int, oldest time.Duration) {
	r.Helper()
	g := r.broker.Groups()[0]
	r.equal("the group's backlog, unacknowledged, and the oldest",
		[]any{g.Backlog, g.Unacknowledged, g.OldestUnacknowledged}, []any{backlog, unacknowledged, oldest})
}

// overdueWarnings returns the attributes of each, sorted.
func (r *rig) overdueWarnings() (warnings []string) {
	for _, line := range r.log.lines() {
		if attributes, found := strings.CutPrefix(line, overdueWarning); found {
			warnings = append(warnings, attributes)
		}
	}
	slices.Sort(warnings)
	return warnings
}

func TestHungWorkersAreShown(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		r.subscriber("a", jobWorkers, 1)
		r.subscriber("b", jobWorkers, 1)
		working := r.subscriber("c", jobWorkers, 1)
		r.connect("pub").publishAll("jobs", 1, numbers(0, 97)...)
		working.drain()
		r.advance(29 * time.Second)
		r.wantUnacknowledged(65, 29*time.Second)
		r.wantFirstGroup(0, 65, 29*time.Second)
		r.equal("warnings", r.overdueWarnings(), []string{})

		want := []string{"client=a group=" + jobWorkers + " count=33 oldest=30s", "client=b group=" + jobWorkers + " count=32 oldest=30s"}
		r.advance(time.Second)
		r.equal("warnings", r.overdueWarnings(), want)
		r.advance(time.Hour)
		r.equal("warnings an hour later", r.overdueWarnings(), want)
	})
}

func TestUnacknowledgedCopies(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		plain, member := r.subscriber("plain", "jobs", 1), r.subscriber("member", jobWorkers, 1)
		r.subscriber("qos0", "jobs", 0)
		pub := r.connect("pub")
		r.advance(time.Minute)
		r.wantUnacknowledged(0, 0)
		for _, payload := range numbers(0, 3) {
			pub.publishAll("jobs", 1, payload)
			r.advance(time.Second)
		}
		r.wantUnacknowledged(6, 3*time.Second)
		r.wantFirstGroup(0, 3, 3*time.Second)

		copies, jobs := plain.pending(), member.pending()
		member.ack(jobs[1])
		r.wantFirstGroup(0, 2, 3*time.Second)
		member.ack(jobs[0])
		r.wantFirstGroup(0, 1, time.Second)
		r.wantUnacknowledged(4, 3*time.Second)
		plain.ack(copies...)
		r.wantUnacknowledged(1, time.Second)
		member.ack(jobs[2])
		r.advance(time.Minute)
		r.wantUnacknowledged(0, 0)
		r.wantFirstGroup(0, 0, 0)
		r.equal("warnings", r.overdueWarnings(), []string{})
	})
}

func TestQoS2IsUnacknowledgedUntilPubcomp(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		member := r.subscriber("member", jobWorkers, 2)
		r.connect("pub").publishAll("jobs", 2, "x")
		id := member.receive().PacketID
		r.advance(time.Second)
		member.send(&wire.Ack{Type: wire.TypePubrec, PacketID: id})
		member.expect(&wire.Ack{Type: wire.TypePubrel, PacketID: id})
		r.advance(time.Second)
		r.wantUnacknowledged(1, 2*time.Second)
		r.wantFirstGroup(0, 1, 2*time.Second)
		member.send(&wire.Ack{Type: wire.TypePubcomp, PacketID: id})
		r.wantUnacknowledged(0, 0)
		r.wantFirstGroup(0, 0, 0)
	})
}

func TestAgeStartsAgainWithAnotherMember(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		first := r.subscriber("first", jobWorkers, 1, persistent)
		r.connect("pub").publishAll("jobs", 1, "1", "2")
		second := r.subscriber("second", jobWorkers, 1)
		r.advance(20 * time.Second)
		first.die()
		r.advance(20 * time.Second)
		r.wantUnacknowledged(2, 20*time.Second)
		r.wantFirstGroup(0, 2, 20*time.Second)
		r.equal("warnings", r.overdueWarnings(), []string{})
		second.die()
		r.wantUnacknowledged(0, 0)
		r.wantFirstGroup(2, 0, 0)
	})
}

func TestUnacknowledgedOfAnOfflineSession(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		sub, pub := r.subscriber("sub", "news", 1, persistent), r.connect("pub")
		pub.publishAll("news", 1, "sent")
		sub.die()
		pub.publishAll("news", 1, "queued")
		r.advance(time.Minute)
		r.wantUnacknowledged(1, time.Minute)

		sub = r.resume("sub")
		sub.wantPending("sent", "queued")
		r.advance(29 * time.Second)
		r.wantUnacknowledged(2, 89*time.Second)
		r.equal("warnings", r.overdueWarnings(), []string{})
		r.advance(time.Second)
		r.equal("warnings", r.overdueWarnings(), []string{"client=sub count=2 oldest=1m30s"})

		sub.die()
		r.connect("sub")
		r.wantUnacknowledged(0, 0)
	})
}

func TestRestoredFlightsCountFromTheStart(t *testing.T) {
	eachVersion(t, func(t *testing.T, v wire.Version) {
		eachStop(t, v, func(r *rig, again func(*rig, time.Duration) *rig) {
			plain, member := r.subscriber("plain", "jobs", 1, persistent), r.subscriber("member", jobWorkers, 2, persistent)
			r.connect("pub").publishAll("jobs", 2, "x")
			plain.wantPending("x")
			member.wantPending("x")
			r.advance(10 * time.Second)

			r = again(r, time.Hour)
			r.advance(3 * time.Second)
			r.wantUnacknowledged(2, 3*time.Second)
			r.wantFirstGroup(0, 1, 3*time.Second)
			r.resume("plain").wantDrained("x")
			member = r.resume("member")
			member.complete(member.receive())
			r.wantUnacknowledged(0, 0)
			r.wantFirstGroup(0, 0, 0)
		})
	})
}

func TestSlowWorkerIsNamedOnceInTenMinutes(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		worker, pub := r.subscriber("slow", jobWorkers, 1), r.connect("pub")
		for minute := range 25 {
			pub.publishAll("jobs", 1, "x")
			job := worker.receive()
			r.advance(time.Minute)
			worker.ack(job)
			r.equal(fmt.Sprint("warnings in minute ", minute), len(r.overdueWarnings()), 1+minute/10)
		}
	})
}

func TestHangSoonAfterAWarningIsNamedLater(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		worker, pub := r.subscriber("w", "jobs", 1), r.connect("pub")
		pub.publishAll("jobs", 1, "slow")
		r.advance(time.Minute)
		worker.wantDrained("slow")
		pub.publishAll("jobs", 1, "stuck", "stuck")
		r.advance(time.Hour)
		r.equal("warnings", r.overdueWarnings(), []string{"client=w count=1 oldest=30s", "client=w count=2 oldest=9m30s"})
	})
}

func TestUnacknowledgedMessagesCauseNoSysPublishes(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		r.subscriber("member", jobWorkers, 1)
		watcher := r.subscriber("watcher", "$SYS/broker/group/#", 0)
		r.advance(2 * time.Second)
		r.atLeast("the group's topics", len(watcher.pending()), 4)
		r.connect("pub").publishAll("jobs", 1, "x")
		r.advance(5 * time.Second)
		watcher.wantPending()
	})
}

// Each client here holds so many messages that the search for them takes several steps.
func TestSearchForOverdueInSteps(t *testing.T) {
	const clients = 20
	hang := func(r *rig) (subs []*client) {
		for i := range clients {
			subs = append(subs, r.subscriber(fmt.Sprint(i), "jobs", 1))
		}
		r.connect("pub").publishAll("jobs", 1, numbers(0, 200)...)
		return subs
	}
	t.Run("finds all", func(t *testing.T) {
		simulate(t, wire.V5, config{}, func(r *rig) {
			hang(r)
			r.advance(30 * time.Second)
			r.atLeast("warnings after one step", len(r.overdueWarnings()), 1)
			r.below("warnings after one step", len(r.overdueWarnings()), clients)
			r.advance(time.Second)
			r.equal("clients named", len(slices.Compact(r.overdueWarnings())), clients)
		})
	})
	t.Run("ends with Shutdown", func(t *testing.T) {
		simulate(t, wire.V5, config{}, func(r *rig) {
			subs := hang(r)
			r.advance(30 * time.Second)
			before := r.overdueWarnings()
			for _, sub := range subs {
				sub.die()
			}
			r.equal("Shutdown", r.broker.Shutdown(context.Background()), nil)
			r.equal("warnings", r.overdueWarnings(), before)
		})
	})
}
