package embedbroker

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"example.com/mq/internal/broker/routing"
)

// GroupInfo is a snapshot of one shared group, with its members.
type GroupInfo struct {
	Filter  string // with its prefix
	Backlog int    // messages that wait for a member
	// OldestWaiting is the time since the first of them was published, or zero for none.
	OldestWaiting time.Duration
	// These are as in [Stats], for the messages that the group has sent to its members.
	Unacknowledged       int
	OldestUnacknowledged time.Duration

	// These count from when the group began, or the broker started.
	Received    uint64 // messages that it has taken
	Completed   uint64 // those that a member has acknowledged, or was sent at QoS 0
	Redelivered uint64 // those that came back from a member

	// BindsAtOnce says that the group keeps no backlog, as under the dialect of mosquitto.
	// Its messages wait in its members' own queues, and the figures here are sums of those.
	BindsAtOnce bool

	Pressure
	// Members are in the order of their ids.
	Members []MemberInfo
}

// MemberInfo is one session's part in a group.
type MemberInfo struct {
	ID        string
	Connected bool
	// Persistent says that it stays a member when its connection ends.
	Persistent bool
	// ExpiresAfter is as in [ClientInfo].
	ExpiresAfter time.Duration
	// Delivered counts the messages that the group has sent it since it joined, or the broker started.
	Delivered uint64
	// These are as in [Stats], for the messages that it has from this group.
	Unacknowledged       int
	OldestUnacknowledged time.Duration
	// QoS2 counts those of them that no other member may get, since they have QoS 2.
	QoS2 int
	// Silent is how long it has held such messages without acknowledging anything. It tells a member
	// that is stuck from one that is working through many slow jobs. If it holds none, as at QoS 0,
	// Silent is how long the group has waited for it to read its connection.
	Silent time.Duration
}

// Group describes the group of a filter such as "$share/workers/jobs". If there is none,
// the error is a [*NotFoundError].
func (b *Broker) Group(ctx context.Context, filter string) (GroupInfo, error) {
	groups, err := b.surveyGroups(ctx, func() (iter.Seq[*routing.Group], error) {
		g, err := b.findGroup(ctx, filter)
		return slices.Values([]*routing.Group{g}), err
	})
	if err != nil {
		return GroupInfo{}, err
	}
	return groups[0], nil
}

// AllGroups is [Broker.Group] for each, in the order of their filters. [Broker.Groups] is
// cheaper, and leaves out the members.
func (b *Broker) AllGroups(ctx context.Context) ([]GroupInfo, error) {
	return b.surveyGroups(ctx, func() (iter.Seq[*routing.Group], error) { return b.router.Groups(), nil })
}

// A groupSurvey describes some groups.
type groupSurvey struct {
	*Broker
	found []*GroupInfo
	// flights saves going through those of a session once for each of its groups.
	flights map[*routing.Session]map[*routing.Group]routing.Flights
	// oldest has the search for the first message of each queue, which may be on disk.
	oldest []oldestOf
}

type oldestOf struct {
	group *GroupInfo
	*routing.Peek
}

// surveyGroups calls choose under the lock.
func (b *Broker) surveyGroups(ctx context.Context, choose func() (iter.Seq[*routing.Group], error)) ([]GroupInfo, error) {
	survey := groupSurvey{Broker: b, flights: map[*routing.Session]map[*routing.Group]routing.Flights{}}
	err := b.operate(ctx, func() error {
		groups, err := choose()
		if err != nil {
			return err
		}
		for g := range groups {
			survey.addGroup(g)
			if err := b.checkRunning(ctx); err != nil {
				return err
			}
		}
		return survey.addOldest(ctx)
	})
	if err != nil {
		return nil, err
	}
	groups := sortedBy(survey.found, func(g *GroupInfo) string { return g.Filter })
	for _, g := range groups {
		slices.SortFunc(g.Members, func(x, y MemberInfo) int { return strings.Compare(x.ID, y.ID) })
		slices.Sort(g.HeldPublishers)
	}
	return groups, nil
}

func (v *groupSurvey) addGroup(g *routing.Group) {
	stats, members := g.Stats(), g.Members()
	info := &GroupInfo{
		Filter: stats.Filter, Backlog: stats.Backlog, Redelivered: stats.Redelivered,
		Unacknowledged: stats.Unacknowledged, OldestUnacknowledged: stats.OldestUnacknowledged,
		BindsAtOnce: g.BindsAtOnce(), Pressure: pressureOf(g.DescribeFull()), Members: make([]MemberInfo, 0, len(members)),
	}
	info.Received, info.Completed = g.Throughput()
	v.found = append(v.found, info)
	v.lookForOldest(info, g)
	for _, member := range members {
		if !member.HasLeft() {
			v.addMember(info, member)
		}
		v.mu.yield()
	}
	if info.BindsAtOnce {
		info.Completed = info.Received - min(info.Received, uint64(info.Backlog+info.Unacknowledged))
	}
}

func (v *groupSurvey) addMember(group *GroupInfo, member *routing.Subscription) {
	s := member.Session()
	if v.flights[s] == nil {
		v.flights[s] = s.FlightsByGroup()
	}
	flights := v.flights[s][member.Group()]
	if group.BindsAtOnce {
		flights = s.Flights()
		group.Backlog += s.Waiting()
		group.Unacknowledged += flights.Count
		group.OldestUnacknowledged = max(group.OldestUnacknowledged, flights.OldestAge)
		v.lookForOldest(group, s)
	}
	group.Members = append(group.Members, MemberInfo{
		ID: s.ID(), Connected: member.IsConnected(), Persistent: s.Expiry() != 0, ExpiresAfter: s.ExpiresAfter(),
		Delivered: member.Delivered(), Unacknowledged: flights.Count, OldestUnacknowledged: flights.OldestAge, QoS2: flights.QoS2,
		Silent: cmp.Or(flights.Silent, member.Unread()),
	})
}

func (v *groupSurvey) lookForOldest(group *GroupInfo, in queueOwner) {
	if in.Waiting() > 0 {
		v.oldest = append(v.oldest, oldestOf{group, in.Peek(routing.PeekLimits{Count: 1, KeepsExpired: true})})
	}
}

// addOldest leaves out the age of a backlog that cannot be read. The log and [Stats.CannotStore] tell of that.
func (v *groupSurvey) addOldest(ctx context.Context) error {
	for _, oldest := range v.oldest {
		if err := v.awaitPeek(ctx, oldest.Peek); err != nil {
			return err
		}
		for _, d := range oldest.Found {
			oldest.group.OldestWaiting = max(oldest.group.OldestWaiting, v.clock.Now()-d.Arrived)
		}
	}
	return nil
}
