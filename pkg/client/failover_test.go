package client_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

// A list is the scripted brokers of one client. A broker that the test does not answer for hangs.
type list struct {
	brokers   []*script
	failovers chan client.Failover
	result    func() (*client.Client, error)
}

// startList dials "script" and then the addresses. Those that start with "dead" refuse TCP.
func startList(t *testing.T, config client.Config, addresses ...string) *list {
	l := &list{brokers: []*script{newScript(t)}, failovers: make(chan client.Failover, 64)}
	for _, address := range addresses {
		s := newScript(t)
		server := client.Server{Address: address, Dial: s.dial}
		if strings.HasPrefix(address, "dead") {
			server.Dial = func(context.Context) (net.Conn, error) { return nil, syscall.ECONNREFUSED }
		}
		l.brokers = append(l.brokers, s)
		config.Fallbacks = append(config.Fallbacks, server)
	}
	config.OnFailover = func(f client.Failover) { l.failovers <- f }
	l.result = l.brokers[0].startDial(config)
	return l
}

// connected has the first broker accept.
func (l *list) connected(t *testing.T) (*client.Client, *peer) {
	t.Helper()
	p := l.brokers[0].accept(wire.Connack{})
	c, err := l.result()
	must(t, err)
	return c, p
}

func reference(text string) wire.Properties {
	return wire.Properties{}.WithText(wire.ServerReference, text)
}

func (p *peer) expectPublish(payload string) *wire.Publish {
	p.t.Helper()
	got := expect[*wire.Publish](p)
	equal(p.t, string(got.Payload), payload)
	return got
}

func TestDialTriesEachBrokerInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		l := startList(t, client.Config{Username: "first", Password: []byte("only")}, "dead:1", "good:1")
		p := l.brokers[2].accept(wire.Connack{})
		c, err := l.result()
		must(t, err)
		equal(t, time.Since(began), 5*time.Second)
		equal(t, c.Address(), "good:1")
		if p.connect.Username != nil || p.connect.Password != nil {
			t.Errorf("a fallback got the credentials of the first broker: %+v", p.connect)
		}
		equal(t, fmt.Sprint(<-l.failovers),
			"{good:1 [cannot connect to script: no answer within 5s cannot connect to dead:1: connection refused] 0 false}")
	})
}

func TestDialNamesEveryFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := startList(t, client.Config{}, "busy:1", "dead:1")
		l.brokers[1].accept(wire.Connack{Code: wire.ServerBusy})
		_, err := l.result()
		wantText(t, err, "cannot connect to script: no answer within 5s\n"+
			"busy:1 refused the connection: server busy (code 137)\ncannot connect to dead:1: connection refused")
		wantRefusal(t, err, client.OpConnect, wire.ServerBusy)
	})
}

func TestWhichRefusalsMoveOn(t *testing.T) {
	for code, movesOn := range map[wire.Code]bool{
		wire.ServerUnavailable: true, wire.ServerBusy: true, wire.UseAnotherServer: true, wire.ServerMoved: true,
		wire.UnspecifiedError: true, wire.QuotaExceeded: true, wire.ConnectionRateExceeded: true,
		wire.BadUsernameOrPassword: false, wire.NotAuthorized: false, wire.ClientIDNotValid: false, wire.UnsupportedVersion: false,
	} {
		inBubble(t, code.Words(), func(t *testing.T) {
			l := startList(t, client.Config{Version: client.V5}, "b:1")
			l.brokers[0].accept(wire.Connack{Code: code})
			if movesOn {
				l.brokers[1].accept(wire.Connack{})
			}
			_, err := l.result()
			if movesOn {
				must(t, err)
			} else {
				wantRefusal(t, err, client.OpConnect, code)
			}
		})
	}
}

func TestServerReferencePicksAListedBroker(t *testing.T) {
	const next = 1
	for text, want := range map[string]int{
		"c.test:1883": 2, "C.Test.": 2, "c.test:8883": 3, "mqtts://u:p@c.test:8883/x": 3,
		"[fe80::1]:1883": 4, "[fe80:0::1]": 4, "fe80::1": 4,
		"  other.test  [fe80::1]:1883 c.test": 4,
		"c.test:1":                            next, "other.test:1883": next, "": next, ":": next,
	} {
		for _, in := range []string{"CONNACK", "DISCONNECT"} {
			inBubble(t, in+" "+text, func(t *testing.T) {
				began := time.Now()
				l := startList(t, client.Config{}, "b.test:1883", "c.test:1883", "c.test:8883", "[fe80::1]:1883")
				if in == "CONNACK" {
					l.brokers[0].accept(wire.Connack{Code: wire.ServerMoved, Properties: reference(text)})
				} else {
					p := l.brokers[0].accept(wire.Connack{})
					p.send(&wire.Disconnect{Code: wire.UseAnotherServer, Properties: reference(text)})
				}
				l.brokers[want].accept(wire.Connack{})
				_, err := l.result()
				must(t, err)
				equal(t, len((<-l.failovers).Skipped), map[string]int{"CONNACK": 1}[in])
				equal(t, time.Since(began), 0)
			})
		}
	}
}

func TestOneBrokerFollowsNoReference(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{})
		p.send(&wire.Disconnect{Code: wire.ServerMoved, Properties: reference("mqtt://u:s3cret@other.test:1")})
		wantText(t, ended(t, c), `server moved (code 157): it refers to "other.test:1", which is not a listed broker`)
	})
}

func TestBrokersThatReferToEachOtherAreTriedWithPauses(t *testing.T) {
	for _, in := range []string{"CONNACK", "DISCONNECT"} {
		inBubble(t, in, func(t *testing.T) {
			l := startList(t, client.Config{Version: client.V5, ConnectTimeout: time.Nanosecond}, "b:1", "c:1")
			_, p := l.connected(t)
			p.hangUp()
			began := time.Now()
			for range 20 {
				for i, other := range []string{"c:1", "b:1"} {
					if s := l.brokers[i+1]; in == "CONNACK" {
						s.accept(wire.Connack{Code: wire.UseAnotherServer, Properties: reference(other)})
					} else {
						s.accept(wire.Connack{}).send(&wire.Disconnect{Code: wire.UseAnotherServer, Properties: reference(other)})
					}
				}
			}
			if took := time.Since(began); took < time.Minute {
				t.Errorf("20 rounds took %v", took)
			}
		})
	}
}

func TestFailoverSendsAgainInOrder(t *testing.T) {
	for name, config := range map[string]client.Config{"clean": {}, "no session there": persistent(client.V5)} {
		inBubble(t, name, func(t *testing.T) {
			l := startList(t, config, "b:1", "c:1")
			c, p := l.connected(t)
			subscribed := startSubscribe(t, c, client.Subscription{Filter: "t", QoS: 1})
			p.grant()
			must(t, <-subscribed)
			var receipts []*client.Receipt
			var ids []uint16
			for i := range 10 {
				m := message("t", fmt.Sprint(i), byte(1+i%2))
				receipts = append(receipts, send(t, c, m))
				clear(m.Payload)
				ids = append(ids, expect[*wire.Publish](p).PacketID)
			}
			p.send(ack(wire.TypePuback, ids[0]), ack(wire.TypePubrec, ids[1]))
			p.expectAck(wire.TypePubrel, ids[1])
			p.drop()
			later := start(func() error {
				_, err := c.Publish(t.Context(), message("t", "later", 0))
				return errors.Join(err, c.Shutdown(t.Context()))
			})

			// The second broker has a small window, and is lost in the middle.
			p = l.brokers[1].accept(wire.Connack{Properties: limit(wire.ReceiveMaximum, 2)})
			p.grant()
			equal(t, <-l.failovers, client.Failover{Address: "b:1", Resent: 9})
			p.expectPublish("1")
			second := p.expectPublish("2")
			p.expectSilence()
			p.send(ack(wire.TypePuback, second.PacketID))
			p.expectPublish("3")
			p.hangUp()

			p = l.brokers[2].accept(wire.Connack{})
			p.grant()
			var again []*wire.Publish
			for _, payload := range strings.Fields("1 3 4 5 6 7 8 9") {
				again = append(again, p.expectPublish(payload))
			}
			p.expectPublish("later")
			for _, m := range again {
				equal(t, m.Duplicate, false)
				if m.QoS == 1 {
					p.send(ack(wire.TypePuback, m.PacketID))
					continue
				}
				p.send(ack(wire.TypePubrec, m.PacketID))
				p.expectAck(wire.TypePubrel, m.PacketID)
				p.send(ack(wire.TypePubcomp, m.PacketID))
			}
			p.seeOff()
			must(t, <-later)
			for _, receipt := range receipts {
				must(t, receipt.Wait(t.Context()))
			}
		})
	}
}

func TestWhatCannotBeSentAgainFails(t *testing.T) {
	inBubble(t, "tighter limits", func(t *testing.T) {
		l := startList(t, client.Config{}, "b:1")
		c, p := l.connected(t)
		tooHigh := send(t, c, message("t", "two", 2))
		send(t, c, message("t", "one", 1))
		p.hangUp()
		l.brokers[1].accept(wire.Connack{Properties: limit(wire.MaximumQoS, 1)}).expectPublish("one")
		wantRefusal(t, tooHigh.Wait(bounded(t)), client.OpPublish, wire.QoSNotSupported)
	})
	inBubble(t, "no broker left", func(t *testing.T) {
		l := startList(t, client.Config{ReconnectTimeout: time.Second}, "dead:1")
		c, p := l.connected(t)
		receipt := send(t, c, message("t", "", 1))
		p.hangUp()
		wantText(t, receipt.Wait(bounded(t)), "was not confirmed: lost the connection to script: it hung up; gave up")
	})
	inBubble(t, "every broker hangs up on it", func(t *testing.T) {
		l := startList(t, client.Config{}, "b:1")
		c, p := l.connected(t)
		receipt := send(t, c, message("t", "poison", 1))
		for i := range 8 {
			if i > 0 {
				p = l.brokers[i%2].accept(wire.Connack{})
			}
			p.expectPublish("poison")
			p.hangUp()
		}
		wantText(t, receipt.Wait(bounded(t)), "each of the 8 times")
	})
}

func TestAHangingBrokerDoesNotUseUpTheReconnectTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := startList(t, client.Config{ReconnectTimeout: time.Second}, "hangs:1", "good:1")
		_, p := l.connected(t)
		p.hangUp()
		l.brokers[2].accept(wire.Connack{})
		equal(t, (<-l.failovers).Address, "good:1")
	})
}

func TestSubscribeMovesToABrokerOfAnotherVersion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := startList(t, client.Config{}, "old:1")
		p := l.brokers[0].accept(wire.Connack{Properties: wire.Properties{}.WithText(wire.AssignedClientID, "7")})
		c, err := l.result()
		must(t, err)
		subscribed := startSubscribe(t, c, client.Subscription{Filter: "t"})
		expect[*wire.Subscribe](p)
		p.hangUp()
		l.brokers[1].accept(wire.Connack{Code: wire.UnsupportedVersion})
		p = l.brokers[1].accept(wire.Connack{})
		p.grant()
		must(t, <-subscribed)
		equal(t, c.Version(), client.V311)
		equal(t, p.connect.ClientID, "")
	})
}

func TestASubscriptionThatIsRefusedAfterAFailover(t *testing.T) {
	for code, movesOn := range map[wire.Code]bool{
		wire.UnspecifiedError: true, wire.ImplementationError: true, wire.NotAuthorized: false,
	} {
		inBubble(t, code.Words(), func(t *testing.T) {
			l := startList(t, client.Config{}, "b:1", "c:1")
			c, p := l.connected(t)
			subscribed := startSubscribe(t, c, client.Subscription{Filter: "t", QoS: 1})
			p.grant()
			must(t, <-subscribed)
			p.hangUp()
			p = l.brokers[1].accept(wire.Connack{})
			request := expect[*wire.Subscribe](p)
			p.send(&wire.Results{Type: wire.TypeSuback, PacketID: request.PacketID, Codes: []wire.Code{code}})
			if !movesOn {
				wantRefusal(t, ended(t, c), client.OpSubscribe, code)
				return
			}
			l.brokers[2].accept(wire.Connack{}).grant()
			equal(t, (<-l.failovers).Address, "c:1")
		})
	}
}

func TestASharedSessionStaysExactlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := startList(t, persistent(client.V5), "b:1")
		c, p := l.connected(t)
		p.send(delivery(1, "seen", 2), delivery(2, "not in that session", 2))
		must(t, receive(t, c, "seen").Ack())
		must(t, receive(t, c, "not in that session").Ack())
		p.expectAck(wire.TypePubrec, 1)
		p.expectAck(wire.TypePubrec, 2)
		send(t, c, message("t", "out", 2))
		first := p.expectPublish("out")
		p.hangUp()

		p = l.brokers[1].accept(resumed)
		equal(t, p.expectPublish("out"), again(first))
		p.send(again(delivery(1, "seen", 2)), again(delivery(2, "another message", 2)))
		receive(t, c, "another message")
	})
}

func TestAnOldSessionTakesNoNewMessageForARepeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := startList(t, persistent(client.V5), "b:1")
		c, p := l.connected(t)
		receipt := send(t, c, message("t", "m", 2))
		atFirst := p.expectPublish("m").PacketID
		p.hangUp()
		p = l.brokers[1].accept(wire.Connack{})
		atSecond := p.expectPublish("m").PacketID
		p.send(ack(wire.TypePubrec, atSecond))
		p.expectAck(wire.TypePubrel, atSecond)
		p.hangUp()

		// The first broker has a session, but not the one in which the PUBREC came.
		p = l.brokers[0].accept(resumed)
		p.expectAck(wire.TypePubrel, atFirst)
		p.expectAck(wire.TypePubrel, atSecond)
		id := p.expectPublish("m").PacketID
		p.send(ack(wire.TypePubcomp, atFirst), ack(wire.TypePubcomp, atSecond), ack(wire.TypePubrec, id))
		p.expectAck(wire.TypePubrel, id)
		p.send(ack(wire.TypePubcomp, id))
		must(t, receipt.Wait(bounded(t)))
	})
}

// A broker that was killed knows only what it had stored, which may not say what it had sent.
func TestRepeatsFromARestartedBrokerNeedNoFlag(t *testing.T) {
	for _, v := range []client.Version{client.V311, client.V5} {
		inBubble(t, v.String(), func(t *testing.T) {
			c, p, s := scripted(t, persistent(v))
			all := []wire.Packet{delivery(1, "answered", 2), delivery(2, "in the outage", 2), delivery(3, "held", 2)}
			p.send(all...)
			must(t, receive(t, c, "answered").Ack())
			p.expectAck(wire.TypePubrec, 1)
			late := receive(t, c, "in the outage")
			held := receive(t, c, "held")
			p.drop()
			must(t, late.Ack())

			p = s.accept(resumed)
			p.send(append(all, delivery(4, "new", 2))...)
			receive(t, c, "new")
			must(t, held.Ack())
			for id := range uint16(3) {
				p.expectAck(wire.TypePubrec, id+1)
			}
			p.send(ack(wire.TypePubrel, 1), delivery(1, "answered", 2))
			receive(t, c, "answered") // once released, the identifier is a new message's
		})
	}
}
