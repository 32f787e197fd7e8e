package client

import (
	"context"
	"errors"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/match"
)

// Unsubscribe ends the subscriptions that have exactly these filters. It is no
// error if there was none. Refusals are joined into one error. It splits its
// filters, and gives up on a reply, as [Client.Subscribe] does.
func (c *Client) Unsubscribe(ctx context.Context, filters ...string) error {
	for _, filter := range filters {
		if _, err := match.Parse(filter); err != nil {
			return err
		}
	}
	// A call with a deadline cannot hang, so it need not put the connection at risk
	// by reading on through deliveries that the application no longer wants.
	if _, hasDeadline := ctx.Deadline(); !hasDeadline {
		stop := c.countRequestCall()
		defer stop()
	}
	return c.withConnection(ctx, func(conn *connection) error { return c.unsubscribeOn(ctx, conn, filters) })
}

func (c *Client) unsubscribeOn(ctx context.Context, conn *connection, filters []string) error {
	var refusals []error
	var requests []*request
	properties := withUserProperties(nil, c.config.UnsubscribeUserProperties)
	for len(filters) > 0 {
		packet := &wire.Unsubscribe{Properties: properties}
		n, size := wire.Fit(len(filters), conn.maxPacketSize, wire.Version(conn.version), func(n int) wire.Packet {
			packet.Filters = filters[:n]
			return packet
		})
		filters = filters[n:]
		if size > conn.maxPacketSize {
			refusals = append(refusals, tooLarge(OpUnsubscribe, packet.Filters[0], size, conn.maxPacketSize))
			continue
		}
		r := &request{packet: packet, op: OpUnsubscribe, filters: packet.Filters}
		r.onReply = func(codes []wire.Code, reason string) {
			for i, filter := range r.filters {
				if codes[i].Failed() {
					refusals = append(refusals, refused(OpUnsubscribe, filter, codes[i], reason))
				} else {
					c.mu.Update(func() { delete(c.subscriptions, filter) })
				}
			}
		}
		requests = append(requests, r)
	}
	if err := c.runRequests(ctx, conn, requests); err != nil {
		return err
	}
	return errors.Join(refusals...)
}
