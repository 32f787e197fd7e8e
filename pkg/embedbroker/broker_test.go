package embedbroker_test

import (
	"context"
	"log/slog"
	"net"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

func (r *rig) startShutdown(ctx context.Context) <-chan error {
	done := make(chan error, 1)
	go func() { done <- r.broker.Shutdown(ctx) }()
	r.settle()
	return done
}

func TestShutdownLetsClientsTakeWhatIsQueued(t *testing.T) {
	simulateEachVersion(t, config{}, func(r *rig) {
		sub := r.subscriber("sub", "#", 1, with(wire.ReceiveMaximum, 1))
		pub := r.connect("pub", will(message("will", "gone", 0)))
		pub.publishAll("t", 1, numbers(0, 3)...)
		done := r.startShutdown(r.Context())
		_, err := r.broker.DialContext(r.Context())
		r.equal("DialContext", err, embedbroker.ErrClosed)
		for _, want := range numbers(0, 3) {
			m := sub.receive()
			r.equal("payload", string(m.Payload), want)
			sub.ack(m)
		}
		sub.wantEnded(wire.ServerShuttingDown)
		pub.wantEnded(wire.ServerShuttingDown)
		r.equal("Shutdown", <-done, nil)
		r.wantDrops(nil)
	})
}

func TestShutdownCountsWhatIsLeft(t *testing.T) {
	simulateEachVersion(t, smallQueues, func(r *rig) {
		r.dial() // never sends a CONNECT
		r.subscriber("never reads", workers, 1, persistent)
		sent := r.connect("pub").publishUntilHeld("jobs", 1)
		r.equal("Shutdown", r.broker.Shutdown(r.Context()), nil)
		r.wantDrops(drops{embedbroker.DropSessionEnded: uint64(sent)})
		r.wantLogged("reason=session-ended")
	})
}

func TestShutdownStopsWaitingWhenItsContextEnds(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		r.subscriber("never reads", "t", 1)
		r.connect("pub").publishAll("t", 1, "x")
		ctx, cancel := context.WithCancel(r.Context())
		done := r.startShutdown(ctx)
		cancel()
		r.settle()
		r.equal("has returned", len(done), 1)
		r.equal("Shutdown", <-done, context.Canceled)
	})
}

func TestDialContextHonoursItsContext(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		ctx, cancel := context.WithCancel(r.Context())
		cancel()
		_, err := r.broker.DialContext(ctx)
		r.equal("DialContext", err, context.Canceled)
	})
}

func TestServeReturnsWhyItStopped(t *testing.T) {
	r := listen(t, wire.V5, config{})
	l, err := net.Listen("tcp", "127.0.0.1:0")
	r.equal("Listen", err, nil)
	r.equal("Close", l.Close(), nil)
	r.equal("Serve on a closed listener", r.broker.Serve(l), net.ErrClosed)
	r.connect("the other listener still works").disconnect()
	r.equal("Shutdown", r.broker.Shutdown(t.Context()), nil)
	r.equal("Serve after Shutdown", r.broker.Serve(l), embedbroker.ErrClosed)
}

func TestStats(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		r.subscriber("away", "t", 1, persistent).disconnect()
		sub := r.subscriber("sub", "t", 1, persistent)
		pub := r.connect("pub")
		before := r.broker.Stats()
		pub.publish(retained(message("t", "kept", 0)))
		pub.publish(message("$queue/t", "refused", 1))
		sub.wantPending("kept")
		sub.subscribe("u", 1)
		pub.publishAll("u", 1, "sent twice")
		r.connect("sub", persistent).wantDrained("sent twice")
		got := r.broker.Stats()
		r.equal("stats", got, embedbroker.Stats{
			Connections: 2, PeakConnections: 2, Sessions: 3, Subscriptions: 3, Retained: 1, Accepted: 4,
			Received: 2, Delivered: 2, Redelivered: 1, Dropped: drops{embedbroker.DropOffline: 1},
			Refused: refusals{
				{Op: embedbroker.OpPublish, Reason: "topic-name-invalid"}:    1,
				{Op: embedbroker.OpConnection, Reason: "session-taken-over"}: 1,
			},
			In: got.In, Out: got.Out, RetainedBytes: got.RetainedBytes, SubscriptionBytes: got.SubscriptionBytes,
			OfflineBytes: got.OfflineBytes,
		})
		r.equal("payload bytes", []uint64{got.In.PayloadBytes, got.Out.PayloadBytes}, []uint64{4 + 7 + 10, 4 + 10 + 10})
		r.equal("an earlier snapshot", before.Dropped, drops{})
	})
}

func TestLossesAreLoggedOnceASecond(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		const line = `level=WARN msg="dropped messages" client=away reason=offline count=`
		r.subscriber("away", "t", 0, persistent).disconnect()
		pub := r.connect("pub")
		pub.publishAll("t", 0, numbers(0, 50)...)
		r.equal("log", r.log.lines(), []string{line + "1"})
		r.advance(time.Second)
		pub.publishAll("t", 0, "a", "b")
		r.equal("Shutdown", r.broker.Shutdown(r.Context()), nil)
		r.equal("log", r.log.lines(), []string{line + "1", line + "49", line + "2"})
	})
}

func TestDebugLog(t *testing.T) {
	var log logBuffer
	simulate(t, wire.V311, config{Logger: log.logger(slog.LevelDebug)}, func(r *rig) {
		c := r.subscriber("c", "t", 1)
		c.publishAll("t", 0, "abc")
		c.wantPending("abc")
		c.unsubscribe("t", wire.Success)
		c.die()
		r.equal("log", log.lines(), []string{
			`level=INFO msg=connected client=c address=pipe mqtt=3.1.1 resumed=false`,
			`level=INFO msg=subscribed client=c filter=t qos=1`,
			`level=DEBUG msg=published client=c topic=t qos=0 retain=false bytes=3 subscribers=1 groups=0`,
			`level=INFO msg=unsubscribed client=c filter=t`,
			`level=INFO msg=disconnected client=c address=pipe reason="closed without a DISCONNECT"`,
		})
	})
}
