package embedbroker

import (
	"log/slog"
	"slices"

	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
	"example.com/mq/internal/broker/routing"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/match"
)

func (c *conn) handleSubscribe(p *wire.Subscribe) error {
	b := c.broker
	if most := b.like.MaxFiltersAtOnce; most > 0 && len(p.Subscriptions) > most {
		return wire.Errorf(wire.QuotaExceeded, "%s allows %d filters in one SUBSCRIBE, and this has %d", b.like.Title, most, len(p.Subscriptions))
	}
	if refusal := c.checkResultsFit(len(p.Subscriptions)); refusal != nil {
		return refusal
	}
	var id wire.Properties
	if v, found := p.Properties.Get(wire.SubscriptionID); found {
		id = slices.Clip(id.With(wire.SubscriptionID, v))
	}
	reply := wire.Results{Type: wire.TypeSuback, PacketID: p.PacketID}
	var joined []*routing.Group
	hadRoom := true // for the retained messages so far
	for _, request := range p.Subscriptions {
		if err := c.yieldLock(); err != nil {
			return err
		}
		sub, isNew, refusal := c.subscribe(request, id)
		if refusal != nil {
			b.countRefusal(OpSubscribe, report.ReasonFor(refusal.Code))
			if refusal.Code == wire.ProtocolError || c.version() == wire.V31 { // MQTT 3.1 has no code to refuse with
				return refusal
			}
			b.report.Log(slog.LevelWarn, "refused subscription", "client", c.id, "reason", refusal.Error())
			reply.Codes = append(reply.Codes, refusal.Code)
			continue
		}
		reply.Codes = append(reply.Codes, wire.Code(sub.QoS))
		wantsRetained := request.RetainHandling == wire.RetainedAlways || request.RetainHandling == wire.RetainedIfNew && isNew
		if g := sub.Group(); g != nil {
			joined = append(joined, g)
		} else if wantsRetained && hadRoom {
			// This comes before the lock is next given up, or a newer message could get ahead of them.
			hadRoom = b.router.QueueRetained(sub)
		}
	}
	c.Outbox.Reply(&reply)
	if !hadRoom {
		return wire.Errorf(wire.QuotaExceeded, "it asked for more retained messages than the queues have room for")
	}
	return c.sendAfterSuback(joined)
}

// checkResultsFit comes before any filter is acted on, since a SUBACK or an UNSUBACK
// cannot be split [MQTT-3.1.2-24].
func (c *conn) checkResultsFit(filters int) *wire.Error {
	size, allowed := wire.ResultsSize(filters), c.Outbox.MaxPacketSize
	if size > allowed {
		return wire.Errorf(wire.PacketTooLarge, "the answer for %d filters would take %d bytes, and the client allows %d", filters, size, allowed)
	}
	return nil
}

func (c *conn) sendAfterSuback(joined []*routing.Group) error {
	c.session.SendAfterSuback()
	// Joining has put each group's undeliverable messages back at the head of its backlog.
	// They must not block the other members, if this one has no room to look at them.
	for _, g := range joined {
		if err := c.yieldLock(); err != nil {
			return err
		}
		g.Dispatch()
	}
	return nil
}

func (c *conn) subscribe(request wire.Subscription, id wire.Properties) (sub *routing.Subscription, isNew bool, refusal *wire.Error) {
	b := c.broker
	filter, refusal := c.checkFilter(request)
	if refusal != nil {
		return nil, false, refusal
	}
	options := routing.Options{
		ID:                message.NewSubscriptionIDs(id),
		QoS:               min(request.QoS, b.config.maxQoS()),
		NoLocal:           request.NoLocal,
		RetainAsPublished: request.RetainAsPublished,
	}
	if c.isBridge && c.version() != wire.V5 { // a bridge needs these, and MQTT 3 has no way to ask for them
		options.NoLocal = !filter.Shared()
		options.RetainAsPublished = true
	}
	sub, isNew, refusal = b.router.Subscribe(c.session, filter, options)
	if refusal == nil && b.report.Logs(slog.LevelInfo) {
		b.report.Log(slog.LevelInfo, "subscribed", "client", c.id, "filter", request.Filter, "qos", sub.QoS)
	}
	return sub, isNew, refusal
}

func (c *conn) checkFilter(request wire.Subscription) (match.Filter, *wire.Error) {
	config := &c.broker.config
	filter, err := c.broker.like.Parse(request.Filter)
	switch {
	case err != nil:
		return filter, wire.Errorf(wire.TopicFilterInvalid, "%v", err)
	case request.NoLocal && filter.Shared(): // [MQTT-3.8.3-4]
		return filter, wire.Errorf(wire.ProtocolError, "No Local is set on the shared filter %.120q", filter)
	case config.tooDeep(filter.Pattern()):
		return filter, wire.Errorf(wire.TopicFilterInvalid, "%.120q has more than %d levels", filter, config.MaxLevels)
	}
	return filter, c.checkQuirks(filter)
}

func (c *conn) handleUnsubscribe(p *wire.Unsubscribe) error {
	b := c.broker
	if refusal := c.checkResultsFit(len(p.Filters)); refusal != nil {
		return refusal
	}
	reply := wire.Results{Type: wire.TypeUnsuback, PacketID: p.PacketID}
	for _, filter := range p.Filters {
		if err := c.yieldLock(); err != nil {
			return err
		}
		code := wire.NoSubscriptionExisted
		if sub := c.session.Subscription(filter); sub != nil {
			b.router.Unsubscribe(sub)
			b.report.Log(slog.LevelInfo, "unsubscribed", "client", c.id, "filter", filter)
			code = wire.Success
		}
		reply.Codes = append(reply.Codes, code)
	}
	c.session.GateOnChanges()
	c.Outbox.Reply(&reply)
	return nil
}
