package probe_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/mq/internal/command/probe"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

func TestOddBrokers(t *testing.T) {
	type brokerCase struct {
		config embedbroker.Config
		quirk  quirk
		// no and unknown name the checks with those answers. All others say yes.
		no, unknown string
	}
	const needShare = "share-no-retained share-skips-offline share-redelivers"
	simulateEach(t, map[string]brokerCase{
		"hangs up on other versions": {
			quirk: on(func(conn net.Conn, v wire.Version, _ *wire.Connect) bool { return v == wire.V311 || hangUp(conn) }),
			no:    "mqtt31 mqtt5",
		},
		"speaks only 3.1": {
			quirk: on(func(conn net.Conn, v wire.Version, _ *wire.Connect) bool {
				return v == wire.V31 || answer(conn, wire.V31, &wire.Connack{Code: wire.UnsupportedVersion})
			}),
			no: "mqtt311 mqtt5", unknown: "share-v3",
		},
		"denies the login on 3.1": {
			quirk: on(func(conn net.Conn, v wire.Version, _ *wire.Connect) bool {
				return v != wire.V31 || answer(conn, v, &wire.Connack{Code: wire.NotAuthorized})
			}),
			unknown: "mqtt31",
		},
		"hangs up on groups": {
			quirk: onGroups(func(conn net.Conn, _ wire.Version, _ *wire.Subscribe) bool { return hangUp(conn) }),
			no:    "share share-v3", unknown: needShare + " share-rejects-invalid",
		},
		"hangs up on invalid groups": {
			quirk: onGroups(func(conn net.Conn, _ wire.Version, s *wire.Subscribe) bool {
				return strings.Split(s.Subscriptions[0].Filter, "/")[1] > "+" || hangUp(conn)
			}),
		},
		"refuses groups": {
			quirk: refuseGroups(wire.SharedNotSupported), no: "share share-v3", unknown: needShare + " share-rejects-invalid",
		},
		// MQTT 3 has one code for every refusal.
		"denies groups to this user": {
			quirk: refuseGroups(wire.NotAuthorized), no: "share-v3", unknown: "share " + needShare + " share-rejects-invalid",
		},
		"gives every member a copy": {
			quirk: onGroups(func(_ net.Conn, _ wire.Version, s *wire.Subscribe) bool {
				s.Subscriptions[0].Filter = strings.SplitN(s.Subscriptions[0].Filter, "/", 3)[2]
				return true
			}),
			no: "share share-v3 share-rejects-invalid", unknown: needShare,
		},
		"hangs up on QoS 2 and retain": {
			quirk: on(func(conn net.Conn, _ wire.Version, p *wire.Publish) bool {
				return p.QoS < 2 && !p.Retain || hangUp(conn)
			}),
			no: "qos2 retain", unknown: "retain-wildcard share-no-retained",
		},
		"ignores QoS 2": {quirk: on(func(_ net.Conn, _ wire.Version, p *wire.Publish) bool { return p.QoS < 2 }), no: "qos2"},
		"ignores the retain flag": {
			quirk: on(func(_ net.Conn, _ wire.Version, p *wire.Publish) bool {
				p.Retain = false
				return true
			}),
			no: "retain", unknown: "retain-wildcard share-no-retained",
		},
		"keeps no session": {
			quirk: on(func(_ net.Conn, _ wire.Version, c *wire.Connect) bool {
				c.CleanStart = true
				return true
			}),
			no: "sessions", unknown: "share-skips-offline",
		},
		"drops one topic in silence": {
			quirk: on(func(conn net.Conn, v wire.Version, p *wire.Publish) bool {
				return !strings.HasSuffix(p.Topic, "/hash-matches-parent") ||
					answer(conn, v, &wire.Ack{Type: wire.TypePuback, PacketID: p.PacketID})
			}),
			unknown: "hash-matches-parent",
		},
		"has only QoS 0": {
			config: embedbroker.Config{MaxQoS: new(0)}, no: "qos1 qos2", unknown: "sessions share-skips-offline share-redelivers",
		},
		"takes six connections": {config: embedbroker.Config{MaxConnections: 6}},
		"takes one subscription": {
			config:  embedbroker.Config{MaxSubscriptions: 1},
			unknown: "overlap-single-copy share share-v3 queue-prefix " + needShare,
		},
		"wants a ping every second": {
			config: embedbroker.Config{MaxKeepAlive: time.Second},
			quirk: on(func(_ net.Conn, _ wire.Version, p *wire.Publish) bool {
				return !strings.HasSuffix(p.Topic, "/overlap-single-copy/one")
			}),
			// Without pings the wait would end in a lost connection, and not in silence.
			unknown: "overlap-single-copy",
		},
	}, func(t *testing.T, c brokerCase) {
		if c.quirk == nil {
			c.quirk = func(net.Conn, wire.Version, wire.Packet) bool { return true }
		}
		b := startQuirky(t, c.config, c.quirk)
		report, err := probe.Examine(t.Context(), b.Options)
		if err != nil || report.Leftovers != nil {
			t.Fatalf("got the error %v, and the report %+v", err, report)
		}
		for _, name := range probe.Names() {
			want := probe.Yes
			if slices.Contains(strings.Fields(c.no), name) {
				want = probe.No
			} else if slices.Contains(strings.Fields(c.unknown), name) {
				want = probe.Unknown
			}
			got := report.Answers[name]
			if got.Result != want || c.config.MaxKeepAlive > 0 && want == probe.Unknown &&
				!strings.HasSuffix(got.Detail, "no acknowledgement came") {
				t.Errorf("%s: %v, want %s", name, got, want)
			}
		}
		b.wantNothingLeft(t)
	})
}

// packetCounts returns points in a run, as the number of packets that it has sent by then.
func packetCounts(step int32) map[string]int32 {
	counts := map[string]int32{}
	for n := int32(4); n < 300; n += step {
		counts[fmt.Sprint("at packet ", n)] = n
	}
	return counts
}

func TestInterruptionLeavesNothing(t *testing.T) {
	simulateEach(t, packetCounts(13), func(t *testing.T, count int32) {
		ctx, interrupt := context.WithCancelCause(t.Context())
		defer interrupt(nil)
		stop := errors.New("stop")
		var packets atomic.Int32
		b := startQuirky(t, embedbroker.Config{}, func(net.Conn, wire.Version, wire.Packet) bool {
			if packets.Add(1) == count {
				interrupt(stop)
			}
			return true
		})
		if report, err := probe.Examine(ctx, b.Options); !errors.Is(err, stop) || report != nil && report.Leftovers != nil {
			t.Errorf("got the error %v, and the report %+v", err, report)
		}
		b.wantNothingLeft(t)
	})
}

// A proxy may hang up as soon as the client does, while the broker is still busy with its request.
func TestCleanUpDoesNotOvertakeARequest(t *testing.T) {
	simulateEach(t, map[string]func(wire.Packet) bool{
		"for a session": func(packet wire.Packet) bool {
			c, ok := packet.(*wire.Connect)
			return ok && !c.CleanStart
		},
		"to retain": func(packet wire.Packet) bool {
			p, ok := packet.(*wire.Publish)
			return ok && p.Retain
		},
	}, func(t *testing.T, isSlow func(wire.Packet) bool) {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		var seen atomic.Bool
		passed := make(chan struct{})
		b := startQuirky(t, embedbroker.Config{}, func(conn net.Conn, _ wire.Version, packet wire.Packet) bool {
			if isSlow(packet) && !seen.Swap(true) {
				defer close(passed)
				interrupt()
				go func() {
					_, _ = io.Copy(io.Discard, conn)
					conn.Close()
				}()
				<-time.After(100 * time.Millisecond) // on the fake clock
			}
			return true
		})
		if report, err := probe.Examine(ctx, b.Options); !errors.Is(err, context.Canceled) || report.Leftovers != nil {
			t.Fatalf("got the error %v, and the report %+v", err, report)
		}
		<-passed
		b.wantNothingLeft(t)
	})
}

func TestBrokerThatFallsSilent(t *testing.T) {
	simulateEach(t, packetCounts(47), func(t *testing.T, count int32) {
		var packets atomic.Int32
		b := startQuirky(t, embedbroker.Config{}, func(net.Conn, wire.Version, wire.Packet) bool { return packets.Add(1) < count })
		report, err := probe.Examine(t.Context(), b.Options)
		if err != nil {
			t.Fatal(err)
		}
		unknown := 0
		for _, name := range probe.Names() {
			switch a := report.Answers[name]; {
			case a.Result == probe.Unknown && a.Detail != "":
				unknown++
			case a.Result != probe.Yes:
				t.Errorf("%s: %v", name, a)
			}
		}
		if unknown == 0 && report.Spread.Strategy != "unknown" {
			t.Error("every experiment had an answer")
		}
		if held := b.Stats().Retained; len(report.Leftovers) < held {
			t.Errorf("%d retained messages are left, and it reports %v", held, report.Leftovers)
		}
	})
}

func TestWhatAProbeSends(t *testing.T) { synctest.Test(t, testWhatAProbeSends) }

func testWhatAProbeSends(t *testing.T) {
	var mu sync.Mutex
	var ids, names []string
	messages := 0
	b := startQuirky(t, embedbroker.Config{Strategy: embedbroker.Sticky}, func(_ net.Conn, _ wire.Version, packet wire.Packet) bool {
		mu.Lock()
		defer mu.Unlock()
		switch p := packet.(type) {
		case *wire.Connect:
			ids = append(ids, p.ClientID)
		case *wire.Publish:
			messages++
			names = append(names, strings.Clone(p.Topic))
		case *wire.Subscribe:
			filter := strings.TrimPrefix(p.Subscriptions[0].Filter, "$queue/")
			if strings.HasPrefix(filter, "$share/") {
				filter = strings.SplitN(filter, "/", 3)[2]
			}
			names = append(names, filter)
		}
		return true
	})
	b.Target.Config.ClientID = "mine"
	report, err := probe.Examine(t.Context(), b.Options)
	if err != nil {
		t.Fatal(err)
	}
	mu.Lock()
	defer mu.Unlock()
	token, found := strings.CutPrefix(report.Prefix, "lab/")
	if !found || len(token) < 8 || messages > 100 || len(ids) > 80 || b.Stats().PeakConnections > 16 {
		t.Errorf("under %q: %d messages, %d connections, %d at once", report.Prefix, messages, len(ids), b.Stats().PeakConnections)
	}
	for _, name := range names {
		if !strings.HasPrefix(name, report.Prefix+"/") || strings.Count(name, "/") > 3 {
			t.Errorf("it used %q", name)
		}
	}
	for _, id := range ids {
		if !strings.HasPrefix(id, "mine-"+token) {
			t.Errorf("it connected as %q", id)
		}
	}
}
