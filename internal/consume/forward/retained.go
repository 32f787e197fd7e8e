package forward

import (
	"context"
	"hash/maphash"
	"maps"
	"sync"
	"time"

	"example.com/mq/internal/consume"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

// This file keeps replays from echoing. Whenever a two-way bridge subscribes, a broker sends
// all that it retains, also what the bridge put there. Forwarded, those would come to the first
// broker's subscribers a second time, and could replace newer values. A replay looks like any
// other retained message, so the bridge works out beforehand which replays to skip.

const (
	// startWindow is how long after the start a replay is expected.
	startWindow = time.Minute
	// queueWait bounds the wait for a session's queue to be worked off, before subscribing again.
	queueWait = 30 * time.Second
	// reconnectWindow applies where a broker is too busy to show that its replays are over. It is short,
	// since a broker that has restarted may have nothing to replay, and starts afresh with each replay.
	reconnectWindow = 2 * time.Second
	// maxRetained bounds the topics that are remembered. The replays of others are forwarded.
	maxRetained = 1 << 20
)

// A snapshot has the hash of each retained payload on a side, by topic.
type snapshot map[string]uint64

func hashTopic(topic string) uint64     { return maphash.String(digestSeed, topic) }
func hashPayload(payload []byte) uint64 { return maphash.Bytes(digestSeed, payload) }

// retained is what the bridge knows of one side's retained messages. Its maps go from the hash of a topic to that of a payload.
type retained struct {
	mu    sync.Mutex
	known map[uint64]uint64 // what the broker is known to have
	// expected are the replays to skip, until the deadline. That is zero during an outage.
	expected map[uint64]uint64
	deadline time.Time
}

func (r *retained) record(topic string, payload []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := hashTopic(topic)
	delete(r.known, key)
	if len(payload) > 0 && r.known != nil && len(r.known) < maxRetained {
		r.known[key] = hashPayload(payload)
	}
}

// expectReplays is for when the client is about to subscribe again.
func (r *retained) expectReplays() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expected, r.deadline = maps.Clone(r.known), time.Time{}
}

func (r *retained) expectsReplays() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.expected) > 0
}

func (r *retained) onResubscribed() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.deadline.IsZero() {
		r.deadline = time.Now().Add(reconnectWindow)
	}
}

// takeReplay reports whether a retained message is a replay that was expected.
func (r *retained) takeReplay(topic string, payload []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.deadline.IsZero() && time.Now().After(r.deadline) {
		r.expected = nil
	}
	key := hashTopic(topic)
	want, isExpected := r.expected[key]
	isReplay := isExpected && want == hashPayload(payload)
	delete(r.expected, key)
	if later := time.Now().Add(reconnectWindow); isReplay && !r.deadline.IsZero() && later.After(r.deadline) {
		r.deadline = later
	}
	return isReplay
}

// skipReplay is a [consume.MessageFilter].
func (s *side) skipReplay(m consume.Message) consume.Decision {
	if !m.Retain || !s.crossesBothWays(m.Topic) {
		return consume.Keep
	}
	s.retained.record(m.Topic, m.Payload)
	isReplay := s.retained.takeReplay(m.Topic, m.Payload)
	if isReplay {
		return consume.Skip
	}
	return consume.Keep
}

func (s *side) crossesBothWays(topic string) bool {
	_, twoWay := s.counterpart(topic)
	return twoWay
}

// counterpart returns a topic's name on the other side, and whether it comes back from there.
func (s *side) counterpart(topic string) (renamed string, comesBack bool) {
	route, found := routeFor(s.Routes, topic)
	if !found {
		return "", false
	}
	renamed = route.rename(topic)
	_, comesBack = routeFor(s.other.Routes, renamed)
	return renamed, comesBack
}

// takeSnapshot reads the retained messages on a connection of its own. At QoS 0 they
// all come before the answer to a later request.
func (s *side) takeSnapshot(ctx context.Context) snapshot {
	guest, err := s.dialGuest(ctx, false)
	var holds snapshot
	if err == nil {
		holds, err = s.readRetained(ctx, guest)
		leave(ctx, guest)
	}
	if err != nil && ctx.Err() == nil {
		s.bridge.Warn("cannot compare the retained messages of the two brokers, so some may be sent back once: %v", err)
	}
	return holds
}

func (s *side) readRetained(ctx context.Context, guest *client.Client) (snapshot, error) {
	var subscriptions []client.Subscription
	for _, r := range s.Routes {
		if !r.Filter.Shared() {
			subscriptions = append(subscriptions, client.Subscription{Filter: r.Filter.String()})
		}
	}
	reading, stop := context.WithCancel(ctx)
	asked := make(chan error, 1)
	go func() {
		defer stop()
		_, err := guest.Subscribe(ctx, subscriptions...)
		if err == nil {
			err = guest.Ping(ctx)
		}
		asked <- err
	}()
	holds := snapshot{}
	add := func(m *client.Delivery) {
		if m.Retain && len(holds) < maxRetained && s.crossesBothWays(m.Topic) {
			holds[m.Topic] = hashPayload(m.Payload)
		}
	}
	for reading.Err() == nil {
		m, err := guest.Receive(reading)
		if err != nil {
			break
		}
		add(m)
	}
	err := <-asked
	for range guest.Buffered() {
		m, _ := guest.Receive(reading) // one that is buffered comes without an error
		add(m)
	}
	return holds, err
}

// planReplays decides which replays to skip at the start. If both sessions were resumed, their
// queues have the changes, and every replay is skipped. Otherwise a replay crosses only if
// the other side lacks the topic, or it is From's and differs.
func (b *bridge) planReplays(fromHolds, toHolds snapshot) {
	if !b.from.twoWay {
		return
	}
	if b.resumed {
		notYet := func(string) bool { return false } // see expectReplaysBehindQueues
		b.from.expectAtStart(fromHolds, notYet)
		b.to.expectAtStart(toHolds, notYet)
		return
	}
	b.from.expectAtStart(fromHolds, func(topic string) bool {
		there, _ := b.from.counterpart(topic)
		return toHolds[there] == fromHolds[topic]
	})
	conflicts, example := 0, ""
	b.to.expectAtStart(toHolds, func(topic string) bool {
		there, _ := b.to.counterpart(topic)
		other, held := fromHolds[there]
		if held && other != toHolds[topic] {
			conflicts++
			example = max(example, topic)
		}
		return held
	})
	if conflicts > 0 {
		b.Warn("the brokers retain different values for %s, such as %.200q; those of %s replace those of %s",
			ui.Count(conflicts, "topic", "topics"), example, b.from.address(), b.to.address())
	}
}

// expectReplaysBehindQueues comes before subscribing in sessions that were resumed. On MQTT 3 that brings
// replays, and a queued message with the same payload would be skipped in a replay's place. So the queues go first.
func (b *bridge) expectReplaysBehindQueues() {
	if b.from.canHoldReplaysBack() && b.to.canHoldReplaysBack() {
		return
	}
	ctx, cancel := context.WithTimeout(b.taking, queueWait)
	defer cancel()
	sides := []*side{b.from, b.to}
	for _, s := range sides {
		_ = s.awaitQuiet(ctx) // without it, a retained message may cross late
	}
	for _, s := range sides {
		if !s.canHoldReplaysBack() && b.taking.Err() == nil {
			s.retained.expectReplays()
			s.retained.onResubscribed()
		}
	}
}

// endReplays stops expecting replays once the broker has sent what it has. After a restart that may be
// nothing, and a device that then publishes its state again must not be taken for a replay.
func (s *side) endReplays(ctx context.Context) {
	if !s.retained.expectsReplays() {
		return
	}
	losses := s.losses.Load()
	ctx, cancel := context.WithTimeout(ctx, reconnectWindow)
	defer cancel()
	err := s.awaitQuiet(ctx)
	r := &s.retained
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil && s.losses.Load() == losses {
		r.expected = nil
	}
}

// wasResumed reports whether the broker has said that it still had the session.
func (s *side) wasResumed() bool {
	c := s.current()
	return c.Session().Resumed && c.Version() != client.V31
}

// canHoldReplaysBack reports whether a subscription with RetainedIfNew brings no replays.
func (s *side) canHoldReplaysBack() bool { return s.wasResumed() && s.current().Version() == client.V5 }

func (s *side) expectAtStart(holds snapshot, skip func(topic string) bool) {
	known, expected := map[uint64]uint64{}, map[uint64]uint64{}
	for topic, payload := range holds {
		known[hashTopic(topic)] = payload
		skipped := skip(topic)
		if skipped {
			expected[hashTopic(topic)] = payload
		}
	}
	r := &s.retained
	r.mu.Lock()
	defer r.mu.Unlock()
	r.known, r.expected = known, expected
	r.deadline = time.Now().Add(startWindow)
}
