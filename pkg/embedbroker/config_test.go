package embedbroker_test

import (
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

func TestNewRejectsLimitsOutOfRange(t *testing.T) {
	for _, tc := range []struct {
		config config
		want   string
	}{
		{config{MaxPacketSize: -1}, "packet size"},
		{config{MaxPacketSize: 1 << 29}, "packet size"},
		{config{ReceiveMaximum: 65536}, "receive maximum"},
		{config{MaxQoS: new(3)}, "QoS"},
		{config{MaxLevels: -1}, "levels"},
		{config{MaxSubscriptions: -1}, "subscriptions"},
		{config{MaxConnections: -1}, "connections"},
		{config{MaxQueueBytes: -1}, "queue size"},
		{config{MaxTotalQueueBytes: -1}, "all queues"},
		{config{MaxDiskBytes: -1, DataDir: t.TempDir()}, "size on disk"},
		{config{MaxDiskBytes: 1 << 20}, "needs a data directory"},
		{config{WhenFull: "block"}, "wait-all"},
		{config{MaxKeepAlive: 1500 * time.Millisecond}, "keep-alive"},
		{config{MaxKeepAlive: 65536 * time.Second}, "keep-alive"},
	} {
		if _, err := embedbroker.New(tc.config); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("New(%+v) returned %v, want an error about %s", tc.config, err, tc.want)
		}
	}
}

func TestLimitsAreAnnounced(t *testing.T) {
	type limits = map[wire.Property]uint32
	for name, tc := range map[string]struct {
		config config
		want   limits
	}{
		"defaults": {config{}, limits{wire.ReceiveMaximum: 1024, wire.MaximumPacketSize: 16 << 20, wire.TopicAliasMaximum: 128}},
		"all set": {
			config{ReceiveMaximum: 5, MaxPacketSize: 999, MaxQoS: new(0), NoRetain: true, MaxKeepAlive: time.Minute},
			limits{
				wire.ReceiveMaximum: 5, wire.MaximumPacketSize: 999, wire.TopicAliasMaximum: 128,
				wire.MaximumQoS: 0, wire.RetainAvailable: 0, wire.ServerKeepAlive: 60,
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, wire.V5, tc.config, func(r *rig) {
				got := limits{}
				for id, v := range r.connect("c").connack.Properties.All() {
					got[id] = v.Int
				}
				r.equal("CONNACK properties", got, tc.want)
			})
		})
	}
}

func TestMaxPacketSize(t *testing.T) {
	simulateEachVersion(t, config{MaxPacketSize: 100}, func(r *rig) {
		c := r.connect("c")
		m := message("t", "", 0)
		m.Payload = make([]byte, 100-m.Size(r.version))
		c.send(m)
		c.wantPending()
		m.Payload = append(m.Payload, 0)
		c.send(m)
		c.wantEnded(wire.PacketTooLarge)

		c = r.tryConnect(padded("long", 100))
		r.equal("CONNACK code", c.connack.Code, r.code(wire.PacketTooLarge, wire.ServerUnavailable))
		c.wantClosed()
	})
}

func TestBrokersReceiveMaximum(t *testing.T) {
	simulateEachVersion(t, config{ReceiveMaximum: 2}, func(r *rig) {
		c := r.connect("c")
		c.publishAll("t", 2, numbers(0, 3)...) // each is released, and so no longer counts
		for range 2 {
			c.send(c.numbered(message("t", "", 2)))
			next[*wire.Ack](c)
		}
		c.send(c.numbered(message("t", "", 1)))
		if r.version == wire.V5 {
			c.wantEnded(wire.ReceiveMaximumExceeded)
		} else {
			c.expect(&wire.Ack{Type: wire.TypePuback, PacketID: c.lastID})
		}
	})
}

func TestMaxKeepAlive(t *testing.T) {
	simulate(t, wire.V5, config{MaxKeepAlive: 10 * time.Second}, func(r *rig) {
		none := r.connect("none")
		long := r.connect("long", keepAlive(60))
		legacy := r.connect("legacy", keepAlive(60), speaking(wire.V311))
		short := r.connect("short", keepAlive(5))
		r.wantProperty("keep-alive imposed on a shorter one", short.connack.Properties, wire.ServerKeepAlive, false)
		r.advance(15 * time.Second)
		none.wantEnded(wire.KeepAliveTimeout)
		long.wantEnded(wire.KeepAliveTimeout)
		legacy.wantPending()
	})
}

func TestMaxQoSLowersTheGrant(t *testing.T) {
	simulateEachVersion(t, config{MaxQoS: new(1)}, func(r *rig) {
		r.equal("codes", r.connect("c").request(nil, wire.Subscription{Filter: "t", QoS: 2}), []wire.Code{1})
	})
}

func TestLimitsOnMessagesAndWills(t *testing.T) {
	for name, tc := range map[string]struct {
		config     config
		good, over *wire.Publish
		want       wire.Code
	}{
		"MaxQoS":    {config{MaxQoS: new(1)}, message("t", "", 1), message("t", "", 2), wire.QoSNotSupported},
		"NoRetain":  {config{NoRetain: true}, message("t", "", 1), retained(message("t", "x", 1)), wire.RetainNotSupported},
		"MaxLevels": {config{MaxLevels: 3}, message("a/b/c", "", 1), message("///", "", 0), wire.TopicNameInvalid},
	} {
		t.Run(name, func(t *testing.T) {
			simulateEachVersion(t, tc.config, func(r *rig) {
				c := r.connect("c")
				r.wantAccepted("verdict within the limit", c.publish(tc.good), true)
				c.send(c.numbered(tc.over))
				c.wantEnded(tc.want)

				c = r.tryConnect("c", will(tc.over))
				r.equal("CONNACK code", c.connack.Code, r.code(tc.want, wire.ServerUnavailable))
				c.wantClosed()
			})
		})
	}
}

func TestMaxLevelsCountsAFiltersPattern(t *testing.T) {
	simulateEachVersion(t, config{MaxLevels: 3}, func(r *rig) {
		r.subscriber("c", "$share/g/a/b/c", 0).wantRefused("a/b/c/#", wire.TopicFilterInvalid)
	})
}

func TestMaxSubscriptions(t *testing.T) {
	simulateEachVersion(t, config{MaxSubscriptions: 1}, func(r *rig) {
		r.subscriber("c", "ok", 0).wantRefused("second", wire.QuotaExceeded)
	})
}

func TestMaxConnections(t *testing.T) {
	simulateEachVersion(t, config{MaxConnections: 1}, func(r *rig) {
		r.connect("a")
		refused := r.tryConnect("b")
		r.equal("CONNACK code", refused.connack.Code, r.code(wire.QuotaExceeded, wire.ServerUnavailable))
		refused.wantClosed()
		r.connect("a").disconnect() // a takeover adds no connection
		r.connect("b")
	})
}
