package forward

import (
	"context"
	"errors"
	"fmt"

	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/consume"
	"example.com/mq/pkg/client"
)

// This file fills a direction's pipeline.

// receive takes messages until no more are wanted, and then those that are on their way.
func (d *direction) receive() {
	defer d.pipeline.close()
	c := d.source.current()
	for {
		err := d.loop(c, d.awaitRoom).Run(d.taking)
		if errors.Is(err, errPipelineFull) {
			d.fail(fmt.Errorf("a reply from %s is behind more than %d MiB of messages; "+
				"use MQTT 5 and QoS 1 so that it holds them back, or a bridge for each direction", c.Address(), highestLimit>>20))
			return
		}
		next, err := d.source.liveClient(d.taking)
		if err != nil || d.taking.Err() != nil {
			break
		}
		c = next
	}
	if !d.quota.Met() {
		d.receiveTheRest(c)
	}
}

func (d *direction) loop(c *client.Client, awaitRoom func(context.Context) error) *consume.Loop {
	loop := &consume.Loop{Client: c, AwaitRoom: awaitRoom, Content: d.Content, Handle: d.take}
	if d.twoWay() {
		loop.MessageFilters = []consume.MessageFilter{d.source.skipEcho, d.source.skipReplay}
		loop.Observe = func(consume.Message, consume.Decision) { d.source.received.Add(1) }
	}
	return loop
}

func (d *direction) awaitRoom(ctx context.Context) error {
	return d.pipeline.awaitRoom(ctx, func() bool { return d.source.awaited.Load() > 0 && !d.target.offline.Load() })
}

// take is the [consume.Handler] of a bridge.
func (d *direction) take(m consume.Message) consume.Ack {
	route, found := routeFor(d.source.Routes, m.Topic)
	if !found {
		d.warnOfOutsider(m.Topic)
		if d.SkipOutsideRoutes {
			return consume.AckAfterFlush
		}
		route = d.source.Routes[0]
	}
	d.pipeline.add(newItem(m, route.rename(m.Topic)))
	return consume.AckByHandler
}

func (d *direction) warnOfOutsider(topic string) {
	if d.toldOutside {
		return
	}
	d.toldOutside = true
	fate := "forwarded all the same"
	if d.SkipOutsideRoutes {
		fate = "dropped"
	}
	d.Warn("%.200q is outside the bridge's filters, and such messages are %s: they come by an older subscription of the session at %s, "+
		"which 'mq sub -E -c -i ID -U FILTER' removes", topic, fate, d.source.address())
}

// receiveTheRest takes what would be lost when the bridge leaves. With a session, that is
// only the messages at QoS 0 among those that have arrived. Without one it is also all that the
// broker has queued, which it sends as acknowledgements make room.
func (d *direction) receiveTheRest(c *client.Client) {
	if d.source.keepsSession() || d.source.offline.Load() || c.Err() != nil {
		d.receiveBuffered(c)
		return
	}
	ctx, cancel := context.WithTimeout(d.carrying, target.BriefDisconnectTimeout)
	defer cancel()
	err := c.Unsubscribe(ctx, d.source.filters()...)
	for err == nil {
		d.receiveBuffered(c)
		err = d.pipeline.awaitEmpty(d.carrying)
		if err == nil {
			err = c.Ping(d.carrying)
		}
		if c.Buffered() == 0 {
			return
		}
	}
	d.receiveBuffered(c)
}

// awaitQuiet returns nil when the broker has nothing queued for the bridge: all that it
// has sent is acknowledged, and two round trips have brought no more.
func (s *side) awaitQuiet(ctx context.Context) error {
	c := s.current()
	for quietTrips := 0; quietTrips < 2; {
		before := s.received.Load()
		if err := s.pipeline.awaitEmpty(ctx); err != nil {
			return err
		}
		if err := c.Ping(ctx); err != nil {
			return err
		}
		quietTrips++
		if c.Buffered() > 0 || s.received.Load() != before {
			quietTrips = 0
		}
	}
	return nil
}

var errAllTaken = errors.New("all that had arrived is taken")

func (d *direction) receiveBuffered(c *client.Client) {
	left := c.Buffered()
	_ = d.loop(c, func(ctx context.Context) error {
		if left == 0 {
			return errAllTaken
		}
		left--
		return d.awaitRoom(ctx)
	}).Run(d.carrying) // whatever it leaves is counted at the end
}
