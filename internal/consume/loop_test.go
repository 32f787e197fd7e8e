package consume_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/mq/internal/consume"
	"example.com/mq/internal/payload/codec"
	"example.com/mq/internal/payload/expr"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/embedbroker"
	"example.com/mq/pkg/match"
)

// A fixture is an embedded broker, and a client of it that has subscribed to # at QoS 1.
// Its session is kept, so that a test can see what was not acknowledged. It needs a bubble.
type fixture struct {
	t                   *testing.T
	broker              *embedbroker.Broker
	publisher, consumer *client.Client
	handled             []string // payloads
}

func run(t *testing.T, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		broker, err := embedbroker.New(embedbroker.Config{})
		must(t, err)
		t.Cleanup(func() { must(t, broker.Shutdown(context.Background())) })
		f := &fixture{t: t, broker: broker}
		f.publisher = f.dial("publisher")
		f.consumer = f.dial("consumer")
		_, err = f.consumer.Subscribe(t.Context(), client.Subscription{Filter: "#", QoS: 1, RetainAsPublished: true})
		must(t, err)
		test(t, f)
	})
}

func (f *fixture) dial(id string) *client.Client {
	f.t.Helper()
	c, err := client.Dial(f.t.Context(), client.Config{Dial: f.broker.DialContext, ClientID: id, Persistent: true})
	must(f.t, err)
	f.t.Cleanup(c.Close)
	return c
}

// send returns when the messages are in the consumer's inbox.
func (f *fixture) send(messages ...client.Message) {
	f.t.Helper()
	for _, m := range messages {
		_, err := f.publisher.Publish(f.t.Context(), m)
		must(f.t, err)
	}
	synctest.Wait()
}

// publish sends each word at QoS 1, to the topic of the same name.
func (f *fixture) publish(words ...string) {
	f.t.Helper()
	for _, word := range words {
		f.send(client.Message{Topic: word, Payload: []byte(word), QoS: 1})
	}
}

func (f *fixture) publishRetained(word string) {
	f.t.Helper()
	f.send(client.Message{Topic: word, Payload: []byte(word), QoS: 1, Retain: true})
}

// loop returns one that stops after count messages, and records them in handled.
func (f *fixture) loop(count int) *consume.Loop {
	return &consume.Loop{Client: f.consumer, Count: count, Handle: func(m consume.Message) consume.Ack {
		f.handled = append(f.handled, string(m.Payload))
		return consume.AckAfterFlush
	}}
}

// start runs a loop until it blocks.
func (f *fixture) start(ctx context.Context, loop *consume.Loop) <-chan error {
	result := make(chan error, 1)
	go func() { result <- loop.Run(ctx) }()
	synctest.Wait()
	return result
}

// wantUnacknowledged ends the consumer's connection, and checks what its session sends again.
func (f *fixture) wantUnacknowledged(want ...string) {
	f.t.Helper()
	synctest.Wait()
	f.consumer.Close()
	next := f.dial("consumer")
	synctest.Wait()
	var got []string
	for range next.Buffered() {
		d, err := next.Receive(f.t.Context())
		must(f.t, err)
		got = append(got, string(d.Payload))
	}
	equal(f.t, "unacknowledged", got, want)
}

// output is a [consume.Output] whose methods a test chooses.
type output struct {
	full  func() bool
	flush func() error
}

func (o output) Full() bool   { return o.full != nil && o.full() }
func (o output) Flush() error { return o.flush() }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s, -want +got:\n%s", what, diff)
	}
}

func wantIs(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
}

var errTest = errors.New("the test's error")

func TestCountLeavesTheRestUnacknowledged(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.publish("a", "b", "c")
		must(t, f.loop(2).Run(t.Context()))
		equal(t, "handled", f.handled, []string{"a", "b"})
		f.wantUnacknowledged("c")
	})
}

func TestNothingIsAcknowledgedWhileTheFlushIsBlocked(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.publish("a", "b")
		release := make(chan error)
		defer close(release)
		loop := f.loop(2)
		loop.Output = output{flush: func() error { return <-release }}
		f.start(t.Context(), loop)
		equal(t, "handled", f.handled, []string{"a", "b"})
		f.wantUnacknowledged("a", "b")
	})
}

func TestAFailedFlushAcknowledgesNothingOfItsBatch(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		var flushErr error
		batches := 0
		loop := f.loop(0)
		loop.Output = output{flush: func() error { return flushErr }}
		loop.AfterBatch = func() { batches++ }
		f.publish("a")
		result := f.start(t.Context(), loop)
		flushErr = errTest
		f.publish("b")
		wantIs(t, <-result, errTest)
		equal(t, "batches", batches, 1)
		f.wantUnacknowledged("b")
	})
}

func TestBatches(t *testing.T) {
	for name, test := range map[string]struct {
		fullEvery int
		flushedAt []int
	}{
		"end when the inbox is empty, or at 256": {1000, []int{256, 300}},
		"end when the output is full":            {120, []int{120, 240, 300}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(t *testing.T, f *fixture) {
				f.publish(slices.Repeat([]string{"a"}, 300)...)
				var flushedAt []int
				loop := f.loop(0)
				loop.Output = output{
					full: func() bool { return len(f.handled)%test.fullEvery == 0 },
					flush: func() error {
						flushedAt = append(flushedAt, len(f.handled))
						return nil
					},
				}
				f.start(t.Context(), loop)
				equal(t, "flushed at", flushedAt, test.flushedAt)
				f.wantUnacknowledged()
			})
		})
	}
}

func TestAJobHoldsBackLaterAcknowledgementsUntilItIsDone(t *testing.T) {
	for done, unacknowledged := range map[bool][]string{false: {"job", "c"}, true: nil} {
		t.Run(fmt.Sprint("done: ", done), func(t *testing.T) {
			run(t, func(t *testing.T, f *fixture) {
				f.publish("a", "job", "c")
				var job consume.Message
				loop := f.loop(3)
				loop.Handle = func(m consume.Message) consume.Ack {
					if m.Topic != "job" {
						return consume.AckAfterFlush
					}
					job = m
					return consume.AckByHandler
				}
				must(t, loop.Run(t.Context()))
				if done {
					must(t, job.Ack())
				}
				f.wantUnacknowledged(unacknowledged...)
			})
		})
	}
}

func TestSkippedMessagesAreAcknowledgedAndNotCounted(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.publishRetained("old")
		f.publish("noise/1", "a", "noise/2", "b", "noise/3")
		var decisions []consume.Decision
		loop := f.loop(2)
		loop.MessageFilters = []consume.MessageFilter{consume.SkipRetained, consume.SkipTopics([]match.Filter{match.MustParse("noise/+")})}
		loop.Observe = func(_ consume.Message, decision consume.Decision) { decisions = append(decisions, decision) }
		must(t, loop.Run(t.Context()))
		equal(t, "handled", f.handled, []string{"a", "b"})
		equal(t, "decisions", decisions, []consume.Decision{consume.Skip, consume.Skip, consume.Keep, consume.Skip, consume.Keep})
		f.wantUnacknowledged("noise/3")
	})
}

func TestStopFlushesWhatCameBeforeAndLeavesItsMessage(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.publishRetained("old")
		f.publish("live")
		var flushed []string
		loop := f.loop(0)
		loop.MessageFilters = []consume.MessageFilter{consume.RetainedOnly(true), consume.SkipTopics([]match.Filter{match.MustParse("live")})}
		loop.Output = output{flush: func() error {
			flushed = f.handled
			return nil
		}}
		must(t, loop.Run(t.Context()))
		equal(t, "flushed", flushed, []string{"old"})
		f.wantUnacknowledged("live")
	})
}

func TestRetainedOnlyInTheMiddleOfASubscribe(t *testing.T) {
	for _, test := range []struct {
		qos        byte
		persistent bool
		want       consume.Decision
	}{{0, false, consume.Skip}, {1, false, consume.Skip}, {0, true, consume.Skip}, {1, true, consume.Stop}} {
		m := consume.Message{Delivery: &client.Delivery{Message: client.Message{QoS: test.qos}, MidSubscribe: true}}
		equal(t, fmt.Sprintf("%+v", test), consume.RetainedOnly(test.persistent)(m), test.want)
	}
}

func TestContentIsJudgedAfterTheFilters(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.publish("1", "skipped", "x", "20")
		loop := f.loop(1)
		choice, err := codec.ParseChoice("json")
		must(t, err)
		loop.Content.Decoder, err = codec.NewDecoder(choice, codec.Schema{})
		must(t, err)
		loop.Content.Where, err = expr.Compile(". > 10", expr.Options{Variables: consume.Variables()})
		must(t, err)
		loop.MessageFilters = []consume.MessageFilter{consume.SkipTopics([]match.Filter{match.MustParse("skipped")})}
		var failed []string
		loop.OnFailure = func(m consume.Message) consume.Decision {
			failed = append(failed, m.Topic)
			return consume.Reject
		}
		must(t, loop.Run(t.Context()))
		equal(t, "failed", failed, []string{"x"})
		equal(t, "handled", f.handled, []string{"20"})
	})
}

func TestAwaitRoomComesBeforeEachMessage(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.publish("a", "b")
		room := make(chan error, 1)
		room <- nil
		loop := f.loop(0)
		loop.AwaitRoom = func(context.Context) error { return <-room }
		result := f.start(t.Context(), loop)
		equal(t, "unread", f.consumer.Buffered(), 1)
		room <- errTest
		wantIs(t, <-result, errTest)
		f.wantUnacknowledged("b")
	})
}

func TestABlockedOutputIsNotIdleTime(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		loop := f.loop(0)
		loop.Output = output{flush: func() error {
			<-time.After(time.Minute)
			return nil
		}}
		loop.WhileIdle = func(ctx context.Context) error {
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
			return errTest
		}
		began := time.Now()
		result := f.start(t.Context(), loop)
		f.publish("a")
		wantIs(t, <-result, errTest)
		equal(t, "time", time.Since(began), time.Minute+time.Second)
		f.wantUnacknowledged()
	})
}

func TestTheContextEndsTheLoopThoughMessagesAreWaiting(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.publish("a", "b")
		ctx, cancel := context.WithCancelCause(t.Context())
		loop := f.loop(0)
		loop.AfterBatch = func() { cancel(errTest) }
		wantIs(t, loop.Run(ctx), errTest)
		f.wantUnacknowledged("b")
	})
}

func TestWhatHadArrivedIsHandledAfterTheClientEnds(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.publish("a")
		f.consumer.Close()
		wantIs(t, f.loop(0).Run(t.Context()), client.ErrClosed)
		equal(t, "handled", f.handled, []string{"a"})
	})
}

func TestAMessageCostsNoAllocation(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		const count = 1000
		f.send(slices.Repeat([]client.Message{{Topic: "a"}}, 2*count)...) // AllocsPerRun runs its function twice
		allocations := testing.AllocsPerRun(1, func() {
			loop := consume.Loop{
				Client: f.consumer, Count: count, Output: output{flush: func() error { return nil }},
				MessageFilters: []consume.MessageFilter{consume.SkipRetained, consume.SkipTopics([]match.Filter{match.MustParse("b")})},
				Handle:         func(consume.Message) consume.Ack { return consume.AckAfterFlush },
			}
			must(t, loop.Run(t.Context()))
		})
		if allocations > count/10 {
			t.Errorf("%d messages took %v allocations", count, allocations)
		}
	})
}
