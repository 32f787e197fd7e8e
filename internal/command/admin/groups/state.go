package groups

import (
	"slices"
	"time"

	"example.com/mq/internal/connect/adminapi"
)

// A state is one word for how a group or a member is doing. Scripts read these.
type state string

const (
	ok      state = "ok"
	silent  state = "silent"  // a member has had messages for a while, and has acknowledged or read none
	stuck   state = "stuck"   // it has done so for StuckAfter; of a group, one of its members has
	offline state = "offline" // a member is not connected; of a group, none is
	full    state = "full"
	stalled state = "stalled"
)

const silentAfter = 5 * time.Second

// memberState goes by silence and not by the age of messages, which is also high
// for a member that is working through many slow jobs.
func (o Options) memberState(m adminapi.Member) state {
	switch {
	case !m.Connected:
		return offline
	case m.Silent.Duration() >= o.StuckAfter:
		return stuck
	case m.Silent.Duration() >= silentAfter:
		return silent
	}
	return ok
}

func (o Options) groupState(g adminapi.Group) state {
	switch {
	case !hasConnectedMember(g):
		return offline
	case g.Stalled:
		return stalled
	case g.Full:
		return full
	case slices.ContainsFunc(g.Members, func(m adminapi.Member) bool { return o.memberState(m) == stuck }):
		return stuck
	}
	return ok
}

func hasConnectedMember(g adminapi.Group) bool {
	return slices.ContainsFunc(g.Members, func(m adminapi.Member) bool { return m.Connected })
}

// holdsOffline reports whether messages wait for a member that is away. A group that binds
// at once deals to such a member too, and does not say whose its backlog is.
func holdsOffline(g adminapi.Group, m adminapi.Member) bool {
	return !m.Connected && (m.InFlight > 0 || g.BindsAtOnce && g.Backlog > 0)
}

// An urgency orders what is drawn, with the greatest first.
type urgency int

const (
	fine urgency = iota
	doubtful
	needsAttention
	// urgent is for what is certain to be holding up work or publishers.
	urgent
)

func (o Options) memberUrgency(g adminapi.Group, m adminapi.Member) urgency {
	s := o.memberState(m)
	switch {
	case s == stuck:
		return urgent
	case holdsOffline(g, m):
		return needsAttention
	case s == silent:
		return doubtful
	}
	return fine
}

func (o Options) groupUrgency(g adminapi.Group) urgency {
	most := pressureUrgency(g.Pressure)
	if g.Backlog > 0 && !hasConnectedMember(g) {
		most = max(most, needsAttention)
	}
	for _, m := range g.Members {
		most = max(most, o.memberUrgency(g, m))
	}
	return most
}

func pressureUrgency(p adminapi.Pressure) urgency {
	switch {
	case p.Stalled:
		return urgent
	case p.Full:
		return needsAttention
	}
	return fine
}
