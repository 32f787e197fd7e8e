package client_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

func TestShutdownWaitsForEveryExchange(t *testing.T) {
	for _, v := range versions {
		inBubble(t, v.String(), func(t *testing.T) {
			c, p, _ := scripted(t, client.Config{Version: v})
			receipt := send(t, c, message("t", "", 1))
			id := expect[*wire.Publish](p).PacketID
			p.send(delivery(1, "done", 2), delivery(2, "held", 1), delivery(3, "unread", 1))
			must(t, receive(t, c, "done").Ack())
			held := receive(t, c, "held")
			p.expectAck(wire.TypePubrec, 1)

			result := startShutdown(t, c)
			p.expectSilence()
			p.send(ack(wire.TypePuback, id))
			p.expectSilence()
			p.send(ack(wire.TypePubrel, 1))
			p.expectAck(wire.TypePubcomp, 1)
			expect[*wire.Disconnect](p)
			wantIs(t, held.Ack(), client.ErrConnectionLost)
			stillBlocked(t, result)
			p.hangUp()
			must(t, <-result)
			must(t, receipt.Wait(t.Context()))

			_, err := c.Receive(t.Context())
			wantIs(t, err, client.ErrClosed)
			_, err = c.Publish(t.Context(), message("t", "", 0))
			wantIs(t, err, client.ErrClosed)
			must(t, c.Shutdown(t.Context()))
		})
	}
}

func TestShutdownFinishesQoS2AcrossAnOutage(t *testing.T) {
	for name, ackFirst := range map[string]bool{"acknowledged before it": true, "acknowledged during it": false} {
		inBubble(t, name, func(t *testing.T) {
			c, p, s := scripted(t, persistent(client.V5))
			p.send(delivery(1, "once", 2))
			d := receive(t, c, "once")
			if ackFirst {
				must(t, d.Ack())
			}
			p.drop()
			must(t, d.Ack())
			result := startShutdown(t, c)
			p = s.accept(resumed)
			p.send(again(delivery(1, "once", 2)))
			p.expectAck(wire.TypePubrec, 1)
			p.send(ack(wire.TypePubrel, 1))
			p.expectAck(wire.TypePubcomp, 1)
			p.seeOff()
			must(t, <-result)
		})
	}
}

func TestShutdownLeavesUnacknowledgedMessagesWithTheBroker(t *testing.T) {
	onEveryBroker(t, versions, func(t *testing.T, config client.Config) {
		for qos := byte(1); qos <= 2; qos++ {
			config.ClientID, config.Persistent = "keeper"+string('0'+qos), true
			c := dial(t, config)
			subscribe(t, c, config.ClientID, qos)
			for _, payload := range []string{"done", "held", "unread"} {
				publish(t, c, message(config.ClientID, payload, qos))
			}
			must(t, receive(t, c, "done").Ack())
			receive(t, c, "held")
			must(t, c.Shutdown(bounded(t)))

			c = dial(t, config)
			receive(t, c, "held")
			receive(t, c, "unread")
		}
	})
}

func TestTheWill(t *testing.T) {
	onEveryBroker(t, versions, func(t *testing.T, config client.Config) {
		watcher := dial(t, config)
		subscribe(t, watcher, "wills", 1)
		withWill := func(payload string) *client.Client {
			config.Will = new(message("wills", payload, 1))
			return dial(t, config)
		}
		must(t, withWill("shut down").Shutdown(bounded(t)))
		withWill("closed").Close()
		receive(t, watcher, "closed")
		if config.Version == client.V5 {
			must(t, withWill("asked for").ShutdownWith(bounded(t), client.ShutdownOptions{SendWill: true}))
			receive(t, watcher, "asked for")
		}
	})
}

func TestWillDelayIsSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, p, _ := scripted(t, client.Config{Will: &client.Message{Topic: "t"}, WillDelay: time.Minute, SessionExpiry: time.Hour})
		equal(t, p.connect.Will.Properties.Int(wire.WillDelay, 0), 60)
		equal(t, p.connect.Properties.Int(wire.SessionExpiry, 0), 3600)
	})
}

func TestShutdownReportsUnconfirmedQoS0(t *testing.T) {
	inBubble(t, "an earlier connection was lost", func(t *testing.T) {
		c, p, s := scripted(t, client.Config{})
		send(t, c, message("t", "", 0))
		p.hangUp()
		p = s.accept(wire.Connack{})
		synctest.Wait()
		result := startShutdown(t, c)
		p.seeOff()
		wantText(t, <-result, "messages at QoS 0 may not have arrived: lost the connection")
	})
	inBubble(t, "the broker never closes", func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{KeepAlive: -1})
		send(t, c, message("t", "", 0))
		result := startShutdown(t, c)
		expect[*wire.Publish](p)
		expect[*wire.Disconnect](p)
		wantText(t, <-result, "it did not close within 10s")
	})
	inBubble(t, "the broker objects", func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{})
		send(t, c, message("t", "", 0))
		result := startShutdown(t, c)
		synctest.Wait()
		p.send(&wire.Disconnect{Code: wire.NotAuthorized})
		wantRefusal(t, <-result, client.OpConnection, wire.NotAuthorized)
	})
}

func TestLeavingWithAFullInbox(t *testing.T) {
	inBubble(t, "Close", func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{})
		p.flood()
		c.Close()
		p.expectHangUp()
		wantIs(t, c.Err(), client.ErrClosed)
	})
	inBubble(t, "Shutdown", func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{})
		_, rest := p.flood()
		result := startShutdown(t, c)
		p.send(rest)
		p.seeOff()
		must(t, <-result)
	})
}

func TestLeavingABrokerThatDoesNotRead(t *testing.T) {
	for name, leave := range map[string]func(*testing.T, *client.Client){
		"Close":    func(_ *testing.T, c *client.Client) { c.Close() },
		"Shutdown": func(t *testing.T, c *client.Client) { wantIs(t, <-startShutdown(t, c), context.DeadlineExceeded) },
	} {
		inBubble(t, name, func(t *testing.T) {
			c, _, _ := scripted(t, client.Config{})
			receipt := send(t, c, message("t", "", 1))
			result := start(func() (err error) {
				for i := 0; i < 32 && err == nil; i++ {
					_, err = c.Publish(t.Context(), message("t", strings.Repeat("x", 64<<10), 0))
				}
				return err
			})
			stillBlocked(t, result)
			leave(t, c)
			wantIs(t, <-result, client.ErrClosed)
			wantIs(t, receipt.Wait(t.Context()), client.ErrConnectionLost)
		})
	}
}

func TestCloseInterruptsAReconnect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, s := scripted(t, client.Config{})
		p.hangUp()
		p = s.next()
		c.Close()
		p.expectHangUp()
		wantIs(t, c.Err(), client.ErrClosed)
	})
}
