package cmd_test

import (
	"slices"
	"strconv"
	"testing"

	"example.com/mq/internal/mqtt/wire"
)

func (b burst) Append(to []byte, v wire.Version) []byte {
	for _, p := range b {
		to = p.Append(to, v)
	}
	return to
}

func TestOnlyAnAcknowledgementNeedsACleanClose(t *testing.T) {
	t.Parallel()
	for qos, want := range []int{0, 135} {
		port := startScripted(t, func(packet wire.Packet) wire.Packet {
			switch p := packet.(type) {
			case *wire.Subscribe:
				return burst{
					&wire.Results{Type: wire.TypeSuback, PacketID: p.PacketID, Codes: []wire.Code{1}},
					&wire.Publish{Topic: "t", QoS: byte(qos), PacketID: uint16(qos)},
				}
			case *wire.Disconnect:
				return &wire.Disconnect{Code: wire.NotAuthorized}
			}
			return nil
		})
		wantExit(t, start(t, "mq", "sub", "-p", port, "-q", "1", "-C", "1", "t"), want)
	}
}

func TestBrokerWithoutSharedSubscriptions(t *testing.T) {
	t.Parallel()
	for _, saysInConnack := range []bool{true, false} {
		port := startScripted(t, func(packet wire.Packet) wire.Packet {
			if _, ok := packet.(*wire.Connect); ok && saysInConnack {
				return &wire.Connack{Properties: wire.Properties(nil).WithInt(wire.SharedAvailable, 0)}
			}
			request, ok := packet.(*wire.Subscribe)
			if !ok {
				return nil
			}
			results := &wire.Results{Type: wire.TypeSuback, PacketID: request.PacketID}
			for _, s := range request.Subscriptions {
				results.Codes = append(results.Codes, map[string]wire.Code{"$share/g/t": wire.SharedNotSupported}[s.Filter])
			}
			return results
		})
		p := start(t, "mq", "sub", "-p", port, "$shareholders", "$share/g/t")
		wantExit(t, p, 158)
		await(t, &p.Stderr, `\Amq: error: .*"\$share/g/t": shared subscriptions not supported \(code 158\)\nmq: hint: `, 1)
	}
}

func TestFallbackTo311(t *testing.T) {
	t.Parallel()
	port := startScripted(t, func(packet wire.Packet) wire.Packet {
		if connect, ok := packet.(*wire.Connect); ok && connect.Version == wire.V5 {
			return &wire.Connack{Code: wire.UnsupportedVersion}
		}
		return nil
	})
	run(t, "", "mq", "pub", "-p", port, "t", "x")
	for _, flags := range [][]string{{"-V", "5"}, {"-D", "publish", "content-type", "x"}} {
		wantExit(t, start(t, append([]string{"mq", "pub", "-p", port, "t", "x"}, flags...)...), 132)
	}
}

func TestPropertiesReachTheWire(t *testing.T) {
	t.Parallel()
	got := make(chan wire.Properties, 5)
	port := startScripted(t, func(packet wire.Packet) wire.Packet {
		switch p := packet.(type) {
		case *wire.Connect:
			got <- slices.Clone(p.Properties)
			got <- slices.Clone(p.Will.Properties)
		case *wire.Subscribe:
			got <- slices.Clone(p.Properties)
			return &wire.Results{Type: wire.TypeSuback, PacketID: p.PacketID, Codes: []wire.Code{0}}
		case *wire.Unsubscribe:
			got <- slices.Clone(p.Properties)
			return &wire.Results{Type: wire.TypeUnsuback, PacketID: p.PacketID, Codes: []wire.Code{0}}
		case *wire.Disconnect:
			got <- slices.Clone(p.Properties)
		}
		return nil
	})
	type property struct {
		name, value string
		id          wire.Property
	}
	user := property{"user-property", "v", wire.UserProperty}
	packets := []struct {
		name       string
		properties []property
	}{
		{"connect", []property{
			user, {"session-expiry-interval", "60", wire.SessionExpiry}, {"receive-maximum", "3", wire.ReceiveMaximum},
			{"maximum-packet-size", "900", wire.MaximumPacketSize}, {"topic-alias-maximum", "4", wire.TopicAliasMaximum},
			{"request-problem-information", "0", wire.RequestProblemInfo},
			{"request-response-information", "1", wire.RequestResponseInfo},
			{"authentication-method", "token", wire.AuthenticationMethod}, {"authentication-data", "abc", wire.AuthenticationData},
		}},
		{
			"will", []property{
				user, {"will-delay-interval", "5", wire.WillDelay}, {"message-expiry-interval", "6", wire.MessageExpiry},
			},
		},
		{"subscribe", []property{user, {"subscription-identifier", "7", wire.SubscriptionID}}},
		{"unsubscribe", []property{user}},
		{
			"disconnect", []property{
				user, {"session-expiry-interval", "0", wire.SessionExpiry}, {"reason-string", "bye", wire.ReasonString},
			},
		},
	}
	args := []string{"mq", "sub", "-p", port, "-E", "t", "-U", "u", "--will-topic", "w"}
	for _, packet := range packets {
		for _, p := range packet.properties {
			args = append(args, "-D", packet.name, p.name)
			if p == user {
				args = append(args, "k")
			}
			args = append(args, p.value)
		}
	}
	run(t, "", args...)
	for _, packet := range packets {
		properties := <-got
		for _, p := range packet.properties {
			if v, found := properties.Get(p.id); !found || string(v.Bytes) != p.value && strconv.Itoa(int(v.Int)) != p.value {
				t.Errorf("%s %s: %+v, present = %v; want %s", packet.name, p.name, v, found, p.value)
			}
		}
	}
}
