package client_test

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

func TestAcknowledgementsLeaveInOrderOfArrival(t *testing.T) {
	for _, v := range versions {
		inBubble(t, v.String(), func(t *testing.T) {
			c, p, _ := scripted(t, client.Config{Version: v})
			p.send(delivery(9, "a", 1), delivery(0, "b", 0), delivery(5, "c", 2), delivery(7, "d", 1))
			synctest.Wait()
			equal(t, c.Buffered(), 4)
			first := receive(t, c, "a")
			for _, d := range []*client.Delivery{receive(t, c, "b"), receive(t, c, "c"), receive(t, c, "d")} {
				must(t, d.Ack())
			}
			p.expectSilence()

			first.QoS = 0 // an application may change it, say to publish the message onward
			must(t, first.Ack())
			p.expectAck(wire.TypePuback, 9)
			p.expectAck(wire.TypePubrec, 5)
			p.expectAck(wire.TypePuback, 7)
			must(t, first.Ack())
			p.expectSilence()
		})
	}
}

func TestReceiveMaximumHoldsTheBrokerBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := inProcess(t)
		config.ReceiveMaximum = 2
		c := dial(t, config)
		subscribe(t, c, "t", 1)
		for _, payload := range []string{"a", "b", "c"} {
			publish(t, c, message("t", payload, 1))
		}
		synctest.Wait()
		equal(t, c.Buffered(), 2)
		must(t, receive(t, c, "a").Ack())
		synctest.Wait()
		equal(t, c.Buffered(), 2)
	})
}

func TestALateAckIsNotSentOnTheNextConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, s := scripted(t, persistent(client.V5))
		p.send(delivery(1, "a", 1))
		stale := receive(t, c, "a")
		p.hangUp()
		p = s.accept(resumed)
		p.send(again(delivery(1, "a", 1)))
		fresh := receive(t, c, "a")
		equal(t, fresh.Duplicate, true)

		wantIs(t, stale.Ack(), client.ErrConnectionLost)
		p.expectSilence()
		must(t, fresh.Ack())
		p.expectAck(wire.TypePuback, 1)
	})
}

func TestQoS1ThatIsRepeatedBeforeItsAckIsReceivedOnce(t *testing.T) {
	for _, v := range versions {
		inBubble(t, v.String(), func(t *testing.T) {
			c, p, _ := scripted(t, client.Config{Version: v})
			a, b, unread := delivery(1, "a", 1), delivery(2, "b", 1), delivery(3, "c", 1)
			p.send(a, b, unread)
			first := receive(t, c, "a")
			second := receive(t, c, "b")
			first.Payload[0] = 'x'
			must(t, second.Ack()) // its PUBACK waits for that of the first
			p.send(again(a), again(b), again(unread), again(a))
			p.expectSilence()
			equal(t, c.Buffered(), 1)

			must(t, first.Ack())
			must(t, receive(t, c, "c").Ack())
			for id := range uint16(3) {
				p.expectAck(wire.TypePuback, id+1)
			}
			p.expectSilence()
		})
	}
}

func TestQoS1ThatMayBeAnotherMessageIsReceived(t *testing.T) {
	first := delivery(1, "a", 1)
	elsewhere := again(first)
	elsewhere.Topic = "other"
	for name, second := range map[string]*wire.Publish{
		"no DUP": first, "identifier": again(delivery(2, "a", 1)), "payload": again(delivery(1, "b", 1)),
		"topic": elsewhere, "acknowledged": again(first),
	} {
		inBubble(t, name, func(t *testing.T) {
			c, p, _ := scripted(t, client.Config{Version: client.V311})
			p.send(first)
			d := receive(t, c, "a")
			if name == "acknowledged" {
				must(t, d.Ack())
				p.expectAck(wire.TypePuback, 1)
			}
			p.send(second)
			receive(t, c, string(second.Payload))
		})
	}
}

func TestQoS2IsReceivedOnce(t *testing.T) {
	for _, steps := range []string{
		"repeat ack",
		"ack repeat",
		"ack drop resume repeat",
		"drop ack resume repeat",
		"drop resume ack repeat",
		"drop resume repeat ack",
		"drop resume repeat drop resume repeat ack",
	} {
		for _, v := range versions {
			inBubble(t, v.String()+"/"+steps, func(t *testing.T) {
				c, p, s := scripted(t, persistent(v))
				p.send(delivery(1, "once", 2))
				d := receive(t, c, "once")
				for step := range strings.FieldsSeq(steps) {
					switch step {
					case "ack":
						must(t, d.Ack())
					case "drop":
						p.hangUp()
					case "resume":
						p = s.accept(resumed)
					case "repeat":
						p.send(again(delivery(1, "once", 2)))
					}
					synctest.Wait()
				}
				p.expectAck(wire.TypePubrec, 1)
				// The identifier is free again once it is released.
				p.send(ack(wire.TypePubrel, 1), again(delivery(1, "next", 2)))
				receive(t, c, "next")
			})
		}
	}
}

func TestANewSessionMayReuseAQoS2Identifier(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, s := scripted(t, persistent(client.V5))
		p.send(delivery(1, "acknowledged", 2), delivery(2, "held", 2))
		must(t, receive(t, c, "acknowledged").Ack())
		receive(t, c, "held")
		p.hangUp()
		s.accept(wire.Connack{}).send(again(delivery(1, "a", 2)), again(delivery(2, "b", 2)))
		receive(t, c, "a")
		receive(t, c, "b")
	})
}

func TestWhatArrivedIsReceivedBeforeTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{NoReconnect: true})
		p.send(delivery(0, "last", 0))
		p.drop()
		receive(t, c, "last")
		_, err := c.Receive(t.Context())
		wantIs(t, err, client.ErrConnectionLost)
	})
}

func bulky(n int) string { return strconv.Itoa(n) + strings.Repeat(".", 32<<10) }

// flood sends until the client stops reading. It returns how many messages went
// whole, and the rest of the next one.
func (p *peer) flood() (count int, rest raw) {
	p.t.Helper()
	for ; count < 128; count++ {
		packet := delivery(0, bulky(count), 0).Append(nil, p.version)
		_ = p.SetWriteDeadline(time.Now().Add(time.Second))
		if n, err := p.Write(packet); err != nil {
			wantIs(p.t, err, os.ErrDeadlineExceeded)
			return count, raw(packet[n:])
		}
	}
	p.t.Fatal("the client read 4 MiB ahead of Receive")
	return 0, ""
}

func TestAStalledReaderStaysConnectedInBoundedMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{NoReconnect: true})
		count, rest := p.flood()
		for range 30 { // half an hour, in which no answer can get through
			expect[*wire.Ping](p)
		}
		equal(t, c.Buffered(), count)
		for n := range count {
			receive(t, c, bulky(n))
		}
		p.send(rest)
		receive(t, c, bulky(count))
		must(t, c.Err())
	})
}

func TestRepliesAreFoundBehindAFullInbox(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{})
		_, rest := p.flood()
		receipt := send(t, c, message("t", "", 1))
		p.send(rest, delivery(0, bulky(0), 0), ack(wire.TypePuback, expect[*wire.Publish](p).PacketID))
		must(t, receipt.Wait(bounded(t)))

		result := startSubscribe(t, c, client.Subscription{Filter: "t"})
		p.send(delivery(0, bulky(0), 0))
		p.grant()
		must(t, <-result)
	})
}

func TestAFullInboxDoesNotPreventAReconnect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, s := scripted(t, client.Config{})
		count, _ := p.flood()
		p.hangUp()
		p = s.accept(wire.Connack{})
		send(t, c, message("t", "", 0))
		expect[*wire.Publish](p)
		equal(t, c.Buffered(), count)
	})
}
