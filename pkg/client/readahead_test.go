package client_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

// sendMiB sends deliveries of 1 MiB each, and fails the test if the client stops reading.
func (p *peer) sendMiB(count int) {
	p.t.Helper()
	packet := raw(delivery(0, strings.Repeat("x", 1<<20), 0).Append(nil, p.version))
	for range count {
		p.send(packet)
	}
}

// waitsForReply has each call that awaits a reply. It starts the call, and returns
// the reply that is due.
var waitsForReply = map[string]func(*testing.T, *client.Client, *peer) (wire.Packet, <-chan error){
	"PUBACK": func(t *testing.T, c *client.Client, p *peer) (wire.Packet, <-chan error) {
		receipt := send(t, c, message("t", "m", 1))
		reply := ack(wire.TypePuback, expect[*wire.Publish](p).PacketID)
		return reply, start(func() error { return receipt.Wait(t.Context()) })
	},
	"SUBACK": func(t *testing.T, c *client.Client, p *peer) (wire.Packet, <-chan error) {
		result := subscribeToT(t, c)
		return subackFor(expect[*wire.Subscribe](p)), result
	},
	"UNSUBACK": func(t *testing.T, c *client.Client, p *peer) (wire.Packet, <-chan error) {
		result := start(func() error { return c.Unsubscribe(t.Context(), "t") })
		request := expect[*wire.Unsubscribe](p)
		return &wire.Results{Type: wire.TypeUnsuback, PacketID: request.PacketID, Codes: []wire.Code{0}}, result
	},
}

func TestMaxUnreadFindsAReplyWithNobodyReceiving(t *testing.T) {
	for name, ask := range waitsForReply {
		inBubble(t, name, func(t *testing.T) {
			c, p, _ := scripted(t, client.Config{KeepAlive: -1, MaxUnread: 64 << 20})
			count, rest := p.flood() // with nothing awaited, the client stops reading early
			reply, result := ask(t, c, p)
			p.send(rest)
			p.sendMiB(40)
			p.send(reply)
			must(t, <-result)
			equal(t, c.Buffered(), count+1+40)
			for n := range count + 1 {
				receive(t, c, bulky(n))
			}
			more, _ := p.flood()
			if more > 2 {
				t.Errorf("the client read %d more messages after the reply", more)
			}
		})
	}
}

func TestAReplyBeyondMaxUnreadEndsTheClient(t *testing.T) {
	for name, ask := range waitsForReply {
		inBubble(t, name, func(t *testing.T) {
			config := persistent(client.V5)
			config.MaxUnread = 4 << 20
			c, p, _ := scripted(t, config)
			_, result := ask(t, c, p)
			p.sendMiB(4)
			err := <-result
			wantIs(t, err, client.ErrInboxFull)
			wantText(t, err, "behind more than 4 MiB of messages")
			wantIs(t, ended(t, c), client.ErrInboxFull)
			equal(t, c.Buffered(), 4)
		})
	}
}

func TestAnUnsubscribeWithADeadlineTimesOutAndKeepsTheConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{KeepAlive: -1, MaxUnread: 4 << 20})
		p.send(delivery(1, "job", 1))
		job := receive(t, c, "job")
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		result := start(func() error { return c.Unsubscribe(ctx, "t") })
		expect[*wire.Unsubscribe](p)
		p.sendMiB(4)
		wantIs(t, <-result, context.DeadlineExceeded)
		must(t, job.Ack())
		p.expectAck(wire.TypePuback, 1)
	})
}

func TestAReplyThatComesWithTheLastAllowedMessageIsFound(t *testing.T) {
	for name, ask := range waitsForReply {
		inBubble(t, name, func(t *testing.T) {
			c, p, _ := scripted(t, client.Config{MaxUnread: 1 << 20})
			reply, result := ask(t, c, p)
			p.send(delivery(0, strings.Repeat("x", 1<<20-1000), 0))
			p.send(raw(reply.Append(delivery(0, strings.Repeat("x", 1000), 0).Append(nil, p.version), p.version)))
			must(t, <-result)
			synctest.Wait()
			must(t, c.Err())
		})
	}
}

func TestMaxUnreadFreesAPublishFromABrokerThatWritesBeforeItReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{KeepAlive: -1, MaxUnread: 64 << 20})
		const count = 3
		result := start(func() (err error) {
			for range count {
				_, failure := c.Publish(t.Context(), message("t", strings.Repeat("x", 1<<20), 0))
				err = errors.Join(err, failure)
			}
			return err
		})
		stillBlocked(t, result)
		p.sendMiB(4)
		for range count {
			expect[*wire.Publish](p)
		}
		must(t, <-result)
	})
}

func TestMaxUnreadLetsAResubscribeWaitForTheApplication(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, s := scripted(t, client.Config{KeepAlive: -1, MaxUnread: 2 << 20})
		result := subscribeToT(t, c)
		p.grant()
		must(t, <-result)
		p.hangUp()
		p = s.accept(wire.Connack{})
		request := expect[*wire.Subscribe](p)
		p.sendMiB(2)
		time.Sleep(time.Hour)
		must(t, c.Err())
		_, err := c.Receive(t.Context())
		must(t, err)
		p.send(subackFor(request))
		send(t, c, message("t", "m", 0))
	})
}

func TestMaxUnreadHasALeastValue(t *testing.T) {
	_, err := client.Dial(t.Context(), client.Config{Dial: newScript(t).dial, MaxUnread: 1000})
	wantText(t, err, "must be at least 1 MiB")
}

func TestStopReceivingLetsEveryReplyThrough(t *testing.T) {
	for name, ask := range waitsForReply {
		inBubble(t, name, func(t *testing.T) {
			c, p, _ := scripted(t, client.Config{KeepAlive: -1})
			p.send(delivery(1, "received", 1), delivery(2, "unread", 1))
			received := receive(t, c, "received")
			_, rest := p.flood()
			c.StopReceiving()
			reply, result := ask(t, c, p)
			p.send(rest, delivery(3, "late", 2))
			p.sendMiB(40)
			p.send(reply)
			must(t, <-result)
			equal(t, c.Buffered(), 0)
			must(t, received.Ack())
			p.expectAck(wire.TypePuback, 1)
			p.expectSilence()
		})
	}
}
