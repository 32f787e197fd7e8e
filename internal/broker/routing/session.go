package routing

import (
	"iter"
	"maps"
	"sync/atomic"
	"time"

	"github.com/gammazero/deque"

	"example.com/mq/internal/broker/backlog"
	"example.com/mq/internal/broker/budget"
	"example.com/mq/internal/broker/clock"
	"example.com/mq/internal/broker/flight"
	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
)

// A Session is what the broker holds for one client id, connected or not.
type Session struct {
	*services
	id                string
	user              string        // its owner; empty if it is anonymous
	claimedUser       string        // see [Terms]
	client            *Client       // nil while offline
	left              time.Duration // when it went offline
	permissions       Permissions   // nil allows everything
	permissionChanges uint64        // counts the calls of SetPermissions

	subscriptionBytes int
	offlineBytes      int // what the budget has been charged for it

	stored      journal.SessionID
	firstCommit journal.Commit // the one that first stores it

	expiry      uint32 // in seconds; zero ends it with its connection
	willDelay   uint32 // in seconds
	expiryTimer *clock.Event
	will        *message.Message
	willTimer   *clock.Event

	subscriptions map[string]*Subscription
	memberships   []*Subscription            // those of them that are shared
	awaitingRoom  deque.Deque[*Subscription] // memberships that its groups have passed over
	groupsFirst   bool                       // the last message sent was not a group's
	ended         bool

	// These belong to offlineQueues.
	offlineAt          int32 // 1 + its place there, or zero
	reclaimable        int64 // bytes, as of the last update
	reclaimableFlights int64 // the part of those that has been sent

	// These belong to routeTable.findRecipients.
	recipientAt int32  // 1 + its place among the recipients of the message in hand, or zero
	deniedIn    uint64 // the last search whose message it may not read

	backlog    backlog.FIFO
	queue      queue // of backlog
	flights    flight.Table[Group]
	overdue    overdueHistory
	unreleased map[uint16]unreleased
}

// A sessionTable holds every session, by client id.
type sessionTable struct {
	byID                     map[string]*Session
	connected, peakConnected int
}

func (t *sessionTable) add(sv *services, id, user string) *Session {
	s := &Session{services: sv, id: id, user: user}
	s.queue.init(sv, report.Client(id), s, &s.backlog)
	t.byID[id] = s
	return s
}

func (t *sessionTable) remove(s *Session) {
	delete(t.byID, s.id)
	s.ended = true
	s.offline.update(s)
	s.updateOfflineBytes()
}

func (t *sessionTable) attach(s *Session, c *Client) {
	s.client = c
	s.reclaimableFlights = 0
	s.overdue.connected = flight.TickAt(s.clock.Now())
	s.offline.update(s)
	c.Publisher.ClientID, c.Publisher.Own = s.id, &s.queue.pressure
	t.connected++
	t.peakConnected = max(t.peakConnected, t.connected)
}

func (t *sessionTable) detach(s *Session) {
	s.client = nil
	s.left = s.clock.Now()
	s.offline.update(s)
	t.connected--
}

// Session returns nil if the client id has none.
func (r *Router) Session(clientID string) *Session { return r.sessions.byID[clientID] }

// Sessions ranges over all of them, in no order.
func (r *Router) Sessions() iter.Seq[*Session] { return maps.Values(r.sessions.byID) }

// Connected returns how many sessions have a client.
func (r *Router) Connected() int { return r.sessions.connected }

// ID returns the client id.
func (s *Session) ID() string { return s.id }

// User returns the session's owner, or "" if it is anonymous.
func (s *Session) User() string { return s.user }

// Conn returns nil while the session is offline.
func (s *Session) Conn() Conn {
	if s.client == nil {
		return nil
	}
	return s.client.Conn
}

// Expiry returns for how many seconds the session outlasts its connection.
func (s *Session) Expiry() uint32 { return s.expiry }

// SetExpiry changes Expiry, for a client that is about to disconnect.
func (s *Session) SetExpiry(seconds uint32) { s.expiry = seconds }

// IsStored reports whether the session outlasts a restart.
func (s *Session) IsStored() bool { return s.stored != 0 }

func (s *Session) setStored(id journal.SessionID) {
	s.stored = id
	if id != 0 {
		s.queue.store(journal.QueueID(id))
	}
}

// Progress returns the count of bytes by which the session's queue is seen to drain.
func (s *Session) Progress() *atomic.Int64 { return s.queue.pressure.Written() }

// HasUndelivered reports whether a message waits for the session or is on its way there.
func (s *Session) HasUndelivered() bool {
	for g := range s.groups {
		if g.queue.len()+g.returning.Len() > 0 {
			return true
		}
	}
	return s.queue.len() > 0 || s.flights.Len() > 0
}

// groups ranges over those that the session is a member of.
func (s *Session) groups(yield func(*Group) bool) {
	for _, member := range s.memberships {
		if !yield(member.Group()) {
			return
		}
	}
}

// CancelWill discards the will, if there is one.
func (s *Session) CancelWill() {
	s.willTimer.Stop()
	s.will, s.willTimer = nil, nil
}

// updateOfflineBytes brings the session's part of the budget up to date. One that can outlast
// its connection counts while it is connected too, since it cannot be refused afterwards.
func (s *Session) updateOfflineBytes() {
	cost := 0
	if s.expiry != 0 && !s.ended {
		cost = budget.SessionCost(s.id, s.user, s.will) + s.subscriptionBytes + budget.UnreleasedOverhead*len(s.unreleased)
	}
	s.budget.AddOffline(cost - s.offlineBytes)
	s.offlineBytes = cost
}

// save stores the session itself, if it is one that is stored.
func (s *Session) save() {
	s.journal.SaveSession(s.stored, journal.Session{
		ClientID: s.id, User: s.user, Expiry: s.expiry,
		Connected: s.client != nil, Left: s.left,
		Will: s.will, WillDelay: s.willDelay,
	})
}

// GateOnChanges holds back the client's next packets until this request's changes are
// on disk, if the session is stored.
func (s *Session) GateOnChanges() {
	if s.IsStored() {
		s.client.Outbox.GateOnChanges()
	}
}
