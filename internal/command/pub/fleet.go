package pub

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

// Placeholder stands for a client's number in a fleet.
const Placeholder = "{client}"

// A fleet's clients share out these amounts, so that its memory does not grow when the broker is slow.
const (
	fleetMessagesInFlight = 4 << 10
	fleetBytesInFlight    = 4 << 20
	fleetBytesUnsent      = 1 << 20
)

// A fleet is the runs of --clients. The client whose number is 1 is at index 0.
type fleet struct {
	Options
	runs      []*run
	progress  ui.Progress
	unmatched unmatched
	notices   notices
	// generating is held for each run of an expression, whose limit on time is by the clock.
	generating sync.Mutex
}

// runFleet connects every client before any publishes, and stops them all at the first failure.
func runFleet(ctx context.Context, options Options) error {
	paceCollector(options.Clients)
	f := &fleet{Options: options, unmatched: unmatched{warn: options.Stderr.Warn}}
	for number := 1; number <= f.Clients; number++ {
		if ctx.Err() != nil { // an expression may be slow
			return context.Cause(ctx)
		}
		r, err := f.newRun(number)
		if err != nil {
			return ofClient(number, err)
		}
		f.runs = append(f.runs, r)
	}
	err := f.connect(ctx)
	if err == nil {
		err = f.publish(ctx)
	}
	f.unmatched.summarize()
	f.notices.summarize(f.Stderr.Warn)
	for _, r := range f.runs {
		err = r.Log.Finish(ctx, err)
	}
	return err
}

// paceCollector allows less garbage for each client in a larger fleet. By default
// there would be as much as all that the clients hold, their stacks included.
func paceCollector(clients int) {
	const garbage, perClient = 10 << 20, 48 << 10
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(min(max(100*(garbage/perClient)/clients, 15), 100))
	}
}

func ofClient(number int, err error) error { return fmt.Errorf("client %d: %w", number, err) }

// newRun fails if it can tell that the client's first message would.
func (f *fleet) newRun(number int) (*run, error) {
	r := &run{Options: f.Options, progress: &f.progress, unmatched: &f.unmatched}
	r.Target = new(*f.Target)
	r.Message = numbered(f.Message, number)
	if err := r.Message.Check(); err != nil {
		return nil, err
	}
	first, err := r.message(number, 1)
	if err != nil {
		return nil, err
	}
	r.source = repeatSource(f.metered(r.messages(number, first)), f.Repeat, f.RepeatDelay)

	config := &r.Target.Config
	config.ClientID = strings.ReplaceAll(config.ClientID, Placeholder, strconv.Itoa(number))
	if config.Will != nil {
		config.Will = new(numbered(*config.Will, number))
	}
	config.ReceiveMaximum = 1 // it subscribes to nothing, and paho sets memory aside for each
	config.MaxUnsent = max(fleetBytesUnsent/f.Clients, 1)
	config.MaxInFlight = cmp.Or(config.MaxInFlight, f.window(&first))
	r.attempts = make(chan attempt, min(config.MaxInFlight, maxAttempts))
	f.notices.filter(config, number)
	if f.NewLog != nil {
		r.Log = f.NewLog()
		r.Target.Wrap(r.Log.Tap)
	}
	return r, nil
}

// numbered puts a client's number into a message. A payload without the placeholder is not copied.
func numbered(m client.Message, number int) client.Message {
	digits := strconv.Itoa(number)
	m.Topic = strings.ReplaceAll(m.Topic, Placeholder, digits)
	if bytes.Contains(m.Payload, []byte(Placeholder)) {
		m.Payload = bytes.ReplaceAll(m.Payload, []byte(Placeholder), []byte(digits))
	}
	return m
}

// window returns one client's share of the messages in flight, if they are like m.
func (f *fleet) window(m *client.Message) uint16 {
	most := maxAttempts
	if m.QoS == 2 {
		most = 20 // mosquitto's default limit, which it cannot announce on MQTT 3
	}
	total := min(fleetMessagesInFlight, fleetBytesInFlight/(len(m.Payload)+1))
	return uint16(min(max(total/f.Clients, 1), most))
}

// metered has the clients take turns to make their messages, and counts the bytes.
func (f *fleet) metered(nth sequence) sequence {
	return func(n int, m *client.Message) error {
		if f.Generator != nil {
			f.generating.Lock()
			defer f.generating.Unlock()
		}
		err := nth(n, m)
		f.progress.Bytes.Add(int64(len(m.Payload)))
		return err
	}
}

func (f *fleet) publish(ctx context.Context) error {
	if f.Stderr.ForPeople {
		f.Stderr.Status("%s connected", ui.Count(f.Clients, "client is", "clients are"))
	}
	if f.NewLog == nil {
		stop := f.Stderr.ShowProgress(&f.progress)
		defer stop()
	}
	sending, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	// A client that is leaving as the fleet stops gets the time to do so cleanly, and so sends no will.
	leaving, drop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer drop(nil)
	context.AfterFunc(sending, func() {
		time.AfterFunc(target.BriefDisconnectTimeout, func() { drop(context.Cause(sending)) })
	})
	var clients sync.WaitGroup
	var failed atomic.Bool
	for i, r := range f.runs {
		clients.Go(func() {
			err := r.sendAll(sending)
			if err == nil {
				err = r.leave(leaving)
			}
			if err != nil {
				failed.Store(true)
				fail(ofClient(i+1, err))
				r.abandon(ctx)
			}
		})
	}
	clients.Wait()
	if failed.Load() {
		return context.Cause(sending) // a signal, or the first failure
	}
	return nil
}
