package embedbroker_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

type (
	query            = embedbroker.ClientQuery
	subscriptionInfo = embedbroker.SubscriptionInfo
	memberInfo       = embedbroker.MemberInfo
)

func (r *rig) clients(q query) []embedbroker.ClientInfo {
	r.Helper()
	clients, err := r.broker.Clients(r.Context(), q)
	r.equal("Clients", err, nil)
	return clients
}

func (r *rig) wantClients(q query, want ...string) {
	r.Helper()
	var ids []string
	for _, c := range r.clients(q) {
		ids = append(ids, c.ID)
	}
	r.equal(fmt.Sprintf("clients for %+v", q), ids, want)
}

func (r *rig) group(filter string) embedbroker.GroupInfo {
	r.Helper()
	g, err := r.broker.Group(r.Context(), filter)
	r.equal("Group", err, nil)
	return g
}

func (r *rig) wantNotFound(err error, nearest string) {
	r.Helper()
	notFound, isNotFound := errors.AsType[*embedbroker.NotFoundError](err)
	if !isNotFound {
		r.Fatalf("got %v, want a NotFoundError", err)
	}
	r.equal("the nearest name", notFound.Nearest, nearest)
}

func TestClientsShowsEverySession(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		slow := r.subscriber("slow", "t", 1, with(wire.ReceiveMaximum, 2))
		slow.subscribe("$share/g/a", 0)
		away := r.subscriber("away", "#", 2, persistent)
		r.advance(2 * time.Second)
		away.disconnect()
		r.connect("pub", speaking(wire.V311)).publishAll("t", 1, numbers(0, 5)...)
		r.advance(3 * time.Second)
		r.equal("clients", r.clients(query{}), []embedbroker.ClientInfo{
			{ID: "away", Since: 3 * time.Second, Persistent: true, Subscriptions: []subscriptionInfo{{Filter: "#", QoS: 2}}, Queued: 5},
			{ID: "pub", Connected: true, Address: "pipe", Protocol: "3.1.1", Since: 3 * time.Second},
			{
				ID: "slow", Connected: true, Address: "pipe", Protocol: "5", Since: 5 * time.Second,
				Subscriptions: []subscriptionInfo{{Filter: "$share/g/a"}, {Filter: "t", QoS: 1}},
				Queued:        3, Unacknowledged: 2, OldestUnacknowledged: 3 * time.Second,
			},
		})
	})
}

func TestClientsNarrowsByPattern(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		for _, id := range []string{"a", "aba", "worker-1", "worker-12", "x/[*]"} {
			r.connect(id)
		}
		r.wantClients(query{ID: "worker-1"}, "worker-1")
		r.wantClients(query{ID: "worker-*"}, "worker-1", "worker-12")
		r.wantClients(query{ID: "*r*2"}, "worker-12")
		r.wantClients(query{ID: "a*a"}, "aba")
		r.wantClients(query{ID: "x/[*]"}, "x/[*]")
		r.wantClients(query{ID: "*b*b*"})
		_, err := r.broker.Clients(r.Context(), query{ID: "wroker-12"})
		r.wantNotFound(err, "worker-12")
	})
}

func TestClientsAnswersWhoGetsATopic(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		r.subscriber("all", "#", 0).subscribe("other", 0)
		r.subscriber("member", "$share/g/a/+", 1)
		r.subscriber("later", "a/b", 1, persistent).disconnect()
		r.subscriber("never", "a/b", 0, persistent).disconnect()
		r.subscriber("elsewhere", "a/c", 1)
		r.wantClients(query{Topic: "a/b"}, "all", "later", "member")
		r.wantClients(query{Topic: "$SYS/broker/uptime"})
		r.equal("subscriptions", r.clients(query{ID: "all", Topic: "a/b"})[0].Subscriptions,
			[]subscriptionInfo{{Filter: "#", Matches: true}, {Filter: "other"}})
		_, err := r.broker.Clients(r.Context(), query{Topic: "a/+"})
		r.equal("whether a filter is refused", err != nil, true)
	})
}

func TestClientsKnowsUsersAndTheirRules(t *testing.T) {
	simulate(t, wire.V5, guarded, func(r *rig) {
		r.subscriber("a", "t/#", 1, as("ann"))
		r.subscriber("b", "$share/g/t/#", 1, as("bob"))
		r.subscriber("anonymous", "t/#", 1)
		r.wantClients(query{User: "bob"}, "b")
		r.wantClients(query{User: "*n"}, "a")
		r.wantClients(query{Topic: "t/ann/x"}, "a", "anonymous")
		r.wantClients(query{Topic: "t/ann/x", User: "bob"})
		r.equal("authenticated", r.clients(query{ID: "a"})[0].Authenticated, true)
	})
}

func TestClientsShowsANameThatNobodyChecked(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		r.connect("a", as("ann"), persistent).disconnect()
		r.connect("long", as(strings.Repeat("é", 1000)))
		r.wantClients(query{User: "ann"}, "a")
		all := r.clients(query{})
		r.equal("users", []any{all[0].Authenticated, all[1].User}, []any{false, strings.Repeat("é", 128)})
	})
}

func TestFullQueueNamesWhoWaitsForIt(t *testing.T) {
	simulate(t, wire.V5, config{MaxQueueBytes: 2000}, func(r *rig) {
		r.subscriber("slow", "t", 1, with(wire.ReceiveMaximum, 1))
		r.subscriber("worker", workers, 1, with(wire.ReceiveMaximum, 1))
		for _, topic := range []string{"t", "jobs"} {
			pub := r.connect("to-" + topic)
			for n := range 4 {
				pub.send(pub.numbered(bulky(topic, n, 1)))
			}
		}
		r.wantClients(query{Full: true}, "slow")
		r.equal("the client's", r.clients(query{ID: "slow"})[0].Pressure, embedbroker.Pressure{Full: true, HeldPublishers: []string{"to-t"}})
		r.equal("the group's", r.group(workers).Pressure, embedbroker.Pressure{Full: true, HeldPublishers: []string{"to-jobs"}})
		r.advance(10 * time.Second)
		r.equal("the group's, later", r.group(workers).Pressure, embedbroker.Pressure{Full: true, Stalled: true})
	})
}

func TestGroupTellsAStuckMemberFromASlowOne(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		slow := r.subscriber("slow", workers, 1, with(wire.ReceiveMaximum, 3))
		r.subscriber("stuck", workers, 1, with(wire.ReceiveMaximum, 3), persistent)
		r.subscriber("away", workers, 1, persistent).disconnect()
		r.connect("pub").publishAll("jobs", 1, numbers(0, 10)...)
		r.advance(20 * time.Second)
		slow.ack(slow.pending()[0])
		r.advance(time.Second)
		const age = 21 * time.Second
		want := embedbroker.GroupInfo{
			Filter: workers, Backlog: 3, OldestWaiting: age, Unacknowledged: 6, OldestUnacknowledged: age, Received: 10, Completed: 1,
			Members: []memberInfo{
				{ID: "away", Persistent: true},
				{ID: "slow", Connected: true, Delivered: 4, Unacknowledged: 3, OldestUnacknowledged: age, Silent: time.Second},
				{ID: "stuck", Connected: true, Persistent: true, Delivered: 3, Unacknowledged: 3, OldestUnacknowledged: age, Silent: age},
			},
		}
		r.equal("Group", r.group(workers), want)
		all, err := r.broker.AllGroups(r.Context())
		r.equal("AllGroups", []any{all, err}, []any{[]embedbroker.GroupInfo{want}, nil})
	})
}

func TestMemberThatConnectsAgainIsNoLongerSilent(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		r.subscriber("member", workers, 2, persistent)
		r.connect("pub").publishAll("jobs", 2, "job")
		r.advance(time.Minute)
		r.resume("member")
		r.advance(time.Second)
		m := r.group(workers).Members[0]
		r.equal("age and silence", []time.Duration{m.OldestUnacknowledged, m.Silent}, []time.Duration{time.Minute + time.Second, time.Second})
	})
}

func TestGroupShowsAMemberThatDoesNotRead(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		frozen := r.subscriber("frozen", workers, 0)
		r.advance(time.Minute)
		r.equal("silence with nothing to read", r.group(workers).Members[0].Silent, time.Duration(0))
		r.connect("pub").publishBatch(1000, bulkyJob)
		r.advance(40 * time.Second)
		r.equal("silence", r.group(workers).Members[0].Silent, 40*time.Second)
		frozen.wantDrained(numbers(0, 1000)...)
		r.equal("silence once it has read", r.group(workers).Members[0].Silent, time.Duration(0))
	})
}

func TestMemberOfTwoGroupsShowsEachGroupsOwnMessages(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		member := r.subscriber("member", "$share/g/a", 1)
		member.subscribe("$share/g/b", 1)
		member.subscribe("$share/g/c", 0)
		member.subscribe("plain", 1)
		pub := r.connect("pub")
		for _, topic := range []string{"a", "b", "plain", "a", "c", "b", "a"} {
			pub.publishAll(topic, 1, "x")
		}
		all, err := r.broker.AllGroups(r.Context())
		r.equal("AllGroups", err, nil)
		var got [][2]int
		for _, g := range all {
			got = append(got, [2]int{g.Members[0].Unacknowledged, int(g.Completed)})
		}
		r.equal("unacknowledged and completed", got, [][2]int{{3, 0}, {2, 0}, {0, 1}})
	})
}

func TestAgeOfABacklogThatIsOnlyOnDisk(t *testing.T) {
	eachStop(t, wire.V5, func(r *rig, again func(*rig, time.Duration) *rig) {
		r.subscriber("worker", workers, 1, persistent).disconnect()
		pub := r.connect("pub")
		pub.publishAll("jobs", 1, "first")
		r.advance(time.Minute)
		pub.publishAll("jobs", 1, "second")
		r.equal("age", r.group(workers).OldestWaiting, time.Minute)
		r = again(r, time.Hour)
		r.equal("age after a stop", r.group(workers).OldestWaiting, time.Hour+time.Minute)
	})
}

func TestGroupThatBindsAtOnceShowsItsMembersQueues(t *testing.T) {
	simulate(t, wire.V5, config{Like: "mosquitto"}, func(r *rig) {
		r.subscriber("stuck", workers, 1, with(wire.ReceiveMaximum, 2))
		r.connect("pub").publishAll("jobs", 1, numbers(0, 5)...)
		r.advance(time.Second)
		r.equal("Group", r.group(workers), embedbroker.GroupInfo{
			Filter: workers, Backlog: 3, OldestWaiting: time.Second, Unacknowledged: 2, OldestUnacknowledged: time.Second, Received: 5, BindsAtOnce: true,
			Members: []memberInfo{{ID: "stuck", Connected: true, Delivered: 5, Unacknowledged: 2, OldestUnacknowledged: time.Second, Silent: time.Second}},
		})
		_, err := r.broker.Purge(r.Context(), embedbroker.GroupQueue(workers))
		r.equal("Purge", err, embedbroker.ErrNoBacklog)
	})
}

func TestUnknownNamesGiveTheNearest(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		_, err := r.broker.Kick(r.Context(), "anybody")
		r.wantNotFound(err, "")
		r.subscriber("worker-1", "$share/workers/factory/+/jobs", 1).subscribe("$share/g/t", 1)
		r.subscriber("plain", "t", 1)
		for given, want := range map[string]string{
			"workers": "$share/workers/factory/+/jobs", "/g/t": "$share/g/t", "$share/g/T": "$share/g/t", "t": "$share/g/t", "": "$share/g/t",
		} {
			_, err = r.broker.Group(r.Context(), given)
			r.wantNotFound(err, want)
		}
		_, err = r.broker.Forget(r.Context(), "Worker1")
		r.wantNotFound(err, "worker-1")
	})
}

func TestOperationsFailOnceTheBrokerOrTheContextHasEnded(t *testing.T) {
	simulate(t, wire.V5, stored(t), func(r *rig) {
		r.subscriber("c", workers, 1, persistent)
		each := func(ctx context.Context, want error) {
			r.Helper()
			errorOf := func(_ any, err error) error { return err }
			for _, err := range []error{
				errorOf(r.broker.Clients(ctx, query{})), errorOf(r.broker.AllGroups(ctx)), errorOf(r.broker.Group(ctx, workers)),
				errorOf(r.broker.Peek(ctx, embedbroker.ClientQueue("c"), 1)), errorOf(r.broker.Purge(ctx, embedbroker.ClientQueue("c"))),
				errorOf(r.broker.Kick(ctx, "c")), errorOf(r.broker.Forget(ctx, "c")),
			} {
				r.equal("error", err, want)
			}
		}
		cancelled, cancel := context.WithCancel(r.Context())
		cancel()
		each(cancelled, context.Canceled)
		r.wantClients(query{}, "c")
		r.equal("Shutdown", r.broker.Shutdown(r.Context()), nil)
		each(r.Context(), embedbroker.ErrClosed)
	})
}
