package embedbroker

import (
	"context"
	"errors"
)

// ErrNotConnected is wrapped by the error of [Broker.Kick] for a session that is offline.
var ErrNotConnected = errors.New("not connected")

// ErrNotStored is wrapped by the error for a change that was made in memory, and that
// [Config.DataDir] could not take. The broker goes on trying to store it.
var ErrNotStored = errors.New("it is done, but not stored, so a restart would undo it")

// An Outcome is what a kick or the end of a session does to a client's messages.
type Outcome struct {
	WasConnected bool
	SessionEnds  bool
	// Subscriptions counts those that end with the session.
	Subscriptions int
	// Returned counts its unacknowledged messages that go back to their groups.
	Returned int
	// Kept counts the messages that stay with the session, until it connects again. A group's
	// QoS 2 messages are among them, since MQTT forbids giving those to another member.
	Kept int
	// Dropped counts those that are lost with the session, waiting or unacknowledged.
	Dropped int
	// EndedGroups are those of which it is the last member, in the order of their filters.
	EndedGroups []EndedGroup
	// HasWill says that its will is published: at once if the session ends, and else after its delay.
	HasWill bool
}

// An EndedGroup is one that has lost its last member, and with it its messages.
type EndedGroup struct {
	Filter  string
	Dropped int
}

// Kick ends a client's connection, on MQTT 5 with the reason code 0x98. Its groups take back
// what it has not acknowledged at QoS 1. A session that is not persistent ends too.
func (b *Broker) Kick(ctx context.Context, id string) (Outcome, error) {
	return Outcome{}, errors.ErrUnsupported
}

// PreviewKick returns what [Broker.Kick] would now, and changes nothing.
func (b *Broker) PreviewKick(ctx context.Context, id string) (Outcome, error) {
	return Outcome{}, errors.ErrUnsupported
}

// Forget ends a session, and its connection if it has one.
func (b *Broker) Forget(ctx context.Context, id string) (Outcome, error) {
	return Outcome{}, errors.ErrUnsupported
}

// PreviewForget returns what [Broker.Forget] would now, and changes nothing.
func (b *Broker) PreviewForget(ctx context.Context, id string) (Outcome, error) {
	return Outcome{}, errors.ErrUnsupported
}

// Purged is what [Broker.Purge] does to a queue.
type Purged struct {
	Dropped int
	// Unacknowledged counts the messages that have been sent already, and so stay.
	Unacknowledged int
}

// Purge drops the messages that wait in a queue. Later ones are not touched.
func (b *Broker) Purge(ctx context.Context, q Queue) (Purged, error) {
	return Purged{}, errors.ErrUnsupported
}

// PreviewPurge returns what [Broker.Purge] would now, and changes nothing.
func (b *Broker) PreviewPurge(ctx context.Context, q Queue) (Purged, error) {
	return Purged{}, errors.ErrUnsupported
}
