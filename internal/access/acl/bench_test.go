package acl_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/access/acl"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
	"example.com/mq/pkg/embedbroker"
	"example.com/mq/pkg/match"
)

const (
	benchRules = 1000
	benchBatch = 1000

	connackSize = 4
	subackSize  = 5
)

// BenchmarkCostOfRules takes QoS 0 messages of 64 bytes over TCP through a broker
// with no ACL and one with an ACL, by turns, so that a busy machine slows both alike.
// Publisher and subscriber have 1,000 rules each, and each message needs another one.
func BenchmarkCostOfRules(b *testing.B) {
	var devices strings.Builder
	for i := range benchRules - 1 {
		fmt.Fprintf(&devices, "topic readwrite plant/device%d/#\n", i)
	}
	filter := match.MustParse("plant/+/+")
	for _, c := range []struct {
		name, lastRule string
		batches        int // how many batches there are, each with topics of its own
	}{
		{"wholly readable", "topic read plant/#", 1},
		{"each delivery checked", "topic deny plant/vault/#", 1},
		{"each checked, 100000 topics", "topic deny plant/vault/#", 100},
		{"each checked, 100000 topics that the rules tell apart", "topic deny plant/vault/key", 100},
	} {
		b.Run(c.name, func(b *testing.B) {
			guard := guardOf(b, "user pub\n"+devices.String()+"topic deny plant/vault/#\nuser sub\n"+devices.String()+c.lastRule)
			authorize := func(_, id string) embedbroker.Permissions { return guard.Permissions(acl.Client{Name: id, ID: id}) }
			if _, all := authorize("", "sub").Readable(filter); all != (c.name == "wholly readable") {
				b.Fatalf("the filter is wholly readable: %v, which is not as the name says", all)
			}
			relays := []func(){relay(b, filter, c.batches, nil), relay(b, filter, c.batches, authorize)}
			var seconds [2][]float64
			for b.Loop() {
				for i, step := range relays {
					start := time.Now()
					step()
					seconds[i] = append(seconds[i], time.Since(start).Seconds())
				}
			}
			open, guarded := benchBatch/median(seconds[0]), benchBatch/median(seconds[1])
			b.ReportMetric(open, "open-msgs/s")
			b.ReportMetric(guarded, "acl-msgs/s")
			b.ReportMetric(100*(1-guarded/open), "%cost")
		})
	}
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// relay returns a function that takes one batch through a new broker.
func relay(b *testing.B, filter match.Filter, batches int, authorize func(user, id string) embedbroker.Permissions) func() {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	broker, err := embedbroker.New(embedbroker.Config{Access: embedbroker.Access{Authorize: authorize}})
	check(err)
	l := testpeer.Listen(b)
	go func() { _ = broker.Serve(l) }()
	b.Cleanup(func() { _ = broker.Shutdown(context.Background()) })
	exchange := func(to net.Conn, request []byte, from net.Conn, reply []byte) {
		_, err := to.Write(request)
		check(err)
		_, err = io.ReadFull(from, reply)
		check(err)
	}
	connect := func(id string) net.Conn {
		nc, err := net.Dial("tcp", l.Addr().String())
		check(err)
		b.Cleanup(func() { _ = nc.Close() })
		check(nc.SetDeadline(time.Now().Add(10 * time.Minute)))
		packet := &wire.Connect{Version: wire.V311, ClientID: id, CleanStart: true}
		exchange(nc, packet.Append(nil, wire.V311), nc, make([]byte, connackSize))
		return nc
	}
	sub := connect("sub")
	pub := connect("pub")
	subscribe := &wire.Subscribe{PacketID: 1, Subscriptions: []wire.Subscription{{Filter: filter.String()}}}
	exchange(sub, subscribe.Append(nil, wire.V311), sub, make([]byte, subackSize))
	outs := make([][]byte, batches)
	for n := range outs {
		for _, i := range rand.New(rand.NewPCG(1, uint64(n))).Perm(benchBatch) {
			topic := fmt.Sprintf("plant/device%d/sensor%04d", i%(benchRules-1), n)
			outs[n] = (&wire.Publish{Topic: topic, Payload: make([]byte, 64)}).Append(outs[n], wire.V311)
		}
	}
	in := make([]byte, len(outs[0]))
	turn := 0
	return func() {
		turn = (turn + 1) % batches
		exchange(pub, outs[turn], sub, in)
		if !bytes.Equal(in, outs[turn]) {
			b.Fatalf("the messages arrived as %.200q, and were sent as %.200q", in, outs[turn])
		}
	}
}
