package client_test

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
	"example.com/mq/pkg/client"
)

var overLong = strings.Repeat("x", 65536)

func TestDialChecksTheConfigFirst(t *testing.T) {
	for want, config := range map[string]client.Config{
		"no MQTT protocol level 6":       {Version: 6},
		"needs a client id":              {Persistent: true},
		"limit of 65535 seconds":         {KeepAlive: 65536 * time.Second},
		"cannot be negative":             {WillDelay: -1},
		"session expiry needs MQTT 5":    {Version: client.V311, SessionExpiry: time.Hour},
		"without a user name needs MQTT": {Version: client.V31, Password: []byte("p")},
		"a will with a delay":            {Version: client.V311, Will: &client.Message{Topic: "t"}, WillDelay: 1},
		"client id has 65536 bytes":      {ClientID: overLong},
		"user name holds NUL":            {Username: "a\x00"},
		"password has 65536 bytes":       {Password: []byte(overLong)},
		"will: the payload has 65536":    {Will: &client.Message{Topic: "t", Payload: []byte(overLong)}},
		"will: the QoS is 3":             {Will: &client.Message{Topic: "t", QoS: 3}},
	} {
		t.Run(want, func(t *testing.T) {
			config.Dial = func(context.Context) (net.Conn, error) {
				t.Error("it dialled")
				return nil, net.ErrClosed
			}
			_, err := client.Dial(t.Context(), config)
			wantText(t, err, want)
		})
	}
}

func TestConnectPacket(t *testing.T) {
	for _, v := range versions {
		inBubble(t, v.String(), func(t *testing.T) {
			config := persistent(v)
			config.Username, config.Password, config.KeepAlive = "ann", []byte("secret"), 1500*time.Millisecond
			config.Will = &client.Message{Topic: "gone", Payload: []byte("bye"), QoS: 2, Retain: true}
			c, p, _ := scripted(t, config)
			if v == client.V5 {
				equal(t, p.connect.Properties.Int(wire.SessionExpiry, 0), wire.NeverExpires)
				equal(t, p.connect.Properties.Int(wire.ReceiveMaximum, 0), 1024)
				equal(t, p.connect.Properties.Int(wire.RequestProblemInfo, 1), 1)
				p.connect.Properties = nil
			}
			equal(t, p.connect, &wire.Connect{
				Version: wire.Version(v), ClientID: "keeper", KeepAlive: 2, Username: new("ann"), Password: []byte("secret"),
				Will: &wire.Publish{Topic: "gone", Payload: []byte("bye"), QoS: 2, Retain: true},
			})
			equal(t, c.Version(), v)
		})
	}
}

func TestAnEmptyClientIDIsFilledIn(t *testing.T) {
	onEveryBroker(t, []client.Version{client.V31, client.V5}, func(t *testing.T, config client.Config) {
		first := dial(t, config).ClientID()
		second := dial(t, config).ClientID()
		if first == "" || first == second {
			t.Errorf("got the ids %q and %q", first, second)
		}
	})
}

func TestFallbackFromMQTT5(t *testing.T) {
	for name, turnDown := range map[string]func(*peer){
		"an MQTT 3 return code": func(p *peer) { p.send(raw("\x20\x02\x00\x01")) },
		"an MQTT 5 reason code": func(p *peer) { p.send(&wire.Connack{Code: wire.UnsupportedVersion}) },
		"hanging up":            (*peer).hangUp,
	} {
		inBubble(t, name, func(t *testing.T) {
			s := newScript(t)
			result := s.startDial(client.Config{})
			turnDown(s.next())
			p := s.accept(wire.Connack{})
			c, err := result()
			must(t, err)
			equal(t, c.Version(), client.V311)
			p.hangUp()
			equal(t, s.next().version, wire.V311)
		})
		for want, config := range map[string]client.Config{
			"script":                      {Version: client.V5},
			"session expiry needs MQTT 5": {SessionExpiry: time.Hour},
		} {
			inBubble(t, name+", with MQTT 5 required", func(t *testing.T) {
				s := newScript(t)
				result := s.startDial(config)
				turnDown(s.next())
				_, err := result()
				wantText(t, err, want)
			})
		}
	}
}

func TestDialNamesTheCause(t *testing.T) {
	for _, test := range []struct {
		answer wire.Packet
		want   string
	}{
		{nil, "cannot connect to script: no answer within 10s"},
		{raw("HTTP/1.1 400 Bad Request\r\n"), `it answered with "HTTP/1.1 400 Bad", which is not MQTT`},
		{raw("\x20\x01\x00"), "the broker broke the protocol"},
		{
			&wire.Connack{Code: wire.NotAuthorized, Properties: reason("go\naway")},
			"script refused the connection: not authorized (code 135): go away",
		},
	} {
		inBubble(t, test.want, func(t *testing.T) {
			s := newScript(t)
			result := s.startDial(client.Config{})
			p := s.next()
			if test.answer != nil {
				p.send(test.answer)
			}
			_, err := result()
			wantText(t, err, test.want)
		})
	}
}

func TestAnAuthenticationMethodThatWasNotAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _, _ := scripted(t, client.Config{}, wire.Properties{}.WithText(wire.AuthenticationMethod, "SCRAM")...)
		synctest.Wait()
		must(t, c.Err())
	})
}

func TestMosquittoChecksPasswords(t *testing.T) {
	t.Parallel()
	passwords := filepath.Join(t.TempDir(), "passwords")
	program := testpeer.Program(t, "mosquitto_passwd", "mosquitto")
	must(t, exec.Command(program, "-c", "-b", passwords, "ann", "secret").Run())
	broker := testpeer.StartMosquitto(t, "password_file "+passwords)
	for v, code := range map[client.Version]wire.Code{client.V31: 5, client.V311: 5, client.V5: wire.NotAuthorized} {
		t.Run(v.String(), func(t *testing.T) {
			config := client.Config{Address: broker.Address(), Version: v, Username: "ann", Password: []byte("secret")}
			dial(t, config)
			config.Password = []byte("wrong")
			_, err := client.Dial(bounded(t), config)
			wantRefusal(t, err, client.OpConnect, code)
			wantText(t, err, broker.Address()+" refused the connection: not authorized")
		})
	}
}

func TestMosquittoChecksItsACL(t *testing.T) {
	t.Parallel()
	acl := filepath.Join(t.TempDir(), "acl")
	must(t, os.WriteFile(acl, []byte("topic readwrite open/#\n"), 0o600))
	config := client.Config{Address: testpeer.StartMosquitto(t, "acl_file "+acl).Address()}
	for qos := byte(1); qos <= 2; qos++ {
		c := dial(t, config) // mosquitto 2.0.11 hangs up after it refuses
		allowed := send(t, c, message("open/a", "", qos))
		must(t, allowed.Wait(bounded(t)))
		err := send(t, c, message("closed/a", "", qos)).Wait(bounded(t))
		wantRefusal(t, err, client.OpPublish, wire.NotAuthorized)
		wantText(t, err, `"closed/a"`)
	}
}

func TestABrokenBrokerLosesTheConnection(t *testing.T) {
	for _, test := range []struct {
		name    string
		version client.Version
		packet  wire.Packet
	}{
		{"packet type 0", client.V5, raw("\x00\x00")},
		{"an endless length", client.V311, raw("\x30\xff\xff\xff\xff\xff")},
		{"QoS 3", client.V311, raw("\x36\x05\x00\x01t\x00\x01")},
		{"AUTH", client.V5, raw("\xf0\x00")},
		{"a second CONNACK", client.V5, &wire.Connack{}},
		{"a client's packet", client.V5, &wire.Unsubscribe{PacketID: 1, Filters: []string{"t"}}},
		{"no topic", client.V311, &wire.Publish{}},
		{"a topic alias", client.V5, &wire.Publish{Topic: "t", Properties: limit(wire.TopicAlias, 1)}},
	} {
		inBubble(t, test.name, func(t *testing.T) {
			c, p, _ := scripted(t, client.Config{Version: test.version, NoReconnect: true})
			p.send(test.packet)
			p.expectHangUp()
			wantIs(t, ended(t, c), client.ErrConnectionLost)
			wantText(t, c.Err(), "lost the connection to script: the broker broke the protocol")
		})
	}
}

func TestStrayAcknowledgementsAreHarmless(t *testing.T) {
	for _, v := range versions {
		inBubble(t, v.String(), func(t *testing.T) {
			c, p, _ := scripted(t, client.Config{Version: v})
			p.send(ack(wire.TypePuback, 7), ack(wire.TypePubcomp, 7), ack(wire.TypePubrec, 7), ack(wire.TypePubrel, 8))
			equal(t, expect[*wire.Ack](p).Type, wire.TypePubrel)
			p.expectAck(wire.TypePubcomp, 8)
			must(t, c.Err())
		})
	}
}

func TestKeepAlive(t *testing.T) {
	inBubble(t, "answered pings keep the connection", func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{NoReconnect: true})
		for range 5 {
			equal(t, expect[*wire.Ping](p).Type, wire.TypePingreq)
			p.send(&wire.Ping{Type: wire.TypePingresp})
		}
		must(t, c.Err())
	})
	inBubble(t, "an unanswered ping ends it, at the broker's interval", func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{NoReconnect: true}, limit(wire.ServerKeepAlive, 7)...)
		expect[*wire.Ping](p)
		p.expectHangUp()
		wantText(t, ended(t, c), "no answer to a ping within 7s")
	})
	inBubble(t, "turned off", func(t *testing.T) {
		_, p, _ := scripted(t, client.Config{KeepAlive: -1})
		equal(t, p.connect.KeepAlive, 0)
		_, err := p.read(24 * time.Hour)
		wantIs(t, err, os.ErrDeadlineExceeded)
	})
}
