package embedbroker

import "example.com/mq/internal/broker/report"

// A DropReason says why the broker gave up on one copy of a message.
type DropReason string

// The reasons for a drop. Later releases may add more.
const (
	DropQueueFull    DropReason = "queue-full"    // the queue was full and could slow nobody, or gave up room for others
	DropExpired      DropReason = "expired"       // the message expired while it waited
	DropTooLarge     DropReason = "too-large"     // it was over the subscriber's Maximum Packet Size
	DropOffline      DropReason = "offline"       // QoS 0 is not kept for a subscriber that is offline
	DropRejected     DropReason = "rejected"      // the subscriber acknowledged it with a failure code
	DropSessionEnded DropReason = "session-ended" // its session, or the last in its group, ended first
	DropDenied       DropReason = "denied"        // the subscriber may not read it, or its publisher may not send it and could not be told
	DropNotRetained  DropReason = "not-retained"  // a will was delivered, but there was no room to retain it
	DropPurged       DropReason = "purged"        // [Broker.Purge] dropped it
)

// A Refusal is one way in which the broker says no.
type Refusal struct {
	Op Operation
	// Reason is the name of an MQTT 5 reason code, such as "not-authorized". Before
	// any CONNECT it can also be "timeout", "crowded-out", "tls" or "origin".
	Reason string
}

// An Operation is what a broker can refuse.
type Operation string

// The operations of a [Refusal].
const (
	OpConnect    Operation = "connect"
	OpSubscribe  Operation = "subscribe"
	OpPublish    Operation = "publish"
	OpConnection Operation = "connection" // to go on with one: the broker ended it
)

func (b *Broker) countRefusal(op Operation, reason string) {
	b.report.Refused[report.Refusal{Op: string(op), Reason: reason}]++
}
