package bench

import (
	"context"
	"errors"
	"fmt"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

// requestsAtOnce is how many SUBSCRIBE packets share a write, and so a round trip. With a
// broker that has Nagle's delay on, as mosquitto does, each costs 40 ms even on loopback.
const requestsAtOnce = 2048

func (p *peer) subscribe(ctx context.Context, filters []string, qos byte) error {
	if highest := p.limits.Int(wire.MaximumQoS, 2); uint32(qos) > highest && len(filters) > 0 { // some brokers would not answer
		return &client.RefusedError{Op: client.OpSubscribe, Subject: filters[0], Code: byte(wire.QoSNotSupported), Detail: fmt.Sprint("a subscription can be granted only QoS ", highest)}
	}
	for len(filters) > 0 {
		var out []byte
		var requests [][]string // the filters of each, by its packet identifier less one
		for len(filters) > 0 && len(requests) < requestsAtOnce {
			request, err := p.subscribePacket(filters, qos)
			if err != nil {
				return err
			}
			n := len(request.Subscriptions)
			requests, filters = append(requests, filters[:n]), filters[n:]
			request.PacketID = uint16(len(requests))
			out = request.Append(out, p.version)
		}
		for _, first := range requests {
			results, err := ask[*wire.Results](ctx, p, out)
			if errors.Is(err, errNoAnswer) {
				return &client.NoReplyError{Op: client.OpSubscribe, Address: p.server.Address, Reply: wire.TypeSuback.String(), Subject: first[0], QoS: qos, Waited: patience}
			} else if err != nil {
				return err
			}
			if err := p.checkGrants(results, requests, qos); err != nil {
				return err
			}
			out = nil
		}
	}
	return nil
}

// subscribePacket takes as many of the filters as one packet can hold.
func (p *peer) subscribePacket(filters []string, qos byte) (*wire.Subscribe, error) {
	request := &wire.Subscribe{}
	_, size := wire.Fit(len(filters), p.maxPacketSize(), p.version, func(n int) wire.Packet {
		request.Subscriptions = request.Subscriptions[:0]
		for _, filter := range filters[:n] {
			request.Subscriptions = append(request.Subscriptions, wire.Subscription{Filter: filter, QoS: qos})
		}
		return request
	})
	if size > p.maxPacketSize() {
		return nil, &client.RefusedError{Op: client.OpSubscribe, Subject: filters[0], Code: byte(wire.PacketTooLarge), Detail: fmt.Sprintf("its limit is %d bytes", p.maxPacketSize())}
	}
	return request, nil
}

func (p *peer) checkGrants(results *wire.Results, requests [][]string, qos byte) error {
	at := int(results.PacketID) - 1
	if at >= len(requests) || len(results.Codes) != len(requests[at]) {
		return p.lost(fmt.Errorf("its %v does not fit any request", results.Type))
	}
	for i, code := range results.Codes {
		filter := requests[at][i]
		if code.Failed() {
			return p.refusal(client.OpSubscribe, filter, code, results.Properties)
		} else if byte(code) < qos {
			return &client.RefusedError{Op: client.OpSubscribe, Subject: filter, Code: byte(wire.QoSNotSupported), Detail: fmt.Sprint("it granted only QoS ", byte(code))}
		}
	}
	return nil
}
