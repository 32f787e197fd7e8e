package client_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

func TestAStreamArrivesWholeAndInOrder(t *testing.T) {
	const count = 300
	onEveryBroker(t, versions, func(t *testing.T, config client.Config) {
		for qos := range byte(3) {
			t.Run(qosName(qos), func(t *testing.T) {
				publisher, subscriber := dial(t, config), dial(t, config)
				subscribe(t, subscriber, "stream/+", 2)
				var receipts []*client.Receipt
				for i := range count {
					receipts = append(receipts, send(t, publisher, message("stream/a", "\x00\xff"+strconv.Itoa(i), qos)))
				}
				must(t, publisher.Shutdown(bounded(t)))
				for i, receipt := range receipts {
					must(t, receipt.Wait(t.Context()))
					d := receive(t, subscriber, "\x00\xff"+strconv.Itoa(i))
					if d.Topic != "stream/a" || d.QoS != qos || d.Duplicate || d.Retain {
						t.Fatalf("got %+v", d)
					}
					must(t, d.Ack())
				}
				must(t, subscriber.Shutdown(bounded(t)))
			})
		}
	})
}

func TestPayloadSizes(t *testing.T) {
	onEveryBroker(t, versions, func(t *testing.T, config client.Config) {
		c := dial(t, config)
		subscribe(t, c, "t", 1)
		// Around 122, MQTT 5 takes a longer length field than MQTT 3.
		for _, size := range []int{0, 121, 122, 123, 2 << 20} {
			payload := strings.Repeat("p", size)
			publish(t, c, message("t", payload, 1))
			must(t, receive(t, c, payload).Ack())
		}
	})
}

var allProperties = client.Properties{
	PayloadFormat: new(byte(1)), MessageExpiry: new(uint32(3600)), ContentType: "text/plain",
	ResponseTopic: "replies/1", CorrelationData: []byte{0, 0xff},
	User: []client.UserProperty{{"b", "1"}, {"a", ""}, {"b", "2"}},
}

func wantAllProperties(t *testing.T, got client.Properties) {
	t.Helper()
	if got.MessageExpiry == nil || *got.MessageExpiry == 0 || *got.MessageExpiry > 3600 {
		t.Fatalf("the expiry is wrong in %+v", got)
	}
	got.MessageExpiry = allProperties.MessageExpiry // it counts down
	equal(t, got, allProperties)
}

func TestPropertiesTravel(t *testing.T) {
	onEveryBroker(t, []client.Version{client.V5}, func(t *testing.T, config client.Config) {
		c := dial(t, config)
		subscribe(t, c, "t", 1)
		publish(t, c, client.Message{Topic: "t", QoS: 1, Properties: allProperties})
		wantAllProperties(t, receive(t, c, "").Properties)

		config.Will = &client.Message{Topic: "t", Payload: []byte("will"), Properties: allProperties}
		dial(t, config).Close()
		wantAllProperties(t, receive(t, c, "will").Properties)
	})
}

func TestPublishChecksTheMessageFirst(t *testing.T) {
	with := func(p client.Properties) client.Message { return client.Message{Topic: "t", Properties: p} }
	for want, m := range map[string]client.Message{
		"empty":                            {},
		"a/+":                              {Topic: "a/+"},
		"$share":                           {Topic: "$share/g/t"},
		"65,535":                           {Topic: overLong},
		"the QoS is 3":                     {Topic: "t", QoS: 3},
		"payload format is 2":              with(client.Properties{PayloadFormat: new(byte(2))}),
		"response topic":                   with(client.Properties{ResponseTopic: "#"}),
		"content type has 65536":           with(client.Properties{ContentType: overLong}),
		"correlation data has 65536":       with(client.Properties{CorrelationData: []byte(overLong)}),
		"name of a user property holds":    with(client.Properties{User: []client.UserProperty{{"\xff", ""}}}),
		"value of a user property has":     with(client.Properties{User: []client.UserProperty{{"", overLong}}}),
		"but the connection is MQTT 3.1.1": with(allProperties),
	} {
		inBubble(t, want, func(t *testing.T) {
			c, p, _ := scripted(t, client.Config{Version: client.V311})
			_, err := c.Publish(t.Context(), m)
			wantText(t, err, want)
			p.expectSilence()
		})
	}
}

func TestPublishKeepsToTheBrokersLimits(t *testing.T) {
	for code, test := range map[wire.Code]struct {
		limits  wire.Properties
		message client.Message
	}{
		wire.QoSNotSupported:    {limit(wire.MaximumQoS, 1), message("t", "", 2)},
		wire.RetainNotSupported: {limit(wire.RetainAvailable, 0), client.Message{Topic: "t", Retain: true}},
		wire.PacketTooLarge:     {limit(wire.MaximumPacketSize, 10), message("t", "12345", 0)},
	} {
		inBubble(t, code.Words(), func(t *testing.T) {
			c, p, _ := scripted(t, client.Config{}, test.limits...)
			_, err := c.Publish(t.Context(), test.message)
			wantRefusal(t, err, client.OpPublish, code)
			p.expectSilence()
			p.drop()
			must(t, c.Shutdown(t.Context())) // nothing was sent, so nothing is in doubt
		})
	}
}

func TestMaximumPacketSizeIsExact(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := client.Message{Topic: "t", QoS: 1, Properties: allProperties}
		c, p, _ := scripted(t, client.Config{})
		send(t, c, m)
		size := expect[*wire.Publish](p).Size(wire.V5)

		c, _, _ = scripted(t, client.Config{}, limit(wire.MaximumPacketSize, uint32(size))...)
		send(t, c, m)
		m.Payload = []byte("x")
		_, err := c.Publish(t.Context(), m)
		wantText(t, err, fmt.Sprintf("it has %d bytes and the limit is %d", size+1, size))
	})
}

func TestPipeliningFillsTheWindow(t *testing.T) {
	for _, test := range []struct {
		name    string
		version client.Version
		limits  wire.Properties
		message client.Message
		window  int
	}{
		{"the client's own", client.V311, nil, message("t", "", 1), 1024},
		{"Receive Maximum", client.V5, limit(wire.ReceiveMaximum, 3), message("t", "", 1), 3},
		{"QoS 2 in MQTT 3", client.V31, nil, message("t", "", 2), 20},
		{"in bytes", client.V5, nil, message("t", strings.Repeat("x", 1<<20), 1), 4},
	} {
		inBubble(t, test.name, func(t *testing.T) {
			c, p, _ := scripted(t, client.Config{Version: test.version}, test.limits...)
			result := start(func() (err error) {
				for i := 0; i <= test.window && err == nil; i++ {
					_, err = c.Publish(t.Context(), test.message)
				}
				return err
			})
			first := expect[*wire.Publish](p).PacketID
			for range test.window - 1 {
				expect[*wire.Publish](p)
			}
			p.expectSilence()
			stillBlocked(t, result)
			if test.message.QoS == 1 {
				p.send(ack(wire.TypePuback, first))
			} else {
				p.send(ack(wire.TypePubrec, first))
				p.expectAck(wire.TypePubrel, first)
				p.send(ack(wire.TypePubcomp, first))
			}
			expect[*wire.Publish](p)
			must(t, <-result)
		})
	}
}

func TestEachReceiptGetsItsOwnVerdict(t *testing.T) {
	for qos, kind := range map[byte]wire.Type{1: wire.TypePuback, 2: wire.TypePubrec} {
		inBubble(t, qosName(qos), func(t *testing.T) {
			c, p, _ := scripted(t, client.Config{})
			taken := send(t, c, message("a", "", qos))
			unmatched := send(t, c, message("b", "", qos))
			denied := send(t, c, message("c", "", qos))
			var ids []uint16
			for range 3 {
				ids = append(ids, expect[*wire.Publish](p).PacketID)
			}
			verdict := start(func() error { return taken.Wait(t.Context()) })

			p.send(&wire.Ack{Type: kind, PacketID: ids[2], Code: wire.QuotaExceeded, Properties: reason("full")})
			wantText(t, denied.Wait(t.Context()), `the broker refused the publish to "c": quota exceeded (code 151): full`)
			stillBlocked(t, verdict)

			p.send(&wire.Ack{Type: kind, PacketID: ids[1], Code: wire.NoMatchingSubscribers}, ack(kind, ids[0]))
			if qos == 2 {
				p.expectAck(wire.TypePubrel, ids[1])
				p.expectAck(wire.TypePubrel, ids[0])
				stillBlocked(t, verdict)
				p.send(ack(wire.TypePubcomp, ids[1]), ack(wire.TypePubcomp, ids[0]))
			}
			must(t, <-verdict)
			must(t, unmatched.Wait(t.Context()))
			equal(t, []bool{taken.Unmatched(), unmatched.Unmatched()}, []bool{false, true})
		})
	}
}

func TestTheWrongKindOfReplyConfirmsNothing(t *testing.T) {
	for _, test := range []struct {
		qos   byte
		reply wire.Packet
		want  string
	}{
		{1, ack(wire.TypePubcomp, 1), "a PUBCOMP where a PUBACK was due"},
		{1, &wire.Results{Type: wire.TypeSuback, PacketID: 1, Codes: []wire.Code{0}}, "a SUBACK where a PUBACK was due"},
		{2, ack(wire.TypePuback, 1), "the broker has no QoS 2"},
		{2, ack(wire.TypePubcomp, 1), "a PUBCOMP where a PUBREC was due"},
	} {
		inBubble(t, test.want, func(t *testing.T) {
			c, p, _ := scripted(t, client.Config{})
			receipt := send(t, c, message("t", "", test.qos))
			equal(t, expect[*wire.Publish](p).PacketID, 1)
			p.send(test.reply)
			err := receipt.Wait(bounded(t))
			wantIs(t, err, client.ErrConnectionLost)
			wantText(t, err, test.want)
		})
	}
}

func TestAnEndedContextSendsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{})
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		for range 20 {
			_, err := c.Publish(ctx, message("t", "", 0))
			wantIs(t, err, context.Canceled)
		}
		_, err := c.Subscribe(ctx, client.Subscription{Filter: "t"})
		wantIs(t, err, context.Canceled)
		p.expectSilence()
	})
}

func TestConcurrentPublishersKeepTheirOwnOrder(t *testing.T) {
	const publishers, each = 4, 200
	c := dial(t, overTCP(t))
	ctx := bounded(t)
	subscribe(t, c, "+", 2)
	var results []<-chan error
	for n := range publishers {
		results = append(results, start(func() (err error) {
			for i := 0; i < each && err == nil; i++ {
				_, err = c.Publish(ctx, message(strconv.Itoa(n), strconv.Itoa(i), byte(n%3)))
			}
			return err
		}))
	}
	seen := map[string]int{}
	for range publishers * each {
		d, err := c.Receive(ctx)
		must(t, err)
		equal(t, string(d.Payload), strconv.Itoa(seen[d.Topic]))
		seen[d.Topic]++
		must(t, d.Ack())
	}
	for _, result := range results {
		must(t, <-result)
	}
	must(t, c.Shutdown(ctx))
}
