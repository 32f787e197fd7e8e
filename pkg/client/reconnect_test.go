package client_test

import (
	"context"
	"net"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

func TestReconnectRestoresSubscriptions(t *testing.T) {
	for _, test := range []struct {
		name                  string
		config                client.Config
		connack               wire.Connack
		resubscribes, resumes bool
	}{
		{"clean", client.Config{}, wire.Connack{}, true, false},
		{"clean, but said to be resumed", client.Config{}, resumed, true, false},
		{"expired", persistent(client.V311), wire.Connack{}, true, false},
		{"resumed", persistent(client.V311), resumed, false, true},
		{"MQTT 3.1 cannot tell", persistent(client.V31), resumed, true, true},
	} {
		inBubble(t, test.name, func(t *testing.T) {
			reconnected := make(chan bool, 1)
			test.config.OnReconnect = func(resumed bool) { reconnected <- resumed }
			c, p, s := scripted(t, test.config)
			result := startSubscribe(t, c, client.Subscription{Filter: "$share/g/t", QoS: 1}, client.Subscription{Filter: "left"})
			p.grant()
			must(t, <-result)
			result = start(func() error { return c.Unsubscribe(t.Context(), "left") })
			request := expect[*wire.Unsubscribe](p)
			p.send(&wire.Results{Type: wire.TypeUnsuback, PacketID: request.PacketID, Codes: []wire.Code{0}})
			must(t, <-result)

			p.drop()
			result = start(func() error {
				_, err := c.Publish(t.Context(), message("t", "", 0))
				return err
			})
			p = s.accept(test.connack)
			if test.resubscribes {
				equal(t, p.grant().Subscriptions, []wire.Subscription{{Filter: "$share/g/t", QoS: 1}})
			}
			expect[*wire.Publish](p)
			must(t, <-result)
			equal(t, <-reconnected, test.resumes)
		})
	}
}

func TestAnInterruptedResubscribeIsRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, s := scripted(t, persistent(client.V5))
		result := startSubscribe(t, c, client.Subscription{Filter: "t"})
		p.grant()
		p.hangUp()
		must(t, <-result)
		p = s.accept(wire.Connack{})
		expect[*wire.Subscribe](p)
		p.hangUp()

		p = s.accept(resumed)
		request := expect[*wire.Subscribe](p)
		p.send(&wire.Results{Type: wire.TypeSuback, PacketID: request.PacketID, Codes: []wire.Code{wire.NotAuthorized}})
		wantRefusal(t, ended(t, c), client.OpSubscribe, wire.NotAuthorized)
	})
}

func TestBackOffGrowsUntilTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var causes []error
		var pauses []time.Duration
		s := newScript(t)
		result := s.startDial(client.Config{
			ReconnectTimeout: 10 * time.Minute,
			OnRetry: func(cause error, pause time.Duration) {
				causes = append(causes, cause)
				pauses = append(pauses, pause)
			},
			Dial: func(ctx context.Context) (net.Conn, error) {
				if len(causes) > 0 {
					return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
				}
				return s.dial(ctx)
			},
		})
		p := s.accept(wire.Connack{})
		c, err := result()
		must(t, err)
		p.hangUp()
		<-c.Done()
		wantText(t, c.Err(), "lost the connection to script: it hung up; gave up reconnecting after 10m0s")
		wantIs(t, causes[0], client.ErrConnectionLost)
		wantText(t, causes[1], "cannot connect to script: connection refused")
		first, last := pauses[0], pauses[len(pauses)-1]
		if first > time.Second || last < 5*time.Second || last > 15*time.Second+1 {
			t.Errorf("the pauses were %v", pauses)
		}
	})
}

func TestWhichRefusalsAreRetried(t *testing.T) {
	for _, test := range []struct {
		op      client.Operation
		code    wire.Code
		retried bool
	}{
		{client.OpConnection, wire.ServerShuttingDown, true},
		{client.OpConnection, wire.SessionTakenOver, false},
		{client.OpConnection, wire.QuotaExceeded, false},
		{client.OpConnect, wire.QuotaExceeded, true},
		{client.OpConnect, wire.ServerBusy, true},
		{client.OpConnect, wire.BadUsernameOrPassword, false},
	} {
		inBubble(t, string(test.op)+" "+test.code.Words(), func(t *testing.T) {
			c, p, s := scripted(t, client.Config{})
			if test.op == client.OpConnection {
				p.send(&wire.Disconnect{Code: test.code})
			} else {
				p.hangUp()
				s.accept(wire.Connack{Code: test.code})
			}
			if test.retried {
				s.accept(wire.Connack{})
				must(t, c.Err())
			} else {
				wantRefusal(t, ended(t, c), test.op, test.code)
			}
		})
	}
}

func TestAResumedSessionSendsAgain(t *testing.T) {
	for _, v := range versions {
		inBubble(t, v.String(), func(t *testing.T) {
			c, p, s := scripted(t, persistent(v))
			released := send(t, c, message("t", "released", 2))
			id := expect[*wire.Publish](p).PacketID
			p.send(ack(wire.TypePubrec, id))
			p.expectAck(wire.TypePubrel, id)
			taken := send(t, c, message("t", "taken", 1))
			send(t, c, message("t", "last", 2))
			first := expect[*wire.Publish](p)
			second := expect[*wire.Publish](p)
			p.hangUp()

			p = s.accept(resumed)
			p.expectAck(wire.TypePubrel, id)
			equal(t, expect[*wire.Publish](p), again(first))
			equal(t, expect[*wire.Publish](p), again(second))
			p.send(&wire.Ack{Type: wire.TypePubcomp, PacketID: id, Code: wire.PacketIDNotFound})
			p.send(ack(wire.TypePuback, first.PacketID))
			must(t, released.Wait(bounded(t)))
			must(t, taken.Wait(bounded(t)))
		})
	}
}

func TestALostSessionFailsItsReceipts(t *testing.T) {
	for name, config := range map[string]client.Config{"clean": {}, "expired": persistent(client.V5)} {
		inBubble(t, name, func(t *testing.T) {
			c, p, s := scripted(t, config)
			for range 6 { // each time with a new message, so the client does not give up
				receipt := send(t, c, message("t", "", 1))
				equal(t, expect[*wire.Publish](p).Duplicate, false)
				p.hangUp()
				p = s.accept(wire.Connack{})
				err := receipt.Wait(bounded(t))
				wantIs(t, err, client.ErrConnectionLost)
				wantText(t, err, `the publish to "t" was not confirmed: lost the connection to script: it hung up`)
			}
		})
	}
}

func TestAMessageThatMakesTheBrokerHangUpIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, p, s := scripted(t, persistent(client.V311))
		receipt := send(t, c, message("t", "", 1))
		for i := range 4 {
			if i > 0 {
				p = s.accept(resumed)
			}
			expect[*wire.Publish](p)
			p.hangUp()
		}
		wantText(t, ended(t, c), "each of the 4 times")
		wantIs(t, receipt.Wait(t.Context()), client.ErrConnectionLost)
	})
}

func TestTakeover(t *testing.T) {
	for _, v := range versions {
		inBubble(t, v.String(), func(t *testing.T) {
			config := inProcess(t)
			config.Version, config.ClientID = v, "twin"
			retried := make(chan error, 1)
			firstConfig := config
			firstConfig.OnRetry = func(cause error, _ time.Duration) { retried <- cause }
			first := dial(t, firstConfig)
			dial(t, config)
			if v == client.V5 {
				wantRefusal(t, ended(t, first), client.OpConnection, wire.SessionTakenOver)
			} else { // MQTT 3 gives no reason
				wantIs(t, <-retried, client.ErrConnectionLost)
			}
		})
	}
}

func TestReconnectToARealBroker(t *testing.T) {
	onEveryBroker(t, versions, func(t *testing.T, config client.Config) {
		other := dial(t, config)
		open := config.Dial
		if open == nil {
			address := config.Address
			open = func(ctx context.Context) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "tcp", address) }
		}
		conns := make(chan net.Conn, 8)
		config.ClientID, config.Persistent = "keeper", true
		config.Dial = func(ctx context.Context) (net.Conn, error) {
			conn, err := open(ctx)
			conns <- conn
			return conn, err
		}
		c := dial(t, config)
		subscribe(t, c, "t", 2)
		publish(t, other, message("t", "before", 2))
		held := receive(t, c, "before")
		must(t, (<-conns).Close())
		publish(t, other, message("t", "meanwhile", 2))
		must(t, receive(t, c, "meanwhile").Ack())
		must(t, held.Ack())
		must(t, c.Shutdown(bounded(t)))

		publish(t, other, message("t", "after", 2))
		receive(t, dial(t, config), "after")
	})
}

func TestABrokerThatKeepsRestartingIsTriedInTime(t *testing.T) {
	inBubble(t, "within the reconnect timeout", func(t *testing.T) {
		_, p, s := scripted(t, client.Config{ReconnectTimeout: 10 * time.Second})
		for range 30 {
			p.hangUp()
			p = s.accept(wire.Connack{})
		}
	})
	for name, work := range map[string]func(*testing.T, *client.Client, *peer){
		"publish": func(t *testing.T, c *client.Client, p *peer) {
			receipt := send(t, c, message("t", "m", 1))
			p.send(ack(wire.TypePuback, p.expectPublish("m").PacketID))
			must(t, receipt.Wait(bounded(t)))
		},
		"delivery": func(t *testing.T, c *client.Client, p *peer) {
			p.send(delivery(1, "m", 1))
			must(t, receive(t, c, "m").Ack())
			p.expectAck(wire.TypePuback, 1)
		},
	} {
		inBubble(t, "soon after a "+name, func(t *testing.T) {
			c, p, s := scripted(t, client.Config{})
			for range 10 {
				work(t, c, p)
				p.hangUp()
				lost := time.Now()
				p = s.accept(wire.Connack{})
				if time.Since(lost) > time.Second/2 {
					t.Fatalf("it paused for %v", time.Since(lost))
				}
			}
		})
	}
}
