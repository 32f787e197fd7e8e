package client_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/embedbroker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var versions = []client.Version{client.V31, client.V311, client.V5}

// brokers holds the real brokers. Each starts one, and says how to reach it.
var brokers = []struct {
	name  string
	start func(testing.TB) client.Config
}{
	{"in process", inProcess},
	{"TCP", overTCP},
	{"mosquitto", func(t testing.TB) client.Config {
		return client.Config{Address: testpeer.StartMosquitto(t).Address()}
	}},
}

func newBroker(t testing.TB) *embedbroker.Broker {
	t.Helper()
	broker, err := embedbroker.New(embedbroker.Config{})
	must(t, err)
	t.Cleanup(func() { must(t, broker.Shutdown(context.Background())) })
	return broker
}

func inProcess(t testing.TB) client.Config { return client.Config{Dial: newBroker(t).DialContext} }

func overTCP(t testing.TB) client.Config {
	listener := testpeer.Listen(t)
	broker := newBroker(t)
	go func() { _ = broker.Serve(listener) }()
	return client.Config{Address: listener.Addr().String()}
}

// onEveryBroker runs test against a fresh broker of each kind, in each version.
func onEveryBroker(t *testing.T, versions []client.Version, test func(*testing.T, client.Config)) {
	for _, broker := range brokers {
		for _, v := range versions {
			t.Run(broker.name+"/"+v.String(), func(t *testing.T) {
				t.Parallel()
				config := broker.start(t)
				config.Version = v
				test(t, config)
			})
		}
	}
}

// inBubble runs a subtest in a synctest bubble, which has a fake clock. A sleep there takes no real time.
func inBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// bounded returns a context with a timeout, so that a hang becomes a failure.
func bounded(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 45*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func dial(t testing.TB, config client.Config) *client.Client {
	t.Helper()
	c, err := client.Dial(bounded(t), config)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func subscribe(t testing.TB, c *client.Client, filter string, qos byte) {
	t.Helper()
	_, err := c.Subscribe(bounded(t), client.Subscription{Filter: filter, QoS: qos})
	must(t, err)
}

func message(topic, payload string, qos byte) client.Message {
	return client.Message{Topic: topic, Payload: []byte(payload), QoS: qos}
}

// send publishes without waiting for the verdict.
func send(t testing.TB, c *client.Client, m client.Message) *client.Receipt {
	t.Helper()
	receipt, err := c.Publish(bounded(t), m)
	must(t, err)
	return receipt
}

func publish(t testing.TB, c *client.Client, m client.Message) {
	t.Helper()
	must(t, send(t, c, m).Wait(bounded(t)))
}

// receive returns the next delivery, which must have this payload.
func receive(t testing.TB, c *client.Client, payload string) *client.Delivery {
	t.Helper()
	d, err := c.Receive(bounded(t))
	must(t, err)
	equal(t, string(d.Payload), payload)
	return d
}

// start runs a call that blocks in a goroutine, and returns the channel of its result.
func start(call func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	return result
}

func startShutdown(t *testing.T, c *client.Client) <-chan error {
	ctx := bounded(t)
	return start(func() error { return c.Shutdown(ctx) })
}

func startSubscribe(t *testing.T, c *client.Client, subscriptions ...client.Subscription) <-chan error {
	ctx := bounded(t)
	return start(func() error {
		_, err := c.Subscribe(ctx, subscriptions...)
		return err
	})
}

// stillBlocked fails if the call has returned by the time that all else is idle. It works only in a synctest bubble.
func stillBlocked(t *testing.T, result <-chan error) {
	t.Helper()
	synctest.Wait()
	if len(result) > 0 {
		t.Fatalf("the call returned early, with %v", <-result)
	}
}

// ended waits for the client to end, and returns why.
func ended(t *testing.T, c *client.Client) error {
	t.Helper()
	select {
	case <-c.Done():
	case <-bounded(t).Done():
		t.Fatal("the client did not end")
	}
	return c.Err()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func wantIs(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
}

func wantText(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %.300v, want one that says %q", err, text)
	}
}

func wantRefusal(t *testing.T, err error, op client.Operation, code wire.Code) {
	t.Helper()
	if r, ok := errors.AsType[*client.RefusedError](err); !ok || r.Op != op || r.Code != byte(code) {
		t.Fatalf("got error %v, want a refusal to %s with code %d", err, op, code)
	}
}

func qosName(qos byte) string { return fmt.Sprint("QoS ", qos) }
