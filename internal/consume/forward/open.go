package forward

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"example.com/mq/internal/net/transport"
	"example.com/mq/pkg/client"
)

// This file starts a bridge: it connects, refuses a bridge that would feed itself, and subscribes.

// A SelfFeedError refuses a bridge whose two sides are one broker, and which would receive what it publishes.
type SelfFeedError struct {
	From, To string // the addresses
	Topic    string // one that it would both publish and subscribe to
}

func (e *SelfFeedError) Error() string {
	same := "both ends have " + e.From
	if e.From != e.To {
		same = fmt.Sprintf("%s and %s are one broker", e.From, e.To)
	}
	return fmt.Sprintf("the bridge would feed itself: %s, and it would both publish and receive %.200q there", same, e.Topic)
}

// briefWait bounds the wait for a reply that may be behind a backlog which nothing takes yet.
const briefWait = 2 * time.Second

// open connects, and learns what must be known before the first message is taken.
func (b *bridge) open() error {
	if err := b.connect(); err != nil {
		return err
	}
	fromHolds := b.from.survey(b.taking)
	if b.AwaitTo {
		if err := b.subscribeEarly(); err != nil {
			return err
		}
		b.announce()
		if err := b.to.redial(b.taking); err != nil {
			return err
		}
	}
	if err := b.checkTargets(); err != nil {
		return err
	}
	b.resumed = b.from.wasResumed() && b.to.wasResumed()
	b.planReplays(fromHolds, b.to.survey(b.taking))
	return nil
}

// subscribeEarly has From queue messages while To is away. Nothing takes them yet, so the
// SUBACK may stay behind a session's backlog. The subscription is then made again later.
func (b *bridge) subscribeEarly() error {
	ctx, cancel := context.WithTimeout(b.taking, briefWait)
	defer cancel()
	handling := client.RetainedAlways
	if b.from.twoWay {
		handling = client.RetainedIfNew
	}
	err := b.from.subscribe(ctx, handling)
	b.from.subscribedEarly = err == nil
	if _, late := errors.AsType[*client.NoReplyError](err); late || errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	return err
}

// subscribe runs beside the directions, since a SUBACK comes behind the backlog of a resumed session.
func (b *bridge) subscribe() {
	defer close(b.subscribed)
	handling := client.RetainedAlways
	if b.from.twoWay && b.resumed { // the queues have the changes
		handling = client.RetainedIfNew
		b.expectReplaysBehindQueues()
	}
	for _, s := range []*side{b.from, b.to} {
		lacksReplays := s.twoWay && !b.resumed && s.canHoldReplaysBack()
		if s.subscribedEarly && !lacksReplays {
			continue
		}
		err := s.subscribe(b.taking, handling)
		for errors.Is(err, client.ErrConnectionLost) && s.current().Err() == nil {
			err = s.subscribe(b.taking, handling)
		}
		if err != nil && b.taking.Err() == nil {
			b.fail(err)
		}
	}
	if !b.AwaitTo && (b.taking.Err() == nil || b.quota.Met()) {
		b.announce()
	}
}

func (b *bridge) announce() {
	if b.OnSubscribed != nil {
		b.OnSubscribed(b.from.current())
	}
}

// connect dials the sides. When both have the same client id, that also shows whether two
// addresses lead to one broker, since it then ends the first connection as the second comes.
func (b *bridge) connect() error {
	address, oneBroker := sharedAddress(b.From.Target.Exported, b.To.Target.Exported)
	// An outage at that moment would look the same, so it takes two to be sure.
	for takeovers := 0; ; takeovers++ {
		b.newSides()
		if oneBroker || takeovers == 2 {
			if err := b.prepareForOneBroker(address); err != nil {
				return err
			}
		}
		if err := b.from.dial(b.taking); err != nil || b.AwaitTo {
			return err
		}
		if err := b.to.dial(b.taking); err != nil {
			return err
		}
		if b.from.config.ClientID != b.to.config.ClientID || b.from.isStillConnected(b.taking) {
			return nil
		}
		b.closeSides()
	}
}

// prepareForOneBroker takes the address that both sides have, if there is one.
func (b *bridge) prepareForOneBroker(address string) error {
	for _, s := range []*side{b.from, b.to} {
		if topic, found := Feeds(s.Routes, s.Routes); found {
			return &SelfFeedError{From: cmp.Or(address, b.from.address()), To: cmp.Or(address, b.to.address()), Topic: topic}
		}
	}
	b.SkipOutsideRoutes = true // an older subscription could feed the bridge
	if b.to.config.ClientID == b.from.config.ClientID && b.to.config.ClientID != "" {
		b.to.config.ClientID += "-to"
	}
	return nil
}

func (s *side) isStillConnected(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, briefWait)
	defer cancel()
	err := s.current().Ping(ctx)
	return !errors.Is(err, client.ErrConnectionLost) && s.losses.Load() == 0
}

func (b *bridge) closeSides() {
	for _, s := range []*side{b.from, b.to} {
		if s.current() != nil {
			_ = s.disconnect() // nothing has been forwarded
		}
	}
}

// checkTargets says where a target can promise less than was asked for.
func (b *bridge) checkTargets() error {
	for _, s := range []*side{b.from, b.to} {
		c := s.current()
		switch {
		case s.other.highestQoS() == 0:
		case c.Limits().MaxQoS == 0:
			return fmt.Errorf("%s takes only QoS 0, and so confirms nothing; forward at QoS 0 if that will do", c.Address())
		case c.Version() != client.V5:
			b.Warn("%s speaks MQTT %v, where a broker may confirm a message that it denies", c.Address(), c.Version())
		}
	}
	return nil
}

func sharedAddress(these, those []transport.Broker) (address string, found bool) {
	for _, a := range these {
		if slices.ContainsFunc(those, func(b transport.Broker) bool { return place(a.Endpoint) == place(b.Endpoint) }) {
			return a.Endpoint.Address(), true
		}
	}
	return "", false
}

// place returns what tells one listener from another.
func place(e transport.Endpoint) transport.Endpoint {
	host := strings.ToLower(e.Host)
	if host == "localhost" {
		host = "127.0.0.1"
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		host = ip.Unmap().String()
	}
	return transport.Endpoint{Host: host, Port: e.Port, Path: e.Path, Socket: e.Socket}
}
