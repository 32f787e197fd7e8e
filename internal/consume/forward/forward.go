// Package forward carries messages between two brokers, for mq bridge and for the bridges
// of mq serve. It acknowledges a message to its source only once the target has confirmed it.
//
// It uses these terms:
//
//   - A side is one of the two brokers, with the one client that the bridge has there.
//   - A route is a filter on one side, and how its topics are renamed for the other.
//   - A direction carries the routes of one side, its source, to the other, its target.
//   - A pipeline holds a direction's messages from their arrival until they are acknowledged.
//   - An echo is a message that comes back from the side to which the bridge took it.
//   - A replay is a retained message that a broker sends because the bridge has subscribed.
//
// A side has one client for both directions, because No Local stops echoes only on the
// connection that published them.
package forward

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/consume"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

// Options say what to forward, and what to do about a message that is refused.
type Options struct {
	From, To Side
	// Content chooses the messages, in both directions, and changes none. One on which it fails counts as refused.
	Content consume.Content

	// DeadLetter is a topic on a refused message's own broker. With neither it nor
	// KeepGoing, a refusal ends Run and leaves the message unacknowledged.
	DeadLetter string
	KeepGoing  bool
	// SkipOutsideRoutes drops what an older subscription of a session brings. Otherwise it is forwarded.
	SkipOutsideRoutes bool
	// SkipRefusedRoutes warns of a subscription that a broker refuses. Otherwise that ends Run.
	SkipRefusedRoutes bool
	// Count ends Run after so many messages, in both directions together. Zero is never.
	Count int

	// AwaitTo subscribes at From first, and then dials To for as long as it takes.
	// Otherwise the first connection to each side is tried once.
	AwaitTo bool
	// OnSubscribed, if set, is called with From's client once the subscriptions are made. With AwaitTo, those are From's.
	OnSubscribed func(from *client.Client)
	Warn         func(format string, args ...any)
}

// A Side is one broker of a bridge. Run sets the parts of its client's configuration that a bridge needs.
type Side struct {
	Target *target.Target
	// Routes are what leaves this side. They may be none.
	Routes []Route
	// DropRetain clears the retain flag of what leaves this side.
	DropRetain bool
	// NoBridgeFlag connects as any other client, without [client.Config.Bridge].
	NoBridgeFlag bool
	// OnConnect, if set, is called after each connection to this side is made. It should not wait for long.
	OnConnect func(*client.Client)
}

// grace is how long a bridge that is stopping goes on with the messages that it has.
const grace = 5 * time.Second

type bridge struct {
	Options
	from, to *side
	quota    *consume.Quota
	resumed  bool // both sides had their sessions at the start
	// subscribed closes when the first subscriptions have been made, or have failed.
	subscribed chan struct{}

	// The end of sending also ends taking.
	sending    context.Context // when it ends, no more is sent or confirmed
	taking     context.Context // when it ends, only the messages that are on their way are still wanted
	stopTaking context.CancelCauseFunc

	failure atomic.Pointer[error] // the first
	told    sync.Map              // the text of each warning that is given once
}

// Run forwards until Count is reached, something fails, or drain ends. It then takes up to five
// seconds over the messages that it has, unless stop ends. After a drain it returns nil, or
// the cause of drain if it has left a message or a part of Count undone.
func Run(drain, stop context.Context, options Options) error {
	b := &bridge{Options: options, subscribed: make(chan struct{})}
	var stopSending context.CancelCauseFunc
	b.sending, stopSending = context.WithCancelCause(stop)
	defer stopSending(nil)
	b.taking, b.stopTaking = context.WithCancelCause(b.sending)
	forgetDrain := context.AfterFunc(drain, func() { b.stopTaking(context.Cause(drain)) })
	defer forgetDrain()
	context.AfterFunc(b.taking, func() {
		select {
		case <-time.After(grace):
			stopSending(context.Cause(b.taking))
		case <-b.sending.Done():
		}
	})
	b.quota = consume.NewQuota(b.Count, func() { b.stopTaking(nil) })

	err := b.open()
	if err != nil {
		b.closeSides()
		return b.outcomeOfOpening(err)
	}
	return b.forward()
}

func (b *bridge) outcomeOfOpening(err error) error {
	switch {
	case b.taking.Err() == nil:
		return err
	case b.Count == 0 && b.sending.Err() == nil:
		return nil
	}
	return context.Cause(b.taking)
}

func (b *bridge) forward() error {
	watching, stopWatching := context.WithCancel(b.sending)
	var watchers, carriers sync.WaitGroup
	var directions []*direction
	for _, s := range []*side{b.from, b.to} {
		watchers.Go(func() { s.watch(watching) })
		if len(s.Routes) > 0 {
			d := newDirection(b, s)
			directions = append(directions, d)
			carriers.Go(d.run)
		}
	}
	b.subscribe()
	carriers.Wait()
	stopWatching()
	watchers.Wait()
	cutShort := b.sending.Err() != nil

	var left leftovers
	for _, d := range directions {
		d.countLeftovers(&left)
	}
	b.warnOfLeftovers(left)
	closeErr := cmp.Or(b.to.disconnect(), b.from.disconnect())
	switch {
	case b.failure.Load() != nil:
		return *b.failure.Load()
	case b.quota.Met():
		return closeErr
	case b.Count > 0 || left.lost > 0 || left.unconfirmed > 0 || cutShort:
		return context.Cause(b.taking)
	}
	return closeErr
}

// leftovers counts the messages that had arrived when the bridge stopped, and that it did not finish.
type leftovers struct {
	unconfirmed int // those in a pipeline that a session will send again
	lost        int // those that no session holds
}

func (b *bridge) warnOfLeftovers(left leftovers) {
	if left.lost > 0 {
		b.Warn("%s had arrived and may not have been forwarded, with no session to return to", ui.Count(left.lost, "message", "messages"))
	}
	if left.unconfirmed > 0 && !b.quota.Met() {
		b.Warn("left %s unacknowledged, for the bridge's session to send again", ui.Count(left.unconfirmed, "message", "messages"))
	}
}

// fail starts the drain, and makes the first error the outcome. A later one is a warning.
func (b *bridge) fail(err error) {
	first := b.failure.CompareAndSwap(nil, &err)
	if !first && !errors.Is(err, *b.failure.Load()) {
		b.Warn("%v", err)
	}
	b.stopTaking(err)
}

func (b *bridge) warnOnce(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	_, told := b.told.LoadOrStore(text, nil)
	if !told {
		b.Warn("%s", text)
	}
}
