package embedbroker_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
	"example.com/mq/pkg/match"
)

// A script is a list of steps with stepMark between them, so that a mutation can
// change the length of one. A step is a control byte and then any bytes. From its
// lowest bit, the control byte holds a connection (2), a move (3) and a variant (3).
const (
	stepMark = "\xfe\xfe"
	maxSteps = 48
)

type move byte

const (
	moveWrite   move = iota // the bytes as they are
	movePacket              // the first byte, the right length, and the rest
	moveFlood               // that packet many times
	moveConnect             // a valid CONNECT on a new connection, and then the bytes
	moveValid               // a valid packet for each two bytes, which lets a mutation get far
	moveAnswer              // read, and with an even variant acknowledge
	moveWait
	moveClose
)

var fuzzedConfigs = []config{
	{},
	{
		Strategy: embedbroker.Random, NoSys: true,
		Logger: slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{Level: slog.LevelDebug})),
	},
	{Strategy: embedbroker.Sticky, MaxQueueBytes: 600},
	{Strategy: embedbroker.HashTopic, MaxQueueBytes: 600, MaxTotalQueueBytes: 1000},
	{Strategy: embedbroker.HashClient, MaxQueueBytes: 2000, Access: guardedAccess},
	{MaxQueueBytes: 600, Access: guardedAccess},
	{
		MaxPacketSize: 100, ReceiveMaximum: 2, MaxLevels: 3, MaxSubscriptions: 2, MaxConnections: 4, MaxQueueBytes: 300,
		MaxSubscriptionBytes: 1, MaxRetainedBytes: 1000, MaxOfflineBytes: 3000, MaxSessionExpiry: 2 * time.Second,
	},
	{MaxQoS: new(1), NoRetain: true, MaxKeepAlive: time.Second, ConnectTimeout: time.Second},
	{Like: "mosquitto", MaxQueueBytes: 600, Access: guardedAccess},
	{Like: "emqx"},
	{Like: "hivemq"},
	{Like: "aws"},
	{Like: "azure"},
}

// The well-behaved pair's names are too long for a mutation to hit on.
const (
	pairTopic      = "hidden/only-for-the-pair"
	pairPublisher  = "well-behaved publisher"
	pairSubscriber = "well-behaved subscriber"
)

// guardedAccess accepts any user who gives no password. It hides the topics that start with
// "h" from all but the pair, and those that start with "b" from client 1 too.
var guardedAccess = embedbroker.Access{
	Authenticate: func(_ context.Context, c embedbroker.Credentials) (string, error) {
		if len(c.Password) > 0 {
			return "", errors.New("wrong password")
		}
		return c.Username, nil
	},
	Authorize: func(_, id string) embedbroker.Permissions {
		switch id {
		case pairPublisher, pairSubscriber:
			return nil
		case "1":
			return deniedInitials("hb")
		}
		return deniedInitials("h")
	},
}

type deniedInitials string

func (b deniedInitials) MayPublish(topic string) bool { return topic[0] != 'h' }

func (b deniedInitials) MayReceive(topic string) bool {
	return strings.IndexByte(string(b), topic[0]) < 0
}

func (b deniedInitials) Readable(f match.Filter) (some, all bool) {
	some = b.MayReceive(f.Pattern())
	return some, some && !f.HasWildcard()
}

// FuzzConnection has up to four connections follow a script, beside a pair that must not suffer.
func FuzzConnection(f *testing.F) {
	for _, script := range seedScripts() {
		for i := range fuzzedConfigs {
			f.Add(script, byte(i))
		}
	}
	f.Fuzz(func(t *testing.T, script []byte, which byte) {
		c, v := fuzzedConfigs[int(which)%len(fuzzedConfigs)], wire.V5
		if c.MaxKeepAlive > 0 {
			v = wire.V311 // which need not ping
		}
		simulate(t, v, c, func(r *rig) {
			sub := r.subscriber(pairSubscriber, pairTopic, 1)
			pub := r.connect(pairPublisher)
			var clients [4]*fuzzClient
			for _, step := range bytes.SplitN(script, []byte(stepMark), maxSteps) {
				if len(step) > 0 {
					s := &clients[step[0]&3]
					*s = r.play(*s, step[0], step[1:])
				}
			}

			pub.send(pub.numbered(message(pairTopic, "still here", 1)))
			m := sub.receive()
			if m.Topic != pairTopic || string(m.Payload) != "still here" {
				r.Fatalf("the pair's message came as %+v", m)
			}
			sub.ack(m)
			// A fuzzed client's full queue holds the answer until it has stalled. Expiry and
			// lost members can drain it for a while.
			for range 30 {
				if err := pub.fill(64); err == nil {
					break
				}
				r.advance(time.Second)
			}
			ack := next[*wire.Ack](pub)
			refusedByGroup := ack.Code == wire.QuotaExceeded && c.Access.Authorize == nil &&
				slices.ContainsFunc(r.broker.Groups(), func(g embedbroker.GroupStats) bool { return g.Backlog > 0 })
			if ack.Code != wire.Success && !refusedByGroup {
				r.Fatalf("the pair's message was answered with %v", ack.Code)
			}
			sub.die()
			pub.die()
			shutDownBeside(r, clients[:])
		})
	})
}

// shutDownBeside shuts the broker down while the fuzzed clients read to the end.
// The rig's clean-up then checks that the broker holds nothing.
func shutDownBeside(r *rig, clients []*fuzzClient) {
	done := make(chan error)
	go func() { done <- r.broker.Shutdown(context.Background()) }()
	for _, wait := range []time.Duration{0, time.Second} { // Shutdown waits a second for acknowledgements.
		r.advance(wait)
		for _, s := range clients {
			if s != nil {
				s.readAll()
			}
		}
	}
	if err := <-done; err != nil {
		r.Fatalf("Shutdown: %v", err)
	}
	if slices.ContainsFunc(clients, func(s *fuzzClient) bool { return s != nil && !s.closed }) {
		r.Fatal("a connection outlived Shutdown")
	}
	if groups := r.broker.Groups(); len(groups) > 0 {
		r.Fatalf("groups outlived Shutdown: %+v", groups)
	}
}

// A fuzzClient sends anything, and checks that what it receives follows the protocol.
type fuzzClient struct {
	*client
	unsent  []byte // what a paused broker has not read
	start   []byte // what the broker has read before its CONNACK
	connect wire.Connect
	owed    []byte // acknowledgements that are yet to be sent
	aliases map[uint32]string
	ended   bool // a failing CONNACK or a DISCONNECT has come, and nothing may follow it
	closed  bool
}

// play makes one move, and returns who has the connection afterwards.
func (r *rig) play(s *fuzzClient, control byte, data []byte) *fuzzClient {
	m := move(control >> 2 & 7)
	variant := control >> 5
	if m == moveWait {
		r.advance([]time.Duration{600 * time.Millisecond, time.Second, 2 * time.Second, 11 * time.Second}[variant&3])
		return s
	}
	if s == nil || m == moveConnect { // A client that is replaced stays open, and reads no more.
		s = &fuzzClient{client: r.dial(), aliases: map[uint32]string{}}
	}
	switch m {
	case moveConnect:
		p := &wire.Connect{ClientID: strconv.Itoa(int(control & 3)), CleanStart: true}
		if variant&1 != 0 {
			expiring(5)(p)
		}
		if variant>>1 == 3 {
			p.Properties = p.Properties.WithInt(wire.ReceiveMaximum, 1).
				WithInt(wire.MaximumPacketSize, 60).
				WithInt(wire.TopicAliasMaximum, 1)
		}
		s.version = min(wire.V31+wire.Version(variant>>1), wire.V5)
		s.push(append(p.Append(nil, s.version), data...))
	case moveWrite:
		s.push(data)
	case movePacket:
		s.push(framed(data))
	case moveFlood:
		s.push(bytes.Repeat(framed(data[:min(len(data), 1<<10)]), 2<<variant))
	case moveValid:
		var packets []byte
		for ; len(data) > 1 && len(packets) < 8<<10; data = data[2:] {
			packets = validPacket(data[0], data[1]).Append(packets, s.version)
		}
		s.push(packets)
	case moveAnswer:
		s.readAll()
		if variant&1 == 0 {
			s.push(s.owed)
			s.owed = nil
		}
	default:
		s.die()
		return nil
	}
	return s
}

// validPacket makes a packet out of two bytes. There are few topics, filters and
// identifiers to choose from, so that the packets of a script affect each other.
func validPacket(kind, detail byte) wire.Packet {
	topic := []string{"a", "b", "a/b", "b/c"}[detail&3]
	filter := []string{
		"$share/g/#", "#", "$share/g/a", "$queue/+", "a/#", "$share/h/b/+", "$exclusive/a", "$SYS/broker/connection/#",
	}[detail&7]
	qos := detail >> 3 & 3 % 3
	flag := func(bit int) bool { return detail>>bit&1 != 0 }
	id := uint16(1 + kind>>4&7)
	kind &= 15
	switch {
	case kind < 8:
		p := &wire.Publish{
			Topic: topic, Payload: make([]byte, []int{0, 1, 20, 400}[kind&3]), QoS: qos, PacketID: id, Retain: flag(5),
			Duplicate: qos > 0 && flag(6),
		}
		if flag(7) {
			p.Properties = property(wire.MessageExpiry, 1)
		}
		return p
	case kind < 11:
		sub := wire.Subscription{Filter: filter, QoS: qos, RetainAsPublished: flag(5), NoLocal: flag(6) && filter[0] != '$'}
		return &wire.Subscribe{PacketID: id, Subscriptions: []wire.Subscription{sub}}
	case kind < 12:
		return &wire.Unsubscribe{PacketID: id, Filters: []string{filter}}
	}
	return &wire.Ack{Type: wire.TypePuback + wire.Type(kind&3), PacketID: id, Code: wire.Code(detail & 0x80)}
}

func framed(data []byte) []byte {
	if len(data) == 0 {
		return nil
	}
	return append(binary.AppendUvarint([]byte{data[0]}, uint64(len(data)-1)), data[1:]...)
}

func (s *fuzzClient) push(b []byte) {
	s.unsent = append(s.unsent, b...)
	if len(s.unsent) == 0 {
		return
	}
	_ = s.nc.SetWriteDeadline(s.deadline())
	n, _ := s.nc.Write(s.unsent) // the broker is free to pause it, or to hang up
	if s.connack == nil {
		s.start = append(s.start, s.unsent[:n]...)
	}
	s.unsent = s.unsent[n:]
	s.settle()
}

func (s *fuzzClient) readAll() {
	if s.connack == nil {
		s.version = wire.ConnectVersion(s.start)
		if s.version != wire.V31 && s.version != wire.V5 {
			s.version = wire.V311
		}
	}
	for !s.closed {
		p, err := s.read()
		switch {
		case err == nil:
			s.check(p)
		case len(s.unread) > 0 || !errors.Is(err, io.EOF) && !errors.Is(err, os.ErrDeadlineExceeded):
			s.Fatalf("the broker sent what does not decode: %v, with % .60x left", err, s.unread)
		case errors.Is(err, io.EOF):
			s.closed = true
		default:
			return
		}
	}
}

func (s *fuzzClient) check(packet wire.Packet) {
	if _, isConnack := packet.(*wire.Connack); s.ended || isConnack != (s.connack == nil) {
		s.Fatalf("%T %+v is out of place", packet, packet)
	}
	switch p := packet.(type) {
	case *wire.Connack:
		s.connack = p
		s.ended = p.Code.Failed()
		if s.ended {
			return
		}
		frame, _, _ := wire.Split(s.start, wire.MaxPacketSize)
		if err := s.connect.Decode(frame, 0); err != nil {
			s.Fatalf("the broker accepted % .60x, which does not decode: %v", s.start, err)
		}
	case *wire.Disconnect:
		s.ended = true
		if s.version != wire.V5 || !p.Code.Failed() {
			s.Fatalf("DISCONNECT with %v in MQTT %v", p.Code, s.version)
		}
	case *wire.Publish:
		s.checkMessage(p)
		if p.QoS > 0 {
			s.owed = (&wire.Ack{Type: wire.TypePuback + wire.Type(p.QoS-1), PacketID: p.PacketID}).Append(s.owed, s.version)
		}
	case *wire.Ack:
		if p.Type == wire.TypePubrec || p.Type == wire.TypePubrel {
			s.owed = (&wire.Ack{Type: p.Type + 1, PacketID: p.PacketID}).Append(s.owed, s.version)
		}
	case *wire.Results, *wire.Ping:
	default:
		s.Fatalf("only a client sends %T", p)
	}
}

func (s *fuzzClient) checkMessage(p *wire.Publish) {
	asked, topic := s.connect.Properties, p.Topic
	if alias, found := p.Properties.Get(wire.TopicAlias); found {
		if alias.Int == 0 || alias.Int > asked.Int(wire.TopicAliasMaximum, 0) {
			s.Fatalf("topic alias %d is out of range", alias.Int)
		}
		if topic == "" {
			topic = s.aliases[alias.Int]
		}
		s.aliases[alias.Int] = topic
	}
	if err := match.CheckTopic(topic); err != nil {
		s.Fatalf("the broker sent an %v", err)
	}
	if size := p.Size(s.version); size > int(asked.Int(wire.MaximumPacketSize, wire.MaxPacketSize)) {
		s.Fatalf("%d bytes are over the client's Maximum Packet Size", size)
	}
	if authorize := s.config.Access.Authorize; authorize != nil && !authorize("", s.connect.ClientID).MayReceive(topic) {
		s.Fatalf("client %q may not read %q", s.connect.ClientID, topic)
	}
}

func step(connection byte, m move, variant byte, data string) string {
	return string([]byte{connection | byte(m)<<2 | variant<<5}) + data
}

func seedScripts() (scripts [][]byte) {
	add := func(steps ...string) { scripts = append(scripts, []byte(strings.Join(steps, stepMark))) }
	add(step(0, moveWrite, 0, "GET / HTTP/1.1\r\n"), step(1, moveWrite, 0, "\x10\xff\xff\xff\x7f"),
		step(2, moveWrite, 0, "\x10\x0c\x00\x04MQ"),
		step(3, moveConnect, 4, "\x30\xff\xff\xff\x7f"), step(2, moveWrite, 0, "TT\x06\x02\x00\x00\x00\x00"),
		step(0, moveWait, 3, ""))
	for _, v := range []wire.Version{wire.V31, wire.V311, wire.V5} {
		clean := byte(v-wire.V31) << 1
		unframed := func(p wire.Packet) string {
			b := p.Append(nil, v)
			return string(b[:1]) + string(b[2:])
		}
		send := func(connection byte, p wire.Packet) string { return step(connection, movePacket, 0, unframed(p)) }
		subscribe := func(connection, qos byte, filters ...string) string {
			p := &wire.Subscribe{PacketID: 1, Properties: property(wire.SubscriptionID, 7)}
			for _, filter := range filters {
				p.Subscriptions = append(p.Subscriptions, wire.Subscription{Filter: filter, QoS: qos})
			}
			return send(connection, p)
		}
		publish := func(topic string, qos byte) *wire.Publish {
			return &wire.Publish{
				Topic: topic, Payload: []byte("x"), QoS: qos, PacketID: 9,
				Properties: property(wire.MessageExpiry, 2).WithInt(wire.TopicAlias, 1),
			}
		}
		answer := func(connection byte) string { return step(connection, moveAnswer, 0, "") }

		// A group loses a member, and gets it back.
		add(step(0, moveConnect, clean|1, ""), step(1, moveConnect, 7, ""), step(2, moveConnect, clean, ""),
			subscribe(0, 1, "$share/g/#"), subscribe(1, 2, "$share/g/#", "$queue/a"),
			step(2, moveFlood, 2, unframed(publish("b/c", 1))),
			answer(1), step(0, moveClose, 0, ""), send(2, publish("a", 2)), answer(2), step(0, moveWait, 0, ""), answer(1),
			step(0, moveConnect, clean|1, ""), answer(0), send(0, &wire.Unsubscribe{PacketID: 2, Filters: []string{"$share/g/#"}}))
		// A subscriber never acknowledges, and is taken over.
		add(step(0, moveConnect, 7, ""), subscribe(0, 1, "#", "+"), step(1, moveConnect, clean, ""),
			step(1, moveFlood, 3, unframed(publish("a", 1))),
			step(0, moveWait, 2, ""), step(1, moveFlood, 1, unframed(publish("a", 0))), step(0, moveConnect, clean|1, "\xc0\x00"))
		// Wills, retained messages, QoS 2 and $ topics.
		add(send(0, &wire.Connect{
			ClientID: "1", KeepAlive: 1, Username: new("u"), Properties: property(wire.SessionExpiry, 3),
			Will: carrying(property(wire.WillDelay, 1), retained(message("a/w", "gone", 1))),
		}), send(0, retained(publish("a", 1))), step(2, moveConnect, clean, ""),
			subscribe(2, 2, "a/#", "$exclusive/a", "$SYS/broker/connection/#"),
			send(2, publish("a", 2)), answer(2), answer(2), step(0, moveWait, 2, ""), step(1, moveConnect, clean, ""),
			step(0, moveWait, 1, ""),
			send(1, publish("$SYS/x", 1)), answer(2), send(2, &wire.Disconnect{Code: wire.DisconnectWithWill}))
	}
	random := rand.New(rand.NewPCG(1883, 0))
	for range 4 {
		var steps []string
		for i := range byte(maxSteps - 1) {
			moves := []move{moveValid, moveValid, moveValid, moveValid, moveValid, moveAnswer, moveAnswer, moveWait, moveConnect}
			m := moves[random.IntN(len(moves))]
			words := ""
			if i < 4 {
				m = moveConnect
			} else if m == moveValid {
				words = string(binary.BigEndian.AppendUint64(nil, random.Uint64()))
			}
			steps = append(steps, step(i&3, m, byte(random.IntN(8)), words))
		}
		add(steps...)
	}
	return scripts
}
