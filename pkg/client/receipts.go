package client

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/mq/internal/mqtt/pahoconn"
	"example.com/mq/internal/mqtt/wire"
)

// The outbox holds the publishes that await a verdict. The client's lock guards it, and the receipts in it.
type outbox struct {
	// pending holds those that are in the session, by packet identifier.
	pending map[uint16]*Receipt
	// toResend holds those whose session has gone, and which are yet to be sent in another. See resend.go.
	toResend []*Receipt
	// staleIDs holds the identifiers that publishes at QoS 2 had in sessions that have gone.
	staleIDs map[uint16]struct{}

	bytes     int    // of both pending and toResend
	published uint64 // the sequence number of the latest publish
	// outages counts the connections that were lost with publishes pending, since the broker last took one.
	outages int
	// unconfirmed is set when a connection that carried QoS 0 did not close cleanly.
	unconfirmed error
}

func newOutbox() outbox {
	return outbox{pending: map[uint16]*Receipt{}, staleIDs: map[uint16]struct{}{}}
}

func (o *outbox) unsettled() int { return len(o.pending) + len(o.toResend) }

// add records a publish that the session has taken, for the first time or again.
func (o *outbox) add(id uint16, r *Receipt, exchange pahoconn.Exchange) {
	isResent := o.removeFromResend(r)
	if !isResent {
		o.published++
		r.sequence = o.published
		o.bytes += r.size
	}
	r.exchange = exchange
	o.pending[id] = r
}

// removeFromResend takes r out of toResend, and reports whether it was there.
func (o *outbox) removeFromResend(r *Receipt) bool {
	at := slices.Index(o.toResend, r)
	if at < 0 {
		return false
	}
	o.toResend = slices.Delete(o.toResend, at, at+1)
	return true
}

// oldest returns the pending publish that was made first, or nil.
func (o *outbox) oldest() *Receipt {
	var oldest *Receipt
	for _, r := range o.pending {
		if oldest == nil || r.sequence < oldest.sequence {
			oldest = r
		}
	}
	return oldest
}

// checkReply refuses a reply of the wrong type for the publish that has its identifier.
// The session would take a reply of any type as the end of that publish.
func (o *outbox) checkReply(reply pahoconn.Reply) error {
	r := o.pending[reply.PacketID]
	switch {
	case r == nil || reply.Type == r.awaits:
		return nil
	case reply.Type == wire.TypePubrec && r.awaits == wire.TypePubcomp: // the broker may repeat a PUBREC
		return nil
	case reply.Type == wire.TypePuback && r.awaits == wire.TypePubrec && !reply.Code.Failed():
		return ErrNoQoS2
	}
	return errWrongReply(reply.Type, r.awaits)
}

// recordReply applies a reply that the session has seen, from the broker at an address.
// It reports whether the reply was a verdict.
func (o *outbox) recordReply(reply pahoconn.Reply, address string) (settled bool) {
	r := o.pending[reply.PacketID]
	if r == nil {
		return false
	}
	if reply.Type == wire.TypePubrec {
		r.awaits = wire.TypePubcomp
		if r.message == nil { // the broker has the message, and it will not be sent again
			o.outages = 0
		}
	}
	if reply.Code == wire.NoMatchingSubscribers {
		r.unmatched = true
	}
	if reply.Code.Failed() {
		r.err = refused(OpPublish, r.topic, reply.Code, reply.Reason)
	}
	if !r.exchange.Ended() { // a PUBREC that accepts the message is not the last reply
		return false
	}
	delete(o.pending, reply.PacketID)
	r.address = address
	o.settle(r, r.err)
	return true
}

// removeDropped deals with the publishes that were dropped along with a session. Those that
// kept their message wait to be sent again, in their first order. The others fail with the cause.
func (o *outbox) removeDropped(cause error) {
	for id, r := range o.pending {
		if !r.exchange.Ended() {
			continue
		}
		delete(o.pending, id)
		if r.message == nil {
			o.fail(r, cause)
			continue
		}
		o.toResend = append(o.toResend, r)
		if r.message.QoS == 2 {
			o.staleIDs[id] = struct{}{}
		}
	}
	slices.SortFunc(o.toResend, func(a, b *Receipt) int { return cmp.Compare(a.sequence, b.sequence) })
}

// failAll fails every publish, when the client ends.
func (o *outbox) failAll(cause error) {
	for _, r := range o.pending {
		o.fail(r, cause)
	}
	clear(o.pending)
	for _, r := range o.toResend {
		o.fail(r, cause)
	}
	o.toResend = nil
}

// fail settles a publish whose verdict will never be known.
func (o *outbox) fail(r *Receipt, cause error) {
	o.settle(r, fmt.Errorf("the publish to %.200q was not confirmed: %w", r.topic, cause))
}

// settle gives a receipt its result. The caller removes it from pending or toResend.
func (o *outbox) settle(r *Receipt, result error) {
	o.bytes -= r.size
	o.outages = 0
	r.settled = true
	r.err = result
	r.message = nil
}
