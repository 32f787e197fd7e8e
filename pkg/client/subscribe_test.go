package client_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

func TestRetainedMessagesAndUnsubscribe(t *testing.T) {
	onEveryBroker(t, versions, func(t *testing.T, config client.Config) {
		c := dial(t, config)
		publish(t, c, client.Message{Topic: "a", Payload: []byte("kept"), QoS: 1, Retain: true})
		grants, err := c.Subscribe(bounded(t), client.Subscription{Filter: "a/#", QoS: 1}, client.Subscription{Filter: "b", QoS: 2})
		must(t, err)
		equal(t, grants, []client.Grant{{QoS: 1}, {QoS: 2}})
		equal(t, receive(t, c, "kept").Retain, true)

		must(t, c.Unsubscribe(bounded(t), "a/#", "never/subscribed"))
		publish(t, c, message("a", "missed", 1))
		publish(t, c, message("b", "heard", 1))
		receive(t, c, "heard")
	})
}

func TestSubscriptionOptions(t *testing.T) {
	onEveryBroker(t, []client.Version{client.V5}, func(t *testing.T, config client.Config) {
		c, other := dial(t, config), dial(t, config)
		publish(t, other, client.Message{Topic: "t", Payload: []byte("old"), QoS: 1, Retain: true})
		_, err := c.Subscribe(bounded(t), client.Subscription{
			Filter: "t", QoS: 1, NoLocal: true, RetainAsPublished: true, RetainHandling: client.RetainedNever, ID: 7,
		})
		must(t, err)
		publish(t, c, message("t", "own", 1))
		publish(t, other, client.Message{Topic: "t", Payload: []byte("new"), QoS: 1, Retain: true})
		d := receive(t, c, "new")
		equal(t, d.Retain, true)
		equal(t, d.SubscriptionIDs, []int{7})
	})
}

func TestSeveralSubscriptionIdentifiers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{})
		result := startSubscribe(t, c, client.Subscription{Filter: "#", ID: 1}, client.Subscription{Filter: "t", ID: wire.MaxVarint})
		equal(t, p.grant().Properties.Int(wire.SubscriptionID, 0), 1)
		equal(t, p.grant().Properties.Int(wire.SubscriptionID, 0), wire.MaxVarint)
		must(t, <-result)

		properties := limit(wire.SubscriptionID, 1).
			With(wire.UserProperty, wire.Value{Name: []byte("id"), Bytes: []byte("9")}).
			WithInt(wire.SubscriptionID, wire.MaxVarint)
		p.send(&wire.Publish{Topic: "t", Properties: properties})
		d := receive(t, c, "")
		equal(t, d.SubscriptionIDs, []int{1, wire.MaxVarint})
		equal(t, d.Properties.User, []client.UserProperty{{"id", "9"}})
	})
}

func TestSubscribeChecksFirst(t *testing.T) {
	for want, s := range map[string]client.Subscription{
		"a/#/b":                  {Filter: "a/#/b"},
		"65,535":                 {Filter: overLong},
		"the QoS is 3":           {Filter: "t", QoS: 3},
		"no retain handling 3":   {Filter: "t", RetainHandling: 3},
		"identifier is -1":       {Filter: "t", ID: -1},
		"No Local cannot be set": {Filter: "$share/g/t", NoLocal: true},
		"needs MQTT 5":           {Filter: "t", ID: 1},
	} {
		inBubble(t, want, func(t *testing.T) {
			c, p, _ := scripted(t, client.Config{Version: client.V311})
			wantText(t, <-startSubscribe(t, c, client.Subscription{Filter: "fine"}, s), want)
			p.expectSilence()
		})
	}
}

func TestSubscribeKeepsToTheBrokersLimits(t *testing.T) {
	for code, test := range map[wire.Code]struct {
		limits       wire.Properties
		subscription client.Subscription
	}{
		wire.SharedNotSupported:       {limit(wire.SharedAvailable, 0), client.Subscription{Filter: "$share/g/t"}},
		wire.WildcardsNotSupported:    {limit(wire.WildcardsAvailable, 0), client.Subscription{Filter: "+"}},
		wire.SubscriptionIDsForbidden: {limit(wire.SubscriptionIDsAvailable, 0), client.Subscription{Filter: "t", ID: 1}},
		wire.PacketTooLarge:           {limit(wire.MaximumPacketSize, 50), client.Subscription{Filter: strings.Repeat("x", 50)}},
	} {
		inBubble(t, code.Words(), func(t *testing.T) {
			c, p, _ := scripted(t, client.Config{}, test.limits...)
			result := startSubscribe(t, c, test.subscription, client.Subscription{Filter: "$shareholders"})
			equal(t, p.grant().Subscriptions, []wire.Subscription{{Filter: "$shareholders"}})
			wantRefusal(t, <-result, client.OpSubscribe, code)
		})
	}
}

func TestRequestsAreSplitToFitMaximumPacketSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := strings.Repeat("a", 30), strings.Repeat("b", 30)
		c, p, _ := scripted(t, client.Config{}, limit(wire.MaximumPacketSize, 50)...)
		result := startSubscribe(t, c, client.Subscription{Filter: a}, client.Subscription{Filter: b})
		equal(t, p.grant().Subscriptions, []wire.Subscription{{Filter: a}})
		equal(t, p.grant().Subscriptions, []wire.Subscription{{Filter: b}})
		must(t, <-result)

		result = start(func() error { return c.Unsubscribe(t.Context(), a, a+b, b) })
		for _, filter := range []string{a, b} {
			request := expect[*wire.Unsubscribe](p)
			equal(t, request.Filters, []string{filter})
			p.send(&wire.Results{Type: wire.TypeUnsuback, PacketID: request.PacketID, Codes: []wire.Code{0}})
		}
		wantRefusal(t, <-result, client.OpUnsubscribe, wire.PacketTooLarge)
	})
}

func TestOneRefusalAmongSeveralFilters(t *testing.T) {
	for v, code := range map[client.Version]wire.Code{client.V311: wire.UnspecifiedError, client.V5: wire.NotAuthorized} {
		inBubble(t, v.String(), func(t *testing.T) {
			c, p, s := scripted(t, client.Config{Version: v})
			var grants []client.Grant
			result := start(func() (err error) {
				grants, err = c.Subscribe(t.Context(), client.Subscription{Filter: "open", QoS: 2}, client.Subscription{Filter: "closed"})
				return err
			})
			request := expect[*wire.Subscribe](p)
			p.send(&wire.Results{Type: wire.TypeSuback, PacketID: request.PacketID, Codes: []wire.Code{1, code}})
			wantText(t, <-result, `refused the subscription to "closed"`)
			equal(t, grants[0], client.Grant{QoS: 1})
			wantRefusal(t, grants[1].Err, client.OpSubscribe, code)

			p.hangUp()
			equal(t, s.accept(wire.Connack{}).grant().Subscriptions, []wire.Subscription{{Filter: "open", QoS: 2}})
		})
	}
}

func TestRequestsThatGoWrong(t *testing.T) {
	for _, test := range []struct {
		reply wire.Type
		codes []wire.Code // nil hangs up
		want  string
	}{
		{wire.TypeSuback, nil, "lost the connection to script: it hung up"},
		{wire.TypeSuback, []wire.Code{0, 0}, "1 filters with 2 codes"},
		{wire.TypeSuback, []wire.Code{3}, "granted QoS 3"},
		{wire.TypeUnsuback, nil, "lost the connection to script: it hung up"},
		{wire.TypeUnsuback, []wire.Code{}, "1 filters with 0 codes"},
		{wire.TypeUnsuback, []wire.Code{wire.NotAuthorized}, `refused to unsubscribe from "t": not authorized`},
	} {
		inBubble(t, test.reply.String()+" "+test.want, func(t *testing.T) {
			c, p, _ := scripted(t, client.Config{})
			reply := wire.Results{Type: test.reply, Codes: test.codes}
			var result <-chan error
			if test.reply == wire.TypeSuback {
				result = startSubscribe(t, c, client.Subscription{Filter: "t"})
				reply.PacketID = expect[*wire.Subscribe](p).PacketID
			} else {
				result = start(func() error { return c.Unsubscribe(t.Context(), "t") })
				reply.PacketID = expect[*wire.Unsubscribe](p).PacketID
			}
			if test.codes == nil {
				p.hangUp()
			} else {
				p.send(&reply)
			}
			wantText(t, <-result, test.want)
		})
	}
}
