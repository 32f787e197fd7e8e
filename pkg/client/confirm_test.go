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

// publishAndShutDown publishes at QoS 0 and starts a Shutdown. It returns once the broker has read the ping that follows.
func publishAndShutDown(t *testing.T, config client.Config, limits ...byte) (*peer, <-chan error) {
	t.Helper()
	c, p, _ := scripted(t, config, limits...)
	send(t, c, message("t", "", 0))
	result := startShutdown(t, c)
	expect[*wire.Publish](p)
	expect[*wire.Ping](p)
	return p, result
}

func TestAHangUpOverQoS0IsNoCleanClose(t *testing.T) {
	for name, test := range map[string]struct {
		version client.Version
		limits  wire.Properties
	}{
		"3.1": {version: client.V31}, "3.1.1": {version: client.V311},
		"RabbitMQ on 5": {client.V5, limit(wire.MaximumQoS, 1).WithInt(wire.SharedAvailable, 0)},
	} {
		inBubble(t, name, func(t *testing.T) {
			p, result := publishAndShutDown(t, client.Config{Version: test.version}, test.limits...)
			p.hangUp()
			err := <-result
			wantText(t, err, "messages at QoS 0 may not have arrived")
			wantIs(t, err, client.ErrHungUp)
		})
	}
}

func TestThePingTakesThePlaceOfTheWaitForTheClose(t *testing.T) {
	for name, config := range map[string]client.Config{
		"plain":   {Version: client.V311},
		"will":    {Version: client.V311, Will: &client.Message{Topic: "w"}},
		"session": persistent(client.V311),
	} {
		inBubble(t, name, func(t *testing.T) {
			began := time.Now()
			p, result := publishAndShutDown(t, config)
			p.send(pong)
			expect[*wire.Disconnect](p)
			must(t, <-result)
			equal(t, time.Since(began), 0)
		})
	}
}

func TestASubscriberWithAWillStillWaitsForTheClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{Version: client.V311, Will: &client.Message{Topic: "w"}})
		result := startSubscribe(t, c, client.Subscription{Filter: "t"})
		p.grant()
		must(t, <-result)
		send(t, c, message("t", "", 0))
		result = startShutdown(t, c)
		expect[*wire.Publish](p)
		expect[*wire.Ping](p)
		p.send(pong)
		expect[*wire.Disconnect](p)
		stillBlocked(t, result)
		p.hangUp()
		must(t, <-result)
	})
}

func TestABrokerThatIgnoresPingsGetsItsDisconnect(t *testing.T) {
	for _, timeout := range []time.Duration{time.Minute, 100 * time.Millisecond} {
		inBubble(t, timeout.String(), func(t *testing.T) {
			config, warnings := warned(client.Config{Version: client.V311})
			c, p, _ := scripted(t, config)
			send(t, c, message("t", "", 0))
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			defer cancel()
			began := time.Now()
			result := start(func() error { return c.Shutdown(ctx) })
			expect[*wire.Publish](p)
			expect[*wire.Ping](p)
			p.seeOff()
			must(t, <-result)
			equal(t, time.Since(began), min(time.Second, timeout/2))
			wantText(t, <-warnings, "without answering the last ping")
		})
	}
}

func TestTheWaitForThePingStartsOnceItIsWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{Version: client.V311})
		send(t, c, message("t", strings.Repeat("x", 10_000), 0))
		result := startShutdown(t, c)
		time.Sleep(3500 * time.Millisecond)
		expect[*wire.Publish](p)
		expect[*wire.Ping](p)
		time.Sleep(900 * time.Millisecond)
		p.hangUp()
		wantIs(t, <-result, client.ErrHungUp)
	})
}

func TestAPubackForQoS2IsNotAnsweredWithARepeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, _ := scripted(t, persistent(client.V311))
		receipt := send(t, c, message("t", "", 2))
		p.send(ack(wire.TypePuback, expect[*wire.Publish](p).PacketID))
		wantIs(t, receipt.Wait(bounded(t)), client.ErrNoQoS2)
		wantIs(t, c.Err(), client.ErrNoQoS2)
	})
}
