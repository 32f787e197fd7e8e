package embedbroker_test

import (
	"context"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

type outcome = embedbroker.Outcome

// wantOutcome checks that a preview changes nothing, and that it foretells the change.
func (r *rig) wantOutcome(preview, change func(context.Context, string) (outcome, error), id string, want outcome) {
	r.Helper()
	before := r.broker.Stats()
	got, err := preview(r.Context(), id)
	r.equal("the preview", []any{got, err}, []any{want, nil})
	r.equal("the figures after the preview", r.broker.Stats(), before)
	got, err = change(r.Context(), id)
	r.equal("the outcome", []any{got, err}, []any{want, nil})
	r.settle()
}

func (r *rig) kick(id string, want outcome) {
	r.Helper()
	r.wantOutcome(r.broker.PreviewKick, r.broker.Kick, id, want)
}

func (r *rig) forget(id string, want outcome) {
	r.Helper()
	r.wantOutcome(r.broker.PreviewForget, r.broker.Forget, id, want)
}

func TestKickGivesAStuckMembersJobsToTheOthers(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		watcher := r.subscriber("watcher", "wills", 0)
		stuck := r.subscriber("stuck", workers, 1, persistent, will(message("wills", "gone", 0)))
		r.connect("pub").publishAll("jobs", 1, numbers(0, 3)...)
		stuck.wantPending(numbers(0, 3)...)
		healthy := r.subscriber("healthy", workers, 1)
		r.kick("stuck", outcome{WasConnected: true, Returned: 3, HasWill: true})
		stuck.wantEnded(wire.AdministrativeAction)
		healthy.wantDrained(numbers(0, 3)...)
		watcher.wantPending("gone")
		r.wantDrops(nil)
		r.wantLogged(`msg="admin: kicked a client" client=stuck returned=3 dropped=0`)

		_, err := r.broker.Kick(r.Context(), "stuck")
		r.equal("a second kick", err, embedbroker.ErrNotConnected)
		r.equal("kicks", r.broker.Stats().Kicks, uint64(1))
		r.resume("stuck").wantPending()
	})
}

func TestKickOfTheLastMemberSaysThatItsGroupEnds(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		r.subscriber("only", workers, 1, with(wire.ReceiveMaximum, 2)).subscribe("t", 1)
		pub := r.connect("pub")
		pub.publishAll("jobs", 1, numbers(0, 5)...)
		pub.publishAll("t", 1, "own")
		r.kick("only", outcome{
			WasConnected: true, SessionEnds: true, Subscriptions: 2, Dropped: 1,
			EndedGroups: []embedbroker.EndedGroup{{Filter: workers, Dropped: 5}},
		})
		r.wantDrops(drops{embedbroker.DropSessionEnded: 6})
		r.wantLogged("dropped=6 ended_groups=1")
	})
}

func TestKickSaysWhatAnExpiryWouldLose(t *testing.T) {
	simulate(t, wire.V5, config{MaxSessionExpiry: time.Minute}, func(r *rig) {
		r.subscriber("only", workers, 1, persistent, with(wire.ReceiveMaximum, 2)).subscribe("t", 1)
		pub := r.connect("pub")
		pub.publishAll("jobs", 1, numbers(0, 5)...)
		pub.publishAll("t", 1, "own")
		r.equal("expiry", []any{r.group(workers).Members[0].ExpiresAfter, r.clients(query{ID: "only"})[0].ExpiresAfter}, []any{time.Minute, time.Minute})
		r.kick("only", outcome{WasConnected: true, Returned: 2, Kept: 1, ExpiresAfter: time.Minute, AtRisk: 6})
		r.advance(time.Minute)
		r.wantDrops(drops{embedbroker.DropSessionEnded: 6})
	})
}

func TestKickLeavesQoS2WithTheSession(t *testing.T) {
	simulate(t, wire.V5, stored(t), func(r *rig) {
		r.subscriber("stuck", workers, 2, persistent, with(wire.ReceiveMaximum, 1)).subscribe("t", 1)
		pub := r.connect("pub")
		pub.publishAll("jobs", 2, "job")
		pub.publishAll("t", 1, "stored")
		pub.publishAll("t", 0, "not stored")
		r.equal("at QoS 2", r.group(workers).Members[0].QoS2, 1)
		healthy := r.subscriber("healthy", workers, 2)
		r.kick("stuck", outcome{WasConnected: true, Kept: 2, Dropped: 1})
		r.wantDrops(drops{embedbroker.DropOffline: 1})
		healthy.wantPending()
		r.forget("stuck", outcome{SessionEnds: true, Subscriptions: 2, Dropped: 2})
		r.wantDrops(drops{embedbroker.DropOffline: 1, embedbroker.DropSessionEnded: 2})
		healthy.wantPending()
	})
}

func TestForgetIsStoredWhenItReturns(t *testing.T) {
	for name, isConnected := range map[string]bool{"connected": true, "offline": false} {
		t.Run(name, func(t *testing.T) {
			simulate(t, wire.V5, stored(t), func(r *rig) {
				watcher := r.subscriber("watcher", "wills", 0)
				delayed := carrying(property(wire.WillDelay, 3600), message("wills", "gone", 0))
				c := r.subscriber("c", "jobs", 1, persistent, will(delayed), with(wire.ReceiveMaximum, 2))
				r.connect("pub").publishBatch(3000, bulkyJob)
				c.wantPending("0", "1")
				if !isConnected {
					c.die()
				}
				r.forget("c", outcome{WasConnected: isConnected, SessionEnds: true, Subscriptions: 1, Dropped: 3000, HasWill: true})
				if isConnected {
					c.wantEnded(wire.AdministrativeAction)
				}
				watcher.wantPending("gone")
				r.wantDrops(drops{embedbroker.DropSessionEnded: 3000})
				r.equal("forgets", r.broker.Stats().Forgets, uint64(1))
				r.wantLogged(`msg="admin: forgot a session" client=c returned=0 dropped=3000`)
				r = r.crash(0)
				r.equal("session present", r.connect("c", persistent).connack.SessionPresent, false)
				r.equal("queued", r.broker.Stats().Queued, 0)
			})
		})
	}
}

func TestEveryChangeIsLoggedPastTheQuotaOfWarnings(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		for _, id := range numbers(0, 150) {
			r.connect(id)
			r.kick(id, outcome{WasConnected: true, SessionEnds: true})
			r.wantLogged(`msg="admin: kicked a client" client=` + id + " ")
		}
	})
}
