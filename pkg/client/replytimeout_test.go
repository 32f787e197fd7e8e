package client_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

// withWarnings returns the configuration with an OnWarning that sends to the channel.
func warned(config client.Config) (client.Config, <-chan error) {
	warnings := make(chan error, 1000)
	config.OnWarning = func(warning error) { warnings <- warning }
	return config, warnings
}

var pong = &wire.Ping{Type: wire.TypePingresp}

// answerOnlyPings acts as a broker that is alive, but for a while ignores all except pings.
func (p *peer) answerOnlyPings(while time.Duration) {
	p.t.Helper()
	for end := time.Now().Add(while); time.Now().Before(end); {
		packet, err := p.read(time.Until(end))
		if err != nil {
			return
		}
		if _, isPing := packet.(*wire.Ping); isPing {
			p.send(pong)
		}
	}
}

func wantNoReply(t *testing.T, err error, want client.NoReplyError) {
	t.Helper()
	got, ok := errors.AsType[*client.NoReplyError](err)
	if !ok {
		t.Fatalf("got error %v, want no %s", err, want.Reply)
	}
	want.Address, want.Subject, want.Waited = "script", "t", got.Waited
	equal(t, *got, want)
}

func subscribeToT(t *testing.T, c *client.Client) <-chan error {
	return start(func() error {
		_, err := c.Subscribe(t.Context(), client.Subscription{Filter: "t", QoS: 2})
		return err
	})
}

var noSuback = client.NoReplyError{Op: client.OpSubscribe, Reply: "SUBACK", QoS: 2}

func TestAMissingReplyFailsItsRequest(t *testing.T) {
	for _, v := range versions {
		inBubble(t, v.String(), func(t *testing.T) {
			config, warnings := warned(client.Config{Version: v, KeepAlive: -1})
			c, p, _ := scripted(t, config)
			result := subscribeToT(t, c)
			p.answerOnlyPings(9 * time.Second)
			stillBlocked(t, result)
			wantNoReply(t, <-warnings, noSuback)
			p.answerOnlyPings(2 * time.Second)
			wantNoReply(t, <-result, noSuback)

			result = start(func() error { return c.Unsubscribe(t.Context(), "t") })
			p.answerOnlyPings(11 * time.Second)
			wantText(t, <-result, `script has sent no UNSUBACK for "t" in 10s`)
			must(t, c.Err())
		})
	}
}

func TestASilentBrokerFailsARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _, _ := scripted(t, client.Config{KeepAlive: -1, NoReconnect: true})
		err := <-subscribeToT(t, c)
		wantNoReply(t, err, noSuback)
		wantIs(t, err, client.ErrConnectionLost)
	})
}

func TestAMissingSubackAfterAReconnectIsAnotherOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		causes := make(chan error, 10)
		c, p, s := scripted(t, client.Config{OnRetry: func(cause error, _ time.Duration) { causes <- cause }})
		result := subscribeToT(t, c)
		p.grant()
		must(t, <-result)
		p.hangUp()
		wantIs(t, <-causes, client.ErrConnectionLost)
		s.accept(wire.Connack{}).answerOnlyPings(time.Minute)
		wantNoReply(t, <-causes, noSuback)
		s.accept(wire.Connack{}).grant()
	})
}

func TestASubackBehindOtherPacketsIsNotMissing(t *testing.T) {
	suback := &wire.Results{Type: wire.TypeSuback, PacketID: 1, Codes: []wire.Code{2}}
	inBubble(t, "the application is not receiving", func(t *testing.T) {
		config, warnings := warned(client.Config{KeepAlive: -1})
		c, p, _ := scripted(t, config)
		result := subscribeToT(t, c)
		expect[*wire.Subscribe](p)
		p.send(delivery(0, strings.Repeat("x", 33<<20), 0))
		time.Sleep(10 * time.Minute)
		stillBlocked(t, result)
		equal(t, len(warnings), 0)
		_, err := c.Receive(t.Context())
		must(t, err)
		p.send(suback)
		must(t, <-result)
	})
	inBubble(t, "many deliveries come slowly", func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{KeepAlive: -1})
		result := subscribeToT(t, c)
		for range 100 {
			time.Sleep(time.Second)
			p.send(delivery(0, "old", 0))
		}
		p.send(suback)
		must(t, <-result)
	})
	inBubble(t, "the broker has stopped reading a publisher", func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{KeepAlive: -1})
		send(t, c, message("t", "m", 0))
		result := subscribeToT(t, c)
		time.Sleep(10 * time.Minute)
		p.answerOnlyPings(time.Second)
		p.send(suback)
		must(t, <-result)
	})
}

func TestALateVerdictIsToldAndFailsNothing(t *testing.T) {
	for _, test := range []struct {
		qos          byte
		before, rest []wire.Packet
		reply        string
	}{
		{1, nil, []wire.Packet{ack(wire.TypePuback, 1)}, "PUBACK"},
		{2, nil, []wire.Packet{ack(wire.TypePubrec, 1), ack(wire.TypePubcomp, 1)}, "PUBREC"},
		{2, []wire.Packet{ack(wire.TypePubrec, 1)}, []wire.Packet{ack(wire.TypePubcomp, 1)}, "PUBCOMP"},
	} {
		inBubble(t, test.reply, func(t *testing.T) {
			config, warnings := warned(client.Config{})
			c, p, _ := scripted(t, config)
			receipt := send(t, c, message("t", "m", test.qos))
			expect[*wire.Publish](p)
			p.send(test.before...)
			// That the broker answers a later publish does not hide the first.
			send(t, c, message("other", "m", 1))
			p.send(ack(wire.TypePuback, 2))
			p.answerOnlyPings(4 * time.Second)
			equal(t, len(warnings), 0)
			p.answerOnlyPings(10 * time.Minute)
			equal(t, len(warnings), 10)
			wantNoReply(t, <-warnings, client.NoReplyError{Op: client.OpPublish, Reply: test.reply, QoS: test.qos})
			p.send(test.rest...)
			must(t, receipt.Wait(t.Context()))
			equal(t, receipt.Address(), "script")
		})
	}
}

func TestOtherWaitsAreTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, warnings := warned(client.Config{})
		c, p, _ := scripted(t, config)
		send(t, c, message("t", "m", 0))
		wantText(t, <-warnings, "script has read nothing for 5s; still waiting")
		expect[*wire.Publish](p)

		result := startShutdown(t, c)
		expect[*wire.Disconnect](p)
		wantText(t, <-warnings, "script has not closed the connection")
		p.hangUp()
		must(t, <-result)
	})
}

func TestADeadlineOutlastsTheDefaultReplyTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{KeepAlive: -1})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		result := start(func() error {
			_, err := c.Subscribe(ctx, client.Subscription{Filter: "t"})
			return err
		})
		p.answerOnlyPings(42 * time.Second)
		p.send(&wire.Results{Type: wire.TypeSuback, PacketID: 1, Codes: []wire.Code{0}})
		must(t, <-result)
	})
}

func subscribeToMany(t *testing.T, c *client.Client, filters int) <-chan error {
	return start(func() error {
		_, err := c.Subscribe(t.Context(), slices.Repeat([]client.Subscription{{Filter: "t"}}, filters)...)
		return err
	})
}

func subackFor(request *wire.Subscribe) *wire.Results {
	return &wire.Results{Type: wire.TypeSuback, PacketID: request.PacketID, Codes: make([]wire.Code, len(request.Subscriptions))}
}

func TestASubackThatIsDroppedInAFloodIsAskedForAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{KeepAlive: -1})
		result := subscribeToMany(t, c, 17)
		first := expect[*wire.Subscribe](p)
		second := expect[*wire.Subscribe](p)
		third := expect[*wire.Subscribe](p)
		p.send(subackFor(first), delivery(0, strings.Repeat("x", 1<<20), 0))
		expect[*wire.Ping](p) // its answer is dropped too
		expect[*wire.Ping](p)
		p.send(pong)
		for _, dropped := range []*wire.Subscribe{second, third} {
			equal(t, expect[*wire.Subscribe](p), dropped)
			p.send(subackFor(dropped))
		}
		must(t, <-result)
	})
}

func TestASplitSubscribeReturnsBeforeAnythingIsReceived(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, _ := scripted(t, client.Config{KeepAlive: -1})
		result := subscribeToMany(t, c, 9)
		first := expect[*wire.Subscribe](p)
		second := expect[*wire.Subscribe](p)
		p.send(subackFor(first), delivery(0, strings.Repeat("x", 33<<20), 0), subackFor(second))
		must(t, <-result)
	})
}
