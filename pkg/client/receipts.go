package client

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/mq/internal/mqtt/pahoconn"
	"example.com/mq/internal/mqtt/wire"
)

// The receipt table holds the publishes that await a verdict. The client's lock guards it, and the receipts in it.
type receiptTable struct {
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

func newReceiptTable() receiptTable {
	return receiptTable{pending: map[uint16]*Receipt{}, staleIDs: map[uint16]struct{}{}}
}

func (t *receiptTable) unsettled() int { return len(t.pending) + len(t.toResend) }

// markAllStale is for a session that an earlier process has used, in which any identifier may be taken.
func (t *receiptTable) markAllStale() {
	for id := range uint16(wire.MaxInFlight) {
		t.staleIDs[id+1] = struct{}{}
	}
}

// add records a publish that the session has taken, for the first time or again.
func (t *receiptTable) add(id uint16, r *Receipt, exchange pahoconn.Exchange) {
	isResent := t.removeFromResend(r)
	if !isResent {
		t.published++
		r.sequence = t.published
		t.bytes += r.size
	}
	r.exchange = exchange
	t.pending[id] = r
}

// removeFromResend takes r out of toResend, and reports whether it was there.
func (t *receiptTable) removeFromResend(r *Receipt) bool {
	at := slices.Index(t.toResend, r)
	if at < 0 {
		return false
	}
	t.toResend = slices.Delete(t.toResend, at, at+1)
	return true
}

// oldest returns the pending publish that was made first, or nil.
func (t *receiptTable) oldest() *Receipt {
	var oldest *Receipt
	for _, r := range t.pending {
		if oldest == nil || r.sequence < oldest.sequence {
			oldest = r
		}
	}
	return oldest
}

// checkReply refuses a reply of the wrong type for the publish that has its identifier.
// The session would take a reply of any type as the end of that publish.
func (t *receiptTable) checkReply(reply pahoconn.Reply) error {
	r := t.pending[reply.PacketID]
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
func (t *receiptTable) recordReply(reply pahoconn.Reply, address string) (settled bool) {
	r := t.pending[reply.PacketID]
	if r == nil {
		return false
	}
	if reply.Type == wire.TypePubrec {
		r.awaits = wire.TypePubcomp
		if r.message == nil { // the broker has the message, and it will not be sent again
			t.outages = 0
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
	delete(t.pending, reply.PacketID)
	r.address = address
	t.settle(r, r.err)
	return true
}

// removeDropped deals with the publishes that were dropped along with a session. Those that
// kept their message wait to be sent again, in their first order. The others fail with the cause.
func (t *receiptTable) removeDropped(cause error) {
	for id, r := range t.pending {
		if !r.exchange.Ended() {
			continue
		}
		delete(t.pending, id)
		if r.message == nil {
			t.fail(r, cause)
			continue
		}
		t.toResend = append(t.toResend, r)
		if r.message.QoS == 2 {
			t.staleIDs[id] = struct{}{}
		}
	}
	slices.SortFunc(t.toResend, func(a, b *Receipt) int { return cmp.Compare(a.sequence, b.sequence) })
}

// failAll fails every publish, when the client ends.
func (t *receiptTable) failAll(cause error) {
	for _, r := range t.pending {
		t.fail(r, cause)
	}
	clear(t.pending)
	for _, r := range t.toResend {
		t.fail(r, cause)
	}
	t.toResend = nil
}

// fail settles a publish whose verdict will never be known.
func (t *receiptTable) fail(r *Receipt, cause error) {
	t.settle(r, fmt.Errorf("the publish to %.200q was not confirmed: %w", r.topic, cause))
}

// settle gives a receipt its result. The caller removes it from pending or toResend.
func (t *receiptTable) settle(r *Receipt, result error) {
	t.bytes -= r.size
	t.outages = 0
	r.settled = true
	r.err = result
	r.message = nil
}
