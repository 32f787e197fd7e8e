package embedbroker_test

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

// An exchange is what one client does: it subscribes to the filter, and publishes to the topic.
type exchange struct {
	version       wire.Version
	id            string
	filter, topic string
	qos           byte
	recent        bool // nats-server 2.9 does something else
	want          string
}

// run says how far the exchange got, or under which topics its message came back.
func (ex exchange) run(t *testing.T, address string) string {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	send := func(packets ...wire.Packet) {
		for _, p := range packets {
			_, _ = conn.Write(p.Append(nil, ex.version)) // a closed connection shows in what is read
		}
	}
	// A broker keeps one client's messages in order, so this one is the last to come.
	const end = "the/very/last/message"
	send(&wire.Connect{Version: ex.version, ClientID: ex.id, CleanStart: true})
	var got []string
	for packet := range testpeer.Packets(conn, wire.V311) {
		switch p := packet.(type) {
		case *wire.Connack:
			if p.Code != wire.Success {
				return p.Code.String()
			}
			send(&wire.Subscribe{PacketID: 1, Subscriptions: []wire.Subscription{{Filter: ex.filter}, {Filter: end}}})
		case *wire.Results:
			if p.Codes[0] != wire.Success {
				return "filter refused"
			}
			send(&wire.Publish{Topic: ex.topic, QoS: ex.qos, PacketID: 2})
			if ex.qos == 0 {
				send(&wire.Publish{Topic: end})
			}
		case *wire.Ack:
			return p.Type.String()
		case *wire.Publish:
			if p.Topic == end {
				return fmt.Sprint(got)
			}
			got = append(got, strings.Clone(p.Topic))
		}
	}
	return "closed"
}

func TestLikeNATSAgreesWithNATS(t *testing.T) {
	node, version := testpeer.StartLoneNATS(t)
	like := listen(t, wire.V311, config{Like: "nats"})
	for i, ex := range []exchange{
		{filter: "a/+", topic: "a/b", want: "[a/b]"},
		{filter: "a/#", topic: "a", want: "[a]"},
		{filter: "+/a/+", topic: "/a/", want: "[/a/]"},
		{filter: "a/+", topic: "a/*", want: "[a/*]"},
		{filter: "a/b*", topic: "a/bc", want: "[]"},
		{filter: "$share/g/a", topic: "a", want: "[]"},
		{filter: "$share/g/a", topic: "$share/g/a", want: "[$share/g/a]"},
		{filter: "$queue/a", topic: "a", want: "[]"},
		{filter: "$SYS/a", topic: "$SYS/a", want: "[$SYS/a]"},
		{filter: "a b", want: "filter refused"},
		{filter: "a", topic: "a b", want: "closed"},
		{version: wire.V5, want: wire.UnsupportedVersion.String()},
		{recent: true, filter: "a/+", topic: "a/b.c", want: "[a/b.c]"},
		{recent: true, filter: "+/a", topic: "$app/a", want: "[]"},
		{recent: true, filter: "a", topic: "b", qos: 2, want: wire.TypePubrec.String()},
		{recent: true, filter: "a", topic: "a\tb", want: "closed"},
		{recent: true, filter: "$MQTT/a", want: "filter refused"},
		{recent: true, id: "meter.7", want: wire.ClientIDNotValid.String()},
	} {
		ex.version = max(ex.version, wire.V311)
		ex.id = fmt.Sprint(ex.id, i)
		if got := ex.run(t, like.address); got != ex.want {
			t.Errorf("%+v: mq gives %s", ex, got)
		}
		if ex.recent && strings.HasPrefix(version, "2.9.") {
			continue
		}
		if got := ex.run(t, node.Address); got != ex.want {
			t.Errorf("%+v: nats-server %s gives %s", ex, version, got)
		}
	}
}
