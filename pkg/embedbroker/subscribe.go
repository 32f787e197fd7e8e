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

// maxLongLookups is how many clients may look up many retained messages at once. Each takes
// memory for all that it finds, so the others wait their turn.
const maxLongLookups = 4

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
	request := subscribeRequest{conn: c, id: id, hadRoom: true}
	for _, asked := range p.Subscriptions {
		if err := c.yieldLock(); err != nil {
			return err
		}
		sub, refusal, err := request.subscribe(asked)
		if err != nil {
			return err
		}
		if refusal != nil {
			b.countRefusal(OpSubscribe, report.ReasonFor(refusal.Code))
			if refusal.Code == wire.ProtocolError || c.version() == wire.V31 { // MQTT 3.1 has no code to refuse with
				return refusal
			}
			b.report.Log(slog.LevelWarn, "refused subscription", "client", c.id, "reason", refusal.Error())
			reply.Codes = append(reply.Codes, refusal.Code)
			continue
		}
		if b.report.Logs(slog.LevelInfo) {
			b.report.Log(slog.LevelInfo, "subscribed", "client", c.id, "filter", asked.Filter, "qos", sub.QoS)
		}
		reply.Codes = append(reply.Codes, wire.Code(sub.QoS))
		if g := sub.Group(); g != nil {
			joined = append(joined, g)
		}
	}
	c.Outbox.Reply(&reply)
	if !request.hadRoom {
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

// A subscribeRequest is a SUBSCRIBE that is being handled.
type subscribeRequest struct {
	*conn
	id      wire.Properties // its Subscription Identifier, if it has one
	hadRoom bool            // for the retained messages so far
}

// subscribe makes one subscription, and queues its retained messages. It fails if the connection has ended.
func (r *subscribeRequest) subscribe(asked wire.Subscription) (*routing.Subscription, *wire.Error, error) {
	router := r.broker.router
	filter, refusal := r.checkFilter(asked)
	if refusal != nil {
		return nil, refusal, nil
	}
	options := r.optionsFor(asked, filter)
	if !r.getsRetained(asked, filter) {
		sub, refusal := router.Subscribe(r.session, filter, options)
		return sub, refusal, nil
	}
	found, areFew := router.FewRetained(filter)
	if !areFew {
		return r.subscribeInSteps(filter, options)
	}
	sub, refusal := router.Subscribe(r.session, filter, options)
	if refusal == nil {
		r.hadRoom = router.QueueFewRetained(sub, found)
	}
	return sub, refusal, nil
}

func (r *subscribeRequest) optionsFor(asked wire.Subscription, filter match.Filter) routing.Options {
	options := routing.Options{
		ID:                message.NewSubscriptionIDs(r.id),
		QoS:               min(asked.QoS, r.broker.config.maxQoS()),
		NoLocal:           asked.NoLocal,
		RetainAsPublished: asked.RetainAsPublished,
	}
	if r.isBridge && r.version() != wire.V5 { // a bridge needs these, and MQTT 3 has no way to ask for them
		options.NoLocal = !filter.Shared()
		options.RetainAsPublished = true
	}
	return options
}

func (r *subscribeRequest) getsRetained(asked wire.Subscription, filter match.Filter) bool {
	if filter.Shared() || !r.hadRoom {
		return false
	}
	if asked.RetainHandling == wire.RetainedIfNew {
		return r.session.Subscription(filter.String()) == nil
	}
	return asked.RetainHandling == wire.RetainedAlways
}

// subscribeInSteps is for a filter whose retained messages take long to find or to queue.
func (r *subscribeRequest) subscribeInSteps(filter match.Filter, o routing.Options) (*routing.Subscription, *wire.Error, error) {
	b := r.broker
	if _, refusal := b.router.CheckSubscribe(r.session, filter); refusal != nil {
		return nil, refusal, nil
	}
	err := r.pause(func() { b.longLookups <- struct{}{} })
	defer func() { <-b.longLookups }()
	if err != nil {
		return nil, nil, err
	}
	r.hadRoom, err = b.router.QueueManyRetained(r.session, filter, o, r.pause)
	if err != nil {
		return nil, nil, err
	}
	if refusal := r.checkQuirks(filter); refusal != nil { // another client may have taken an exclusive filter
		return nil, refusal, nil
	}
	sub, refusal := b.router.Subscribe(r.session, filter, o)
	return sub, refusal, nil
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
