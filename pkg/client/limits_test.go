package client_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

func manyFilters(n int) (filters []string, subscriptions []client.Subscription) {
	for i := range n {
		filter := fmt.Sprintf("plant/line/%04d", i)
		filters = append(filters, filter)
		subscriptions = append(subscriptions, client.Subscription{Filter: filter})
	}
	return filters, subscriptions
}

// takeRequests reads SUBSCRIBE or UNSUBSCRIBE packets until it has so many filters.
// Only then does it answer, so a client that waits between them gets stuck.
func (p *peer) takeRequests(count int) (filters [][]string, largest int) {
	p.t.Helper()
	var replies []wire.Packet
	for count > 0 {
		packet := expect[wire.Packet](p)
		var own []string
		var reply wire.Results
		switch r := packet.(type) {
		case *wire.Subscribe:
			for _, s := range r.Subscriptions {
				own = append(own, s.Filter)
			}
			reply = wire.Results{Type: wire.TypeSuback, PacketID: r.PacketID}
		case *wire.Unsubscribe:
			own = r.Filters
			reply = wire.Results{Type: wire.TypeUnsuback, PacketID: r.PacketID}
		default:
			p.t.Fatalf("got a %T", packet)
		}
		reply.Codes = make([]wire.Code, len(own))
		replies = append(replies, &reply)
		filters = append(filters, own)
		largest = max(largest, len(packet.Append(nil, p.version)))
		count -= len(own)
	}
	slices.Reverse(replies) // MQTT does not order them
	p.send(replies...)
	return filters, largest
}

func TestNoDialectTakesFewerFiltersThanARequestHolds(t *testing.T) {
	for _, name := range dialect.Names() {
		d, err := dialect.Named(name)
		must(t, err)
		if d.MaxFiltersAtOnce > 0 && d.MaxFiltersAtOnce < wire.FiltersAtOnce {
			t.Errorf("%s takes only %d", name, d.MaxFiltersAtOnce)
		}
	}
}

func TestARequestHoldsAtMostEightFilters(t *testing.T) {
	for _, v := range versions {
		inBubble(t, v.String(), func(t *testing.T) {
			filters, subscriptions := manyFilters(17)
			want := [][]string{filters[:8], filters[8:16], filters[16:]}
			c, p, s := scripted(t, client.Config{Version: v})
			result := startSubscribe(t, c, subscriptions...)
			got, _ := p.takeRequests(17)
			equal(t, got, want)
			must(t, <-result)

			p.hangUp()
			p = s.accept(wire.Connack{})
			got, _ = p.takeRequests(17)
			equal(t, got, want)

			result = start(func() error { return c.Unsubscribe(t.Context(), filters...) })
			got, _ = p.takeRequests(17)
			equal(t, got, want)
			must(t, <-result)
		})
	}
}

func TestMoreRequestsThanSparePacketIdentifiers(t *testing.T) {
	config := inProcess(t)
	config.MaxInFlight = 65535
	c := dial(t, config)
	filters, subscriptions := manyFilters(3000)
	_, err := c.Subscribe(bounded(t), subscriptions...)
	must(t, err)
	publish(t, c, message(filters[2999], "last", 1))
	receive(t, c, "last")
}

func TestPropertiesCountTowardsTheSizeOfARequest(t *testing.T) {
	user := []client.UserProperty{{Name: "k", Value: strings.Repeat("v", 60)}}
	config := client.Config{SubscribeUserProperties: user, UnsubscribeUserProperties: user}
	filters, subscriptions := manyFilters(9)
	for i := range subscriptions {
		subscriptions[i].ID = wire.MaxVarint
	}
	for size := 94; size <= 230; size++ { // the first is that of a SUBSCRIBE with one filter
		synctest.Test(t, func(t *testing.T) {
			c, p, _ := scripted(t, config, limit(wire.MaximumPacketSize, uint32(size))...)
			for _, ask := range []func() <-chan error{
				func() <-chan error { return startSubscribe(t, c, subscriptions...) },
				func() <-chan error { return start(func() error { return c.Unsubscribe(t.Context(), filters...) }) },
			} {
				result := ask()
				got, largest := p.takeRequests(9)
				must(t, <-result)
				equal(t, slices.Concat(got...), filters)
				if largest > size {
					t.Errorf("a packet of %d bytes under a limit of %d", largest, size)
				}
			}
		})
	}
	inBubble(t, "not even one fits", func(t *testing.T) {
		c, p, _ := scripted(t, config, limit(wire.MaximumPacketSize, 80)...)
		wantRefusal(t, <-startSubscribe(t, c, subscriptions[0]), client.OpSubscribe, wire.PacketTooLarge)
		wantRefusal(t, c.Unsubscribe(t.Context(), filters[0]), client.OpUnsubscribe, wire.PacketTooLarge)
		p.expectSilence()
	})
}

func TestADisconnectKeepsToTheSizeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, warnings := warned(client.Config{})
		c, p, _ := scripted(t, config, limit(wire.MaximumPacketSize, 50)...)
		result := start(func() error {
			options := client.ShutdownOptions{SendWill: true, SessionExpiry: -1, Reason: strings.Repeat("r", 50)}
			return c.ShutdownWith(t.Context(), options)
		})
		want := &wire.Disconnect{Code: wire.DisconnectWithWill, Properties: limit(wire.SessionExpiry, 0)}
		equal(t, expect[*wire.Disconnect](p), want)
		p.hangUp()
		must(t, <-result)
		wantText(t, <-warnings, "without its reason string")
	})
}

func TestSubscribeAsksForNoMoreThanMaximumQoS(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, warnings := warned(client.Config{})
		c, p, s := scripted(t, config, limit(wire.MaximumQoS, 1)...)
		equal(t, c.Limits(), client.Limits{MaxQoS: 1, MaxPacketSize: wire.MaxPacketSize})
		result := startSubscribe(t, c, client.Subscription{Filter: "t", QoS: 2})
		equal(t, p.grant().Subscriptions[0].QoS, 1)
		must(t, <-result)

		p.hangUp()
		p = s.accept(wire.Connack{})
		equal(t, p.grant().Subscriptions[0].QoS, 2)
		synctest.Wait()
		equal(t, len(warnings), 0)

		p.hangUp()
		equal(t, s.accept(wire.Connack{Properties: limit(wire.MaximumQoS, 0)}).grant().Subscriptions[0].QoS, 0)
		wantText(t, <-warnings, `script lowered "t" to QoS 0`)
	})
}
