package embedbroker

import (
	"log/slog"
	"slices"
	"strings"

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
	var joined []*group
	hadRoom := true
	for _, request := range p.Subscriptions {
		if err := c.takeTurns(); err != nil {
			return err
		}
		sub, isNew, refusal := c.subscribe(request, id)
		if refusal != nil {
			b.countRefusal(Refusal{OpSubscribe, reasonFor(refusal.Code)})
			if refusal.Code == wire.ProtocolError || c.version == wire.V31 { // MQTT 3.1 has no code to refuse with
				return refusal
			}
			b.log(slog.LevelWarn, "refused subscription", "client", c.id, "reason", refusal.Error())
			reply.Codes = append(reply.Codes, refusal.Code)
			continue
		}
		reply.Codes = append(reply.Codes, wire.Code(sub.qos))
		if g := sub.route.group; g != nil {
			joined = append(joined, g)
		} else if request.RetainHandling == wire.RetainedAlways || request.RetainHandling == wire.RetainedIfNew && isNew {
			hadRoom = hadRoom && b.queueRetained(sub) // in this turn, or a newer message could get ahead of them
		}
	}
	if c.reply(&reply); !hadRoom {
		return wire.Errorf(wire.QuotaExceeded, "it asked for more retained messages than the queues have room for")
	}
	return c.catchUp(joined)
}

// checkResultsFit comes before any filter is acted on, since a SUBACK or an UNSUBACK
// cannot be split [MQTT-3.1.2-24].
func (c *conn) checkResultsFit(filters int) *wire.Error {
	if size := wire.ResultsSize(filters); size > c.maxPacketSize {
		return wire.Errorf(wire.PacketTooLarge, "the answer for %d filters would take %d bytes, and the client allows %d", filters, size, c.maxPacketSize)
	}
	return nil
}

// catchUp sends what follows a SUBACK.
func (c *conn) catchUp(joined []*group) error {
	c.session.pumpQueue()
	c.session.pumpGroups() // a member must be in the rotation before the SUBACK can leave
	for _, g := range joined {
		if err := c.takeTurns(); err != nil {
			return err
		}
		g.dispatch() // what was unfit is back in the way, and this member may have no room to look at it
	}
	return nil
}

func (c *conn) subscribe(request wire.Subscription, id wire.Properties) (sub *subscription, isNew bool, refusal *wire.Error) {
	b, s := c.broker, c.session
	filter, refusal := c.checkFilter(request)
	if refusal != nil {
		return nil, false, refusal
	}
	if c.isBridge && c.version != wire.V5 { // MQTT 3 has no other way to ask for these
		request.NoLocal, request.RetainAsPublished = !filter.Shared(), true
	}
	some, all := true, true
	if s.permissions != nil {
		some, all = s.permissions.Readable(filter)
	}
	if !some {
		return nil, false, wire.Errorf(wire.NotAuthorized, "it may read nothing that %.120q matches", filter)
	}
	if s.subscriptions[request.Filter] == nil {
		if refusal := s.checkRoomFor(filter); refusal != nil {
			return nil, false, refusal
		}
	}
	sub, isNew = s.subscribe(filter)
	before := sub.subscriptionOptions
	sub.subscriptionOptions = subscriptionOptions{newSubscriptionIDs(id), min(request.QoS, b.config.maxQoS()), request.NoLocal, request.RetainAsPublished}
	sub.allReadable = all
	if sub.save(before); b.logs(slog.LevelInfo) {
		b.log(slog.LevelInfo, "subscribed", "client", c.id, "filter", request.Filter, "qos", sub.qos)
	}
	return sub, isNew, nil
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

func (c *Config) tooDeep(topic string) bool {
	return len(topic) >= c.MaxLevels && strings.Count(topic, "/") >= c.MaxLevels
}

func (c *conn) handleUnsubscribe(p *wire.Unsubscribe) error {
	if refusal := c.checkResultsFit(len(p.Filters)); refusal != nil {
		return refusal
	}
	reply := wire.Results{Type: wire.TypeUnsuback, PacketID: p.PacketID}
	for _, filter := range p.Filters {
		if err := c.takeTurns(); err != nil {
			return err
		}
		code := wire.NoSubscriptionExisted
		if sub := c.session.subscriptions[filter]; sub != nil { // the whole string must be the same [MQTT-3.10.4-1]
			c.session.unsubscribe(sub)
			c.broker.log(slog.LevelInfo, "unsubscribed", "client", c.id, "filter", filter)
			code = wire.Success
		}
		reply.Codes = append(reply.Codes, code)
	}
	if c.session.record != 0 {
		c.awaitDisk()
	}
	c.reply(&reply)
	return nil
}
