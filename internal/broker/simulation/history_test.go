package simulation

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// A moment is the time since the run began. The order of two events at one moment is not known.
type moment = time.Duration

const never moment = math.MaxInt64 / 2

// A period includes both of its ends.
type period struct{ from, to moment }

func instant(at moment) period { return period{at, at} }

func (p period) overlaps(q period) bool { return p.from <= q.to && q.from <= p.to }

// surrounds leaves no doubt about the order at either end.
func (p period) surrounds(q period) bool { return p.from < q.from && q.to < p.to }

// widened begins earlier by d.
func (p period) widened(d time.Duration) period { return period{p.from - d, p.to} }

// A history is all that could be seen of one run from outside the broker.
type history struct {
	scenario
	met situations

	clients  []*client
	messages []*message // by number
	stopped  []stop     // at the moments when the broker lost what was in its memory

	drops map[string]map[embedbroker.DropReason]int // in the log, by client id or group
	// unloggedDrops were in Stats at a crash, which came before the log's next sum.
	unloggedDrops int
	warnings      []warning
	lacksLogLines bool
	memory, disk  usage

	trace  []traceLine
	faults []traceLine
}

func newHistory(s scenario, met situations) *history {
	return &history{scenario: s, met: met, drops: map[string]map[embedbroker.DropReason]int{}}
}

// A warning is a line of the log about a full queue.
type warning struct {
	at          moment
	text, queue string
	publisher   string
}

// A usage lists the periods in which all queues together may have been at their limit.
type usage []peak

// A peak is a size that all queues together were not over during a period.
type peak struct {
	period
	bytes int
}

// during returns the highest peak, or zero if the queues certainly had room.
func (u usage) during(p period) (bytes int) {
	first, _ := slices.BinarySearchFunc(u, p.from, func(x peak, from moment) int {
		if x.to < from {
			return -1
		}
		return 1
	})
	for _, x := range u[first:] {
		if x.from > p.to {
			break
		}
		bytes = max(bytes, x.bytes)
	}
	return bytes
}

// A session is the broker's state for a client id, as the rules say that it must be.
type session struct {
	subscribedAt, endedAt moment
	expiresAt             moment // never while it is connected
	connections           []*connection
}

// A connection is what is known of one.
type connection struct {
	client  *client
	session *session // nil until the broker has let it in
	resumed bool

	open      period    // according to the broker's log
	endCode   wire.Code // of a failure, if the broker ended it
	givenUpAt moment    // from when the client did not use it any more
	// lostOutput says that the broker may have written something that the client never read.
	lostOutput bool
	attempts   []*attempt
}

// A message is one that a client has published.
type message struct {
	number    int
	publisher *client
	topic     string
	qos       byte
	size      int
	expiry    time.Duration // zero for none
	attempts  []*attempt    // more than one only at QoS 2

	acceptedAt  moment // according to the broker's log
	confirmedAt moment // when the publisher read a good acknowledgement
}

// An attempt is one PUBLISH of a message.
type attempt struct {
	*message
	connection         *connection
	sentAt, answeredAt moment
	accepted, refused  bool
	isRepeat           bool // the message had been accepted before
	acksBefore         int  // how many the client had sent on the connection
}

// A receipt is a PUBLISH that a client has read.
type receipt struct {
	*message
	connection *connection
	at         moment
	// isRepeat says that the client still had its packet identifier at QoS 2, and so did not take it again.
	isRepeat bool

	rejected bool
	ackedAt  moment // when the client sent PUBACK or PUBREC
	// handledBy is when the broker had certainly handled that.
	handledBy moment
}

// overhead is no less than what the broker adds to a payload's size for a queued copy.
const overhead = 256

func (m *message) cost() int { return m.size + overhead }

func (m *message) String() string {
	return fmt.Sprintf("message %d (%s to %s, QoS %d, %d bytes)", m.number, m.publisher.id, m.topic, m.qos, m.size)
}

func (m *message) verdict() string {
	if m.acceptedAt == never {
		return "not accepted"
	}
	return fmt.Sprint("accepted at ", m.acceptedAt)
}

// noise fills payloads. Each message starts at another place in it.
var noise = func() []byte {
	b := make([]byte, 256<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}()

const numberSize = 4

// filling is all of the payload but the message's number, which comes first.
func (m *message) filling() []byte { return noise[m.number%(64<<10):][:m.size-numberSize] }

func (m *message) payload() []byte {
	return append(binary.BigEndian.AppendUint32(make([]byte, 0, m.size), uint32(m.number)), m.filling()...)
}
