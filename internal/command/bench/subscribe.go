package bench

import (
	"context"
	"errors"
	"fmt"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

// requestsAtOnce is how many SUBSCRIBE packets go in one write, and so one round trip. With a
// broker that has Nagle's delay on, as mosquitto does, each costs 40 ms even on loopback.
const requestsAtOnce = 2048

func (c *conn) subscribe(ctx context.Context, filters []string, qos byte) error {
	// Some brokers do not answer a SUBSCRIBE that is over their Maximum QoS.
	if highest := c.limits.Int(wire.MaximumQoS, 2); uint32(qos) > highest && len(filters) > 0 {
		return qosRefusal(filters[0], fmt.Sprint("a subscription can be granted only QoS ", highest))
	}
	for len(filters) > 0 {
		var out []byte
		var requests [][]string // the filters of each, by its packet identifier less one
		for len(filters) > 0 && len(requests) < requestsAtOnce {
			request, err := c.subscribePacket(filters, qos)
			if err != nil {
				return err
			}
			n := len(request.Subscriptions)
			requests = append(requests, filters[:n])
			filters = filters[n:]
			request.PacketID = uint16(len(requests))
			out = request.Append(out, c.version)
		}
		for _, first := range requests {
			results, err := roundTrip[*wire.Results](ctx, c, out)
			if errors.Is(err, errNoAnswer) {
				return &client.NoReplyError{
					Op: client.OpSubscribe, Address: c.server.Address, Reply: wire.TypeSuback.String(), Subject: first[0],
					QoS: qos, Waited: replyTimeout,
				}
			}
			if err != nil {
				return err
			}
			if err := c.checkGrants(results, requests, qos); err != nil {
				return err
			}
			out = nil
		}
	}
	return nil
}

// subscribePacket takes as many of the filters as one packet can hold.
func (c *conn) subscribePacket(filters []string, qos byte) (*wire.Subscribe, error) {
	request := &wire.Subscribe{}
	_, size := wire.Fit(len(filters), c.maxPacketSize(), c.version, func(n int) wire.Packet {
		request.Subscriptions = request.Subscriptions[:0]
		for _, filter := range filters[:n] {
			request.Subscriptions = append(request.Subscriptions, wire.Subscription{Filter: filter, QoS: qos})
		}
		return request
	})
	if size > c.maxPacketSize() {
		return nil, c.tooLarge(client.OpSubscribe, filters[0])
	}
	return request, nil
}

func (c *conn) checkGrants(results *wire.Results, requests [][]string, qos byte) error {
	at := int(results.PacketID) - 1
	if at >= len(requests) || len(results.Codes) != len(requests[at]) {
		return c.lost(fmt.Errorf("its %v does not fit any request", results.Type))
	}
	for i, code := range results.Codes {
		filter := requests[at][i]
		if code.Failed() {
			return c.refusal(client.OpSubscribe, filter, code, results.Properties)
		}
		if byte(code) < qos {
			return qosRefusal(filter, fmt.Sprint("it granted only QoS ", byte(code)))
		}
	}
	return nil
}

func qosRefusal(filter, detail string) error {
	return &client.RefusedError{Op: client.OpSubscribe, Subject: filter, Code: byte(wire.QoSNotSupported), Detail: detail}
}
