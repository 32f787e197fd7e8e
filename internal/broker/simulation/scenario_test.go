package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// A scenario is all that a seed decides before the run.
type scenario struct {
	seed     uint64
	config   embedbroker.Config // without DataDir and Logger
	isStored bool
	duration time.Duration // after which nothing new is published, and everybody comes back
	roles    []role
	stops    []stop
	// inLockstep has the broker finish with each publish before the next is sent.
	inLockstep bool
}

// A stop is an orderly restart of the broker, or a crash.
type stop struct {
	at, downtime time.Duration
	isCrash      bool
}

// A role is how one client behaves.
type role struct {
	id             string
	version        wire.Version
	sessionExpiry  uint32 // in seconds; zero for a clean session
	keepAlive      uint16 // in seconds
	receiveMaximum uint32 // zero for none
	joinsAt        time.Duration
	incidents      []incident

	subscriptions []wire.Subscription // no topic matches two of them
	readsPerTick  int                 // in bytes; zero for all that there is
	jobTime       time.Duration       // between two acknowledgements
	rejects       bool                // some messages, with a failure code

	load *load // nil unless it publishes
}

// A load is what a publisher sends.
type load struct {
	topics           []string
	levels           []byte // of QoS
	window           int    // zero if it sends on without acknowledgements
	burst            int    // the most messages in one tick
	burstsPerSecond  float64
	minSize, maxSize int
	expires          bool // some of its messages do
}

// An incident interrupts a client.
type incident struct {
	kind       incidentKind
	at, length time.Duration
}

type incidentKind string

const (
	pauses       incidentKind = "pauses"             // too briefly to count as stuck
	freezes      incidentKind = "freezes"            // it neither reads nor writes
	hangs        incidentKind = "hangs"              // it reads and pings, and acknowledges nothing
	dies         incidentKind = "dies"               // its socket is closed
	leaves       incidentKind = "leaves"             // with a DISCONNECT
	losesNetwork incidentKind = "loses its network"  // it falls silent, and later connects anew
	startsClean  incidentKind = "leaves its session" // it comes back with Clean Start
)

var topics = []string{"a/0", "a/1", "a/2", "b/0", "b/1", "c/0"}

func isShared(filter string) bool { return strings.HasPrefix(filter, "$share/") }

// matches knows only filters of two levels, and "#".
func matches(filter, topic string) bool {
	if isShared(filter) {
		filter = filter[len("$share/g0/"):]
	}
	return filter == "#" || (filter[0] == '+' || filter[0] == topic[0]) && (filter[2] == '+' || filter[2] == topic[2])
}

func (r role) isSlow() bool { return r.readsPerTick > 0 || r.jobTime > 0 }

// watches reports whether a subscription of the client keeps nothing while it is away.
func (r role) watches(s wire.Subscription) bool {
	return !isShared(s.Filter) && (r.sessionExpiry == 0 || s.QoS == 0)
}

func (s scenario) withoutWatchers() scenario {
	s.roles = slices.Clone(s.roles)
	for i, r := range s.roles {
		if len(r.subscriptions) == 1 && r.watches(r.subscriptions[0]) {
			s.roles[i].joinsAt = never // it stays in the list, so that the others' turns come at the same times
		}
	}
	return s
}

// largestMessage returns a size that no payload is over. A publisher adds a few bytes to tell its messages apart.
func (s scenario) largestMessage() (size int) {
	for _, r := range s.roles {
		if r.load != nil {
			size = max(size, r.load.maxSize+1024)
		}
	}
	return size
}

// queueLimit returns the least size at which a queue is full while all queues together have room.
func (s scenario) queueLimit() int {
	return cmp.Or(s.config.MaxQueueBytes, int(s.config.MaxDiskBytes/4))
}

func (s scenario) margin() int { return max(s.config.MaxTotalQueueBytes/2, 2*s.config.MaxPacketSize) }

func (s scenario) String() string {
	c := s.config
	var b strings.Builder
	fmt.Fprintf(&b, "seed %d: %v, %s, %s, queue %d, total %d, disk %d, packet %d, stored %t, stops %+v",
		s.seed, s.duration, c.WhenFull, c.Strategy, c.MaxQueueBytes, c.MaxTotalQueueBytes, c.MaxDiskBytes, c.MaxPacketSize, s.isStored, s.stops)
	for _, r := range s.roles {
		fmt.Fprintf(&b, "\n  %s: MQTT %v, expiry %d, keep-alive %d", r.id, r.version, r.sessionExpiry, r.keepAlive)
		for _, sub := range r.subscriptions {
			fmt.Fprintf(&b, ", %s at QoS %d", sub.Filter, sub.QoS)
		}
		if len(r.subscriptions) > 0 {
			fmt.Fprintf(&b, ", window %d, reads %d a tick, jobs of %v", r.receiveMaximum, r.readsPerTick, r.jobTime)
		}
		if r.load != nil {
			fmt.Fprintf(&b, ", publishes %+v", *r.load)
		}
	}
	return b.String()
}
