package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/match"
)

// A Subscription is a filter with its options. All but QoS need MQTT 5.
type Subscription struct {
	Filter string
	QoS    byte // the highest to deliver at
	// NoLocal leaves out this client's own messages. A shared filter cannot have it.
	NoLocal bool
	// RetainAsPublished keeps the publisher's retain flag on live messages.
	RetainAsPublished bool
	RetainHandling    RetainHandling
	// ID, unless zero, comes back in each matching [Delivery].
	ID int
}

// RetainHandling says when a subscription gets the retained messages.
type RetainHandling byte

// The choices of [RetainHandling].
const (
	RetainedAlways RetainHandling = 0 // on every subscribe
	RetainedIfNew  RetainHandling = 1 // unless the session had the subscription already
	RetainedNever  RetainHandling = 2
)

// A Grant is the broker's answer to one subscription.
type Grant struct {
	QoS byte  // which may be lower than was asked for
	Err error // a [*RefusedError], or nil
}

func (s Subscription) check() error {
	filter, err := match.Parse(s.Filter)
	switch {
	case err != nil:
		return err
	case s.QoS > 2:
		return errQoS(s.QoS)
	case s.RetainHandling > RetainedNever:
		return fmt.Errorf("there is no retain handling %d", s.RetainHandling)
	case s.ID < 0 || s.ID > wire.MaxVarint:
		return fmt.Errorf("the subscription identifier is %d, but must be between 1 and %d", s.ID, wire.MaxVarint)
	case s.NoLocal && filter.Shared(): // [MQTT-3.8.3-4]
		return fmt.Errorf("No Local cannot be set on the shared filter %.200q", s.Filter) //nolint:staticcheck // the option's name
	}
	return nil
}

// A granted subscription is as it was asked for, with the QoS that it last got.
type granted struct {
	Subscription
	grantedQoS byte
}

// Subscribe returns one grant for each subscription, and the refusals joined
// into one error. What was granted is restored after a reconnect. On any other
// error there are no grants, though some subscriptions may have been made.
//
// A SUBSCRIBE holds at most eight filters, which is all that some brokers take, and
// keeps to the broker's [Limits] on size and QoS. If its SUBACK does not come, the
// error is a [*NoReplyError]; see [Config.ReplyTimeout]. With more than eight filters, up to
// 256 MiB of retained messages can come before it returns. For more, receive meanwhile.
func (c *Client) Subscribe(ctx context.Context, subscriptions ...Subscription) ([]Grant, error) {
	for _, s := range subscriptions {
		if err := s.check(); err != nil {
			return nil, err
		}
	}
	stop := c.countRequestCall()
	defer stop()
	var grants []Grant
	err := c.withConnection(ctx, func(conn *connection) (err error) {
		grants, err = c.subscribeOn(ctx, conn, subscriptions)
		return err
	})
	return grants, err
}

// subscribeOn subscribes on one connection. What the broker's limits rule out is refused without being sent.
func (c *Client) subscribeOn(ctx context.Context, conn *connection, subscriptions []Subscription) ([]Grant, error) {
	grants := make([]Grant, len(subscriptions))
	var allowed []int // indexes into subscriptions
	for i, s := range subscriptions {
		if c.config.Bridge && conn.version != V5 {
			s.NoLocal, s.RetainAsPublished, s.RetainHandling = false, false, RetainedAlways
		}
		if conn.version != V5 && s != (Subscription{Filter: s.Filter, QoS: s.QoS}) {
			return nil, errNeedsV5("a subscription option other than QoS", conn.version)
		}
		if code := conn.unsupported(s); code.Failed() {
			grants[i].Err = refused(OpSubscribe, s.Filter, code, "")
		} else {
			allowed = append(allowed, i)
		}
	}
	var requests []*request
	for len(allowed) > 0 {
		r, size := c.subscribeRequest(conn, subscriptions, allowed)
		taken := allowed[:len(r.filters)]
		allowed = allowed[len(taken):]
		if size > conn.maxPacketSize {
			grants[taken[0]].Err = tooLarge(OpSubscribe, r.filters[0], size, conn.maxPacketSize)
			continue
		}
		r.onReply = func(codes []wire.Code, reason string) {
			for n, i := range taken {
				grants[i] = c.recordGrant(subscriptions[i], codes[n], reason)
			}
		}
		requests = append(requests, r)
	}
	if err := c.runRequests(ctx, conn, requests); err != nil {
		return nil, err
	}
	var refusals []error
	for _, g := range grants {
		refusals = append(refusals, g.Err)
	}
	return grants, errors.Join(refusals...)
}

// unsupported returns the code for a feature that the CONNACK ruled out.
func (conn *connection) unsupported(s Subscription) wire.Code {
	filter, _ := match.Parse(s.Filter) // Subscribe has checked it
	switch {
	case filter.Shared() && !conn.allows(wire.SharedAvailable):
		return wire.SharedNotSupported
	case filter.HasWildcard() && !conn.allows(wire.WildcardsAvailable):
		return wire.WildcardsNotSupported
	case s.ID != 0 && !conn.allows(wire.SubscriptionIDsAvailable):
		return wire.SubscriptionIDsForbidden
	}
	return wire.Success
}

// subscribeRequest takes as many of the chosen subscriptions as one packet can
// hold, and at least one. They must have the same identifier, since a packet has only one.
func (c *Client) subscribeRequest(conn *connection, all []Subscription, chosen []int) (r *request, size int) {
	id := all[chosen[0]].ID
	packet := &wire.Subscribe{}
	if id != 0 {
		packet.Properties = packet.Properties.WithInt(wire.SubscriptionID, uint32(id))
	}
	packet.Properties = withUserProperties(packet.Properties, c.config.SubscribeUserProperties)
	var candidates []wire.Subscription
	for _, i := range chosen {
		s := all[i]
		if s.ID != id || len(candidates) == wire.FiltersAtOnce {
			break
		}
		// The broker should lower a QoS that is too high itself, but AWS IoT Core sends no SUBACK instead.
		candidates = append(candidates, wire.Subscription{
			Filter: s.Filter, QoS: min(s.QoS, byte(conn.maxQoS)), NoLocal: s.NoLocal,
			RetainAsPublished: s.RetainAsPublished, RetainHandling: wire.RetainHandling(s.RetainHandling),
		})
	}
	_, size = wire.Fit(len(candidates), conn.maxPacketSize, wire.Version(conn.version), func(n int) wire.Packet {
		packet.Subscriptions = candidates[:n]
		return packet
	})
	r = &request{packet: packet, op: OpSubscribe}
	for _, s := range packet.Subscriptions {
		r.filters = append(r.filters, s.Filter)
		r.qos = max(r.qos, s.QoS)
	}
	return r, size
}

// recordGrant turns a SUBACK's code into a grant, and keeps what was granted for the next reconnect.
func (c *Client) recordGrant(s Subscription, code wire.Code, reason string) Grant {
	if code.Failed() {
		return Grant{Err: refused(OpSubscribe, s.Filter, code, reason)}
	}
	c.mu.Update(func() { c.subscriptions[s.Filter] = granted{s, byte(code)} })
	return Grant{QoS: byte(code)}
}

// grantedSubscriptions returns the subscriptions in an order that lets one packet hold several.
func (c *Client) grantedSubscriptions(ctx context.Context) ([]granted, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A request on the last connection may have a reply that it has yet to record.
	if err := c.mu.Await(ctx, func() bool { return c.requestRuns == 0 }); err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Values(c.subscriptions), func(a, b granted) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Filter, b.Filter))
	}), nil
}

// resubscribe makes every granted subscription again on a new connection.
func (c *Client) resubscribe(ctx context.Context, conn *connection) error {
	before, err := c.grantedSubscriptions(ctx)
	if err != nil {
		return err
	}
	subscriptions := make([]Subscription, len(before))
	for i, s := range before {
		subscriptions[i] = s.Subscription
	}
	grants, err := c.subscribeOn(ctx, conn, subscriptions)
	if err != nil {
		return err
	}
	for i, s := range before {
		if grants[i].QoS < s.grantedQoS {
			c.warn(fmt.Errorf("%s lowered %.200q to QoS %d", conn.address(), s.Filter, grants[i].QoS))
		}
	}
	return nil
}
