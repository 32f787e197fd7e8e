package embedbroker_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	config = embedbroker.Config
	drops  = map[embedbroker.DropReason]uint64
)

// A rig is a broker under test, with the means to connect to it and to check on it.
type rig struct {
	testing.TB
	broker  *embedbroker.Broker
	config  config
	version wire.Version // of the clients that connect makes
	address string       // empty in a simulation
	conns   []net.Conn
	log     logBuffer
}

// simulate runs a test in process, on a fake clock. There, sending a packet
// returns only when the broker has done all that it will do about it.
func simulate(t *testing.T, v wire.Version, c config, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(newRig(t, v, c)) })
}

func simulateEachVersion(t *testing.T, c config, test func(*rig)) {
	t.Helper()
	eachVersion(t, func(t *testing.T, v wire.Version) { simulate(t, v, c, test) })
}

func eachVersion(t *testing.T, test func(*testing.T, wire.Version)) {
	t.Helper()
	for _, v := range []wire.Version{wire.V31, wire.V311, wire.V5} {
		t.Run("MQTT "+v.String(), func(t *testing.T) { test(t, v) })
	}
}

// listen starts a broker on a loopback socket, on the real clock.
func listen(t testing.TB, v wire.Version, c config) *rig {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error, 1)
	t.Cleanup(func() {
		if err := <-served; !errors.Is(err, embedbroker.ErrClosed) {
			t.Errorf("Serve returned %v, want ErrClosed", err)
		}
	})
	r := newRig(t, v, c)
	r.address = l.Addr().String()
	go func() { served <- r.broker.Serve(l) }()
	return r
}

// newRig starts a broker. After the test it shuts the broker down, and checks that
// its counts of what it holds have all returned to zero.
func newRig(t testing.TB, v wire.Version, c config) *rig {
	t.Helper()
	r := &rig{TB: t, version: v, config: c}
	if c.Logger == nil {
		c.Logger = r.log.logger(slog.LevelWarn)
	}
	broker, err := embedbroker.New(c)
	if err != nil {
		t.Fatal(err)
	}
	r.broker = broker
	t.Cleanup(func() {
		for _, nc := range r.conns {
			_ = nc.Close()
		}
		r.equal("Shutdown", r.broker.Shutdown(context.Background()), nil)
		s := r.broker.Stats()
		r.equal("connections, sessions, subscriptions, retained and queued messages, and their bytes, after Shutdown",
			[]int{
				s.Connections, s.Sessions, s.Subscriptions, s.SharedSubscriptions, s.Retained, s.Queued,
				s.QueuedBytes, s.RetainedBytes, s.SubscriptionBytes, s.OfflineBytes,
			}, make([]int, 10))
		r.equal("held publishers and full queues after Shutdown", []int{s.HeldPublishers, len(r.broker.FullQueues())}, []int{0, 0})
		r.equal("unacknowledged messages after Shutdown", s.Unacknowledged, 0)
		r.equal("the age of the oldest after Shutdown", s.OldestUnacknowledged, time.Duration(0))
	})
	return r
}

func (r *rig) simulated() bool { return r.address == "" }

// settle waits, in a simulation, until the broker has nothing left to do.
func (r *rig) settle() {
	if r.simulated() {
		synctest.Wait()
	}
}

// advance moves the fake clock.
func (r *rig) advance(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

// deadline returns the deadline for a read or write. In a simulation it is so near
// that none of the broker's timers can fire first and let a test pass by accident.
func (r *rig) deadline() time.Time {
	if r.simulated() {
		return time.Now().Add(time.Microsecond)
	}
	return time.Now().Add(time.Minute)
}

func (r *rig) equal(what string, got, want any) {
	r.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateErrors()); diff != "" {
		r.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// equalBytes is equal for payloads that are too long to print whole.
func (r *rig) equalBytes(what string, got, want []byte) {
	r.Helper()
	if bytes.Equal(got, want) {
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	r.Fatalf("%s: got %d bytes, want %d; from byte %d, got %.40q, want %.40q", what, len(got), len(want), at, got[at:], want[at:])
}

func (r *rig) atLeast(what string, got, least int) {
	r.Helper()
	if got < least {
		r.Fatalf("%s: got %d, want at least %d", what, got, least)
	}
}

func (r *rig) atMost(what string, got, most int) {
	r.Helper()
	if got > most {
		r.Fatalf("%s: got %d, want at most %d", what, got, most)
	}
}

func (r *rig) above(what string, got, limit int) {
	r.Helper()
	if got <= limit {
		r.Fatalf("%s: got %d, want more than %d", what, got, limit)
	}
}

func (r *rig) below(what string, got, limit int) {
	r.Helper()
	if got >= limit {
		r.Fatalf("%s: got %d, want less than %d", what, got, limit)
	}
}

// wantAccepted checks whether a reason code is one of those that mean success.
func (r *rig) wantAccepted(what string, got wire.Code, want bool) {
	r.Helper()
	if got.Failed() == want {
		r.Fatalf("%s: got %v, want accepted=%t", what, got, want)
	}
}

func (r *rig) wantProperty(what string, got wire.Properties, id wire.Property, want bool) {
	r.Helper()
	if value, present := got.Get(id); present != want {
		r.Fatalf("%s: got present=%t with %+v, want present=%t", what, present, value, want)
	}
}

func (r *rig) wantDrops(want drops) {
	r.Helper()
	r.equal("drops", r.broker.Stats().Dropped, want)
}

type refusals = map[embedbroker.Refusal]uint64

// refused returns how many operations the broker has refused for this reason.
func (r *rig) refused(of embedbroker.Operation, reason string) int {
	return int(r.broker.Stats().Refused[embedbroker.Refusal{Op: of, Reason: reason}])
}

func (r *rig) wantNothingQueued() {
	r.Helper()
	r.equal("queued bytes", r.broker.Stats().QueuedBytes, 0)
}

func (r *rig) wantLogged(text string) {
	r.Helper()
	if lines := r.log.lines(); !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, text) }) {
		r.Fatalf("no %q in the log:\n%s", text, strings.Join(lines, "\n"))
	}
}

func (r *rig) wantNotLogged(text string) {
	r.Helper()
	if lines := r.log.lines(); strings.Contains(strings.Join(lines, ""), text) {
		r.Fatalf("%q is in the log:\n%s", text, strings.Join(lines, "\n"))
	}
}

// code picks the reason code that a client of the rig's version should see.
func (r *rig) code(v5, legacy wire.Code) wire.Code {
	if r.version == wire.V5 {
		return v5
	}
	return legacy
}

type logBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.Write(p)
}

func (l *logBuffer) lines() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.FieldsFunc(l.buf.String(), func(c rune) bool { return c == '\n' })
}

func (l *logBuffer) logger(level slog.Level) *slog.Logger {
	withoutTime := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}
	return slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: level, ReplaceAttr: withoutTime}))
}

// recordHandler gives each record to a function, in the goroutine that logs it.
type recordHandler struct {
	slog.Handler
	take func(text string, attributes map[string]string)
}

func (recordHandler) Enabled(context.Context, slog.Level) bool { return true }

func (h recordHandler) Handle(_ context.Context, record slog.Record) error {
	attributes := map[string]string{}
	for a := range record.Attrs {
		attributes[a.Key] = a.Value.String()
	}
	h.take(record.Message, attributes)
	return nil
}

func onRecord(take func(text string, attributes map[string]string)) *slog.Logger {
	return slog.New(recordHandler{slog.DiscardHandler, take})
}
