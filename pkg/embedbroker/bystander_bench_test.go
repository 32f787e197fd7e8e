package embedbroker_test

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// BenchmarkBystander reports the longest that a client waits for the answer to a ping while
// others make large requests. Run it with -benchtime=1x, on an idle machine. The clients are in
// the broker's process, so their requests are encoded beforehand and the answers only counted.
func BenchmarkBystander(b *testing.B) {
	kinds := []requestKind{
		{"nothing", func(*scene) func() { return func() { observe(time.Second) } }},
		{"retained/200k", subscribeToRetained(200_000, 1, "#", 200_000)},
		{"retained/2M", subscribeToRetained(2_000_000, 1, "#", 2_000_000)},
		{"retained/2M-matching-few", subscribeToRetained(2_000_000, 1, "+/+/7", 2000)},
		{"retained/200k-for-16-clients", subscribeToRetained(200_000, 16, "#", 200_000)},
		{"retained/publishing-2M-on-one-level", publishRetained},
		{"retained/200k-expire", expireRetained},
		{"hash-topic/120k-keys-32-members", joinAndLeave(120_000, 32)},
		{"hash-topic/1.2M-keys-32-members", joinAndLeave(1_200_000, 32)},
		{"hash-topic/120k-keys-1000-members", joinAndLeave(120_000, 1000)},
		{"1000-connections-close-at-once", closeAtOnce},
		{"sys/100k-sessions", watchSessions},
		{"sys/10k-groups", watchGroups},
		{"100k-filters/subscribe", subscribeToMany},
		{"100k-filters/unsubscribe", unsubscribeFromMany},
		{"100k-filters/disconnect", disconnectFrom(withFilters)},
		{"100k-filters/resume", resume(withFilters)},
		{"100k-filters/takeover", takeOver(withFilters)},
		{"100k-filters/end", end(withFilters)},
		{"10k-groups/disconnect", disconnectFrom(withGroups)},
		{"10k-groups/resume", resume(withGroups)},
		{"10k-groups/end", end(withGroups)},
		{"10k-groups/stats", listGroups},
		{"65535-unacknowledged/disconnect", disconnectFrom(withFlights("t"))},
		{"65535-unacknowledged/resume", resume(withFlights("t"))},
		{"65535-unacknowledged/takeover", takeOver(withFlights("t"))},
		{"65535-unacknowledged/end", end(withFlights("t"))},
		{"65535-unacknowledged/back-to-group", disconnectFrom(withFlights("$share/g/t"))},
		{"65535-unacknowledged/keys-back-to-group", disconnectFrom(withFlightsOfManyKeys)},
		{"1.2M-backlog/fill", fillBacklog},
		{"1.2M-backlog/end-session", end(withBacklog("t"))},
		{"1.2M-backlog/end-group", end(withBacklog("$share/g/t"))},
		{"publish/to-100k-sessions", publishToOffline},
		{"publish/to-9000-connections", publishToConnected},
		{"publish/16MiB", publishLarge},
		{"100k-sessions/set-access", setAccess},
		{"100k-sessions/expire", expireSessions},
	}
	for _, kind := range slices.Concat(kinds, storedKinds(), adminKinds()) {
		b.Run(kind.name, func(b *testing.B) {
			var worst time.Duration
			for range b.N {
				s := &scene{rig: listen(b, wire.V5, configFor(b, kind.name))}
				worst = max(worst, s.worstWaitDuring(kind.prepare(s)))
			}
			b.ReportMetric(0, "ns/op") // that would be mostly the time to prepare
			b.ReportMetric(worst.Seconds()*1000, "worst-wait-ms")
		})
	}
}

type requestKind struct {
	name    string
	prepare func(*scene) (request func())
}

// A scene is a broker whose limits are out of the way.
type scene struct {
	*rig
	roundTrip func() error // what the bystander does over and over; nil for a ping
}

// configFor takes the storage and the strategy from the name of a kind of request.
func configFor(b *testing.B, kind string) config {
	const plenty = 1<<29 - 1 // the most on 32 bits
	const ample = plenty << (strconv.IntSize / 64 * 3)
	c := config{
		Strategy: embedbroker.HashTopic, Logger: slog.New(slog.DiscardHandler), ReceiveMaximum: wire.MaxInFlight,
		MaxQueueBytes: ample, MaxTotalQueueBytes: ample, MaxRetainedBytes: ample, MaxOfflineBytes: ample,
	}
	if strings.HasPrefix(kind, "stored/") {
		c.DataDir = b.TempDir()
	}
	if strings.Contains(kind, "round-robin") {
		c.Strategy = embedbroker.RoundRobin
	}
	return c
}

func (s *scene) pinging() func() error {
	nc := s.connect("bystander").nc
	_ = nc.SetDeadline(time.Time{})
	ping, answer := (&wire.Ping{Type: wire.TypePingreq}).Append(nil, wire.V5), make([]byte, 2)
	return func() error {
		_, _ = nc.Write(ping)
		_, err := io.ReadFull(nc, answer)
		return err
	}
}

func (s *scene) worstWaitDuring(request func()) time.Duration {
	var worst time.Duration
	if s.roundTrip == nil {
		s.roundTrip = s.pinging()
	}
	runtime.GC() // of what the preparation has left
	ctx, stop := context.WithCancel(s.Context())
	defer stop()
	var pinging sync.WaitGroup
	pinging.Go(func() {
		for ctx.Err() == nil {
			start := time.Now()
			if err := s.roundTrip(); err != nil {
				s.Error("the bystander:", err)
				return
			}
			worst = max(worst, time.Since(start))
		}
	})
	request()
	observe(100 * time.Millisecond)
	stop()
	pinging.Wait()
	return worst
}

// observe lets the bystander go on, for work that the broker gives no sign of having finished.
func observe(d time.Duration) { <-time.After(d) }

// until polls, since Await would add to every hold of the lock.
func (s *scene) until(ready func(embedbroker.Stats) bool) {
	for deadline := time.Now().Add(time.Minute); !ready(s.broker.Stats()); observe(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting, with %+v", s.broker.Stats())
		}
	}
}

func encodeAll(count int, packetFor func(n int) wire.Packet) (stream []byte) {
	for n := range count {
		stream = packetFor(n).Append(stream, wire.V5)
	}
	return stream
}

// skip reads until so many packets of a type have come. It may discard what follows them.
func (c *client) skip(count int, kind wire.Type) {
	_ = c.nc.SetReadDeadline(c.deadline())
	in := bufio.NewReaderSize(c.nc, min(64<<10, 256*count))
	for count > 0 {
		first, _ := in.ReadByte()
		length, err := binary.ReadUvarint(in)
		if err != nil {
			c.Errorf("with %d of %v to come: %v", count, kind, err)
			return
		}
		_, _ = in.Discard(int(length))
		if wire.TypeOf(first) == kind {
			count--
		}
	}
}

// exchange writes a stream, and meanwhile reads until so many answers of a type have come.
func (c *client) exchange(stream []byte, answers int, kind wire.Type) {
	var reading sync.WaitGroup
	defer reading.Wait()
	reading.Go(func() { c.skip(answers, kind) })
	c.write(stream)
}

// publishing returns a function that publishes at QoS 1, and waits for the acknowledgements.
func (s *scene) publishing(count int, messageFor func(n int) *wire.Publish) func() {
	pub := s.connect("pub")
	stream := encodeAll(count, func(n int) wire.Packet { return pub.numbered(messageFor(n)) })
	return func() { pub.exchange(stream, count, wire.TypePuback) }
}

func deviceTopic(n int) string { return fmt.Sprintf("site/%d/%d", n/1000, n%1000) }

func subscription(filter string, qos byte) []byte {
	return (&wire.Subscribe{PacketID: 1, Subscriptions: []wire.Subscription{{Filter: filter, QoS: qos}}}).Append(nil, wire.V5)
}

func (s *scene) connectAll(count int, options ...option) (clients []*client) {
	for n := range count {
		clients = append(clients, s.connect(fmt.Sprint("client", n), options...))
	}
	return clients
}

// addOffline makes 100,000 sessions that have subscribed to "t". It uses pipes, to spare the machine's ports.
func (s *scene) addOffline(expiry func() uint32) {
	for n := range 100_000 {
		nc, err := s.broker.DialContext(s.Context())
		s.equal("dialling", err, nil)
		c := &client{rig: s.rig, nc: nc, version: wire.V5}
		connect := &wire.Connect{Version: wire.V5, ClientID: strconv.Itoa(n), Properties: property(wire.SessionExpiry, expiry())}
		c.exchange(append(connect.Append(nil, wire.V5), subscription("t", 1)...), 1, wire.TypeSuback)
		c.die()
	}
	s.until(func(stats embedbroker.Stats) bool { return stats.Connections == 0 })
}

func never() uint32 { return wire.NeverExpires }

func subscribeToRetained(topics, clients int, filter string, matches int) func(*scene) func() {
	return func(s *scene) func() {
		order := rand.New(rand.NewPCG(1, 2)).Perm(topics)
		s.publishing(topics, func(n int) *wire.Publish { return retained(reading(deviceTopic(order[n]), 1)) })()
		subs := s.connectAll(clients)
		return func() {
			var all sync.WaitGroup
			for _, sub := range subs {
				all.Go(func() { sub.exchange(subscription(filter, 0), matches, wire.TypePublish) })
			}
			all.Wait()
		}
	}
}

func publishRetained(s *scene) func() {
	return s.publishing(2_000_000, func(n int) *wire.Publish { return retained(reading(strconv.Itoa(n), 1)) })
}

func expireRetained(s *scene) func() {
	s.publishing(200_000, func(n int) *wire.Publish {
		return retained(carrying(property(wire.MessageExpiry, 3), reading(deviceTopic(n), 1)))
	})()
	return func() { s.until(func(stats embedbroker.Stats) bool { return stats.Retained == 0 }) }
}

func joinAndLeave(keys, count int) func(*scene) func() {
	return func(s *scene) func() {
		s.subscriber("stuck", everything, 1, with(wire.ReceiveMaximum, 1))
		s.publishing(keys, func(n int) *wire.Publish { return reading(deviceTopic(n), 1) })()
		members := s.connectAll(count, with(wire.ReceiveMaximum, 10))
		return func() {
			for _, member := range members {
				member.exchange(subscription(everything, 1), 1, wire.TypeSuback)
			}
			observe(2 * time.Second)
			for _, member := range members {
				member.leave()
			}
			observe(2 * time.Second)
		}
	}
}

// leave returns when the broker has ended the connection.
func (c *client) leave() {
	c.send(&wire.Disconnect{})
	_ = c.nc.SetReadDeadline(c.deadline())
	_, _ = io.Copy(io.Discard, c.nc)
	c.die()
}

func closeAtOnce(s *scene) func() {
	clients := s.connectAll(1000)
	return func() {
		for _, c := range clients {
			c.die()
		}
	}
}

func watchSessions(s *scene) func() {
	s.addOffline(never)
	watcher := s.connect("watcher")
	return func() { watcher.exchange(subscription("$SYS/#", 0), 100_000, wire.TypePublish) }
}

// watchGroups subscribes, and then sees the first announcement, which covers every group.
func watchGroups(s *scene) func() {
	withGroups(s)
	watcher := s.connect("watcher")
	return func() { watcher.exchange(subscription("$SYS/#", 0), 2*4*10_000, wire.TypePublish) }
}

func listGroups(s *scene) func() {
	withGroups(s)
	return func() {
		for range 10 {
			s.equal("groups", len(s.broker.Groups()), s.broker.Stats().SharedSubscriptions)
			observe(10 * time.Millisecond)
		}
	}
}

func manyFilters() (subscribe, unsubscribe []byte) {
	add, remove := &wire.Subscribe{PacketID: 1}, &wire.Unsubscribe{PacketID: 1}
	for n := range 100_000 {
		add.Subscriptions = append(add.Subscriptions, wire.Subscription{Filter: deviceTopic(n) + "/+"})
		remove.Filters = append(remove.Filters, deviceTopic(n)+"/+")
	}
	return add.Append(nil, wire.V5), remove.Append(nil, wire.V5)
}

func subscribeToMany(s *scene) func() {
	c := s.connect("large")
	subscribe, _ := manyFilters()
	return func() { c.exchange(subscribe, 1, wire.TypeSuback) }
}

func unsubscribeFromMany(s *scene) func() {
	c := withFilters(s)
	_, unsubscribe := manyFilters()
	return func() { c.exchange(unsubscribe, 1, wire.TypeUnsuback) }
}

// A largeSession connects a persistent client with the id "large".
type largeSession func(*scene) *client

func (s *scene) connectLarge(options ...option) *client {
	return s.connect("large", append([]option{persistent, with(wire.ReceiveMaximum, wire.MaxInFlight)}, options...)...)
}

func withFilters(s *scene) *client {
	c := s.connectLarge()
	subscribe, _ := manyFilters()
	c.exchange(subscribe, 1, wire.TypeSuback)
	return c
}

func withGroups(s *scene) *client {
	c := s.connectLarge()
	c.joinGroups(10_000)
	return c
}

func withFlights(filter string) largeSession {
	return func(s *scene) *client {
		c := s.connectLarge()
		c.subscribe(filter, 1)
		s.publishing(wire.MaxInFlight, func(int) *wire.Publish { return reading("t", 1) })()
		c.skip(wire.MaxInFlight, wire.TypePublish)
		return c
	}
}

func withFlightsOfManyKeys(s *scene) *client {
	c := s.connectLarge()
	c.subscribe(everything, 1)
	s.publishing(wire.MaxInFlight, func(n int) *wire.Publish { return reading(deviceTopic(n), 1) })()
	c.skip(wire.MaxInFlight, wire.TypePublish)
	return c
}

func withBacklog(filter string) largeSession {
	return func(s *scene) *client {
		c := s.subscriber("large", filter, 1, persistent, with(wire.ReceiveMaximum, 1))
		s.publishing(1_200_000, func(int) *wire.Publish { return reading("t", 1) })()
		return c
	}
}

func fillBacklog(s *scene) func() {
	s.subscriber("large", "t", 1, with(wire.ReceiveMaximum, 1))
	return s.publishing(1_200_000, func(int) *wire.Publish { return reading("t", 1) })
}

func (s *scene) disconnect(c *client) {
	connections := s.broker.Stats().Connections
	c.die()
	s.until(func(stats embedbroker.Stats) bool { return stats.Connections < connections })
}

func disconnectFrom(session largeSession) func(*scene) func() {
	return func(s *scene) func() {
		c := session(s)
		return func() { s.disconnect(c) }
	}
}

func resume(session largeSession) func(*scene) func() {
	return func(s *scene) func() {
		s.disconnect(session(s))
		return func() { s.connectLarge() }
	}
}

func takeOver(session largeSession) func(*scene) func() {
	return func(s *scene) func() {
		session(s)
		return func() { s.connectLarge() }
	}
}

func end(session largeSession) func(*scene) func() {
	return func(s *scene) func() {
		s.disconnect(session(s))
		return func() {
			s.connectLarge(cleanStart)
			s.until(func(stats embedbroker.Stats) bool { return stats.Subscriptions+stats.Queued == 0 })
		}
	}
}

func publishToOffline(s *scene) func() {
	s.addOffline(never)
	return s.publishing(20, func(int) *wire.Publish { return reading("t", 1) })
}

// publishToConnected needs two descriptors for each subscriber.
func publishToConnected(s *scene) func() {
	const batch = 20
	subs := s.connectAll(9000)
	for _, sub := range subs {
		sub.subscribe("t", 0)
	}
	publish := s.publishing(batch, func(int) *wire.Publish { return reading("t", 1) })
	in := make([]byte, batch*reading("t", 0).Size(wire.V5))
	return func() {
		publish()
		for _, sub := range subs {
			if _, err := io.ReadFull(sub.nc, in); err != nil {
				s.Fatal(err)
			}
		}
	}
}

func publishLarge(s *scene) func() {
	const count = 5
	sub := s.subscriber("sub", "t", 1)
	payload := slices.Repeat([]byte{'x'}, embedbroker.DefaultMaxPacketSize-100)
	publish := s.publishing(count, func(int) *wire.Publish { return &wire.Publish{Topic: "t", Payload: payload, QoS: 1} })
	return func() {
		publish()
		sub.skip(count, wire.TypePublish)
	}
}

func setAccess(s *scene) func() {
	s.addOffline(never)
	withGroups(s)
	return func() { s.broker.SetAccess(rules(map[string]string{"": "#"})) }
}

// expireSessions has them all end within the same second.
func expireSessions(s *scene) func() {
	due := time.Now().Add(15 * time.Second)
	s.addOffline(func() uint32 { return uint32(max(time.Until(due), time.Second) / time.Second) })
	observe(time.Until(due) - 2*time.Second)
	return func() { s.until(func(stats embedbroker.Stats) bool { return stats.Sessions == 1 }) }
}
