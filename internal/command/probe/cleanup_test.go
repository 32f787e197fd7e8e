package probe_test

import (
	"net"
	"strings"
	"sync"
	"testing"

	"example.com/mq/internal/command/probe"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// A treatment is how a broker treats a retained publish.
type treatment struct {
	acts bool      // it stores or clears the message
	code wire.Code // of its PUBACK; with zero it sends none
}

func (d treatment) apply(conn net.Conn, v wire.Version, p *wire.Publish) (forward bool) {
	if d.code != 0 {
		answer(conn, v, &wire.Ack{Type: wire.TypePuback, PacketID: p.PacketID, Code: d.code})
	}
	p.QoS, p.PacketID = 0, 0 // so that the real broker adds no answer
	return d.acts
}

func isClearing(p *wire.Publish) bool { return p.Retain && len(p.Payload) == 0 }

func onEachClearing(d treatment) quirk {
	return on(func(conn net.Conn, v wire.Version, p *wire.Publish) bool {
		return !isClearing(p) || d.apply(conn, v, p)
	})
}

func onFirstClearing(d treatment) quirk {
	var topics sync.Map
	return on(func(conn net.Conn, v wire.Version, p *wire.Publish) bool {
		if !isClearing(p) {
			return true
		}
		_, again := topics.LoadOrStore(strings.Clone(p.Topic), true) // the packet points into a buffer
		return again || d.apply(conn, v, p)
	})
}

func TestCleanUpAfterADoubtfulAnswer(t *testing.T) {
	simulateEach(t, map[string]quirk{
		"clears, and always says that it failed": onEachClearing(treatment{true, wire.ImplementationError}),
		"clears, and at first does not answer":   onFirstClearing(treatment{acts: true}),
		"fails to clear at first":                onFirstClearing(treatment{false, wire.ImplementationError}),
		"retains, and says that it failed": on(func(conn net.Conn, v wire.Version, p *wire.Publish) bool {
			return !p.Retain || isClearing(p) || treatment{true, wire.ImplementationError}.apply(conn, v, p)
		}),
	}, func(t *testing.T, q quirk) {
		b := startQuirky(t, embedbroker.Config{}, q)
		report, err := probe.Examine(t.Context(), b.Options)
		if err != nil || report.Leftovers != nil {
			t.Fatalf("got the error %v, and the report %+v", err, report)
		}
		b.wantNothingLeft(t)
	})
}

func TestCleanUpNamesWhatIsReallyLeft(t *testing.T) {
	cases := map[string]treatment{"refuses": {false, wire.ImplementationError}, "ignores": {}}
	simulateEach(t, cases, func(t *testing.T, d treatment) {
		b := startQuirky(t, embedbroker.Config{}, onEachClearing(d))
		report, err := probe.Examine(t.Context(), b.Options)
		if err != nil {
			t.Fatal(err)
		}
		held := b.Stats().Retained
		if held == 0 || len(report.Leftovers) != held {
			t.Errorf("%d retained messages are left, and it reports %v", held, report.Leftovers)
		}
	})
}
