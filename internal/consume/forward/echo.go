package forward

import (
	"context"
	"crypto/rand"
	"hash/maphash"
	"sync"
	"time"

	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/consume"
	"example.com/mq/pkg/client"
)

// This file stops the echoes of a broker that cannot hold them back itself: one on MQTT 3 that
// has no mode for bridges. The bridge counts what it publishes there, by topic and payload,
// and skips as many of the same when they come back. Should a client there publish the very
// same meanwhile, it makes no difference which of the two crosses.

const (
	// An echo that has not come after one or two of echoPeriod is no longer expected. The broker
	// has dropped it, and a later message of a client's must not be taken for it.
	echoPeriod = time.Minute
	// maxEchoes ends a period early, which bounds the memory.
	maxEchoes = 1 << 20
	// echoLag is how long after a round trip the test message may still come back.
	echoLag = 100 * time.Millisecond
)

var digestSeed = maphash.MakeSeed()

func digest(topic string, payload []byte) uint64 {
	return maphash.Comparable(digestSeed, [2]uint64{hashTopic(topic), hashPayload(payload)})
}

// echoes counts the echoes that are still to come, by digest.
type echoes struct {
	// flagIsIgnored is set if the broker accepts the flag of a bridge and echoes all the same.
	flagIsIgnored bool

	mu              sync.Mutex
	recent, earlier map[uint64]int
	periodBegan     time.Time
}

func (e *echoes) add(key uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.expire()
	if e.recent == nil {
		e.recent = map[uint64]int{}
	}
	e.recent[key]++
}

// remove reports whether such an echo was expected.
func (e *echoes) remove(topic string, payload []byte) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.recent)+len(e.earlier) == 0 {
		return false
	}
	e.expire()
	key := digest(topic, payload)
	for _, counts := range []map[uint64]int{e.earlier, e.recent} {
		switch counts[key] {
		case 0:
			continue
		case 1:
			delete(counts, key)
		default:
			counts[key]--
		}
		return true
	}
	return false
}

func (e *echoes) expire() {
	switch age := time.Since(e.periodBegan); {
	case age >= 2*echoPeriod:
		e.earlier = nil
	case age >= echoPeriod || len(e.recent) >= maxEchoes:
		e.earlier = e.recent
	default:
		return
	}
	e.recent = nil
	e.periodBegan = time.Now()
}

// postponeEchoExpiry is called throughout an outage, which holds up the echoes of both sides.
func (s *side) postponeEchoExpiry() {
	for _, e := range []*echoes{&s.echoes, &s.other.echoes} {
		e.mu.Lock()
		e.periodBegan = time.Now()
		e.mu.Unlock()
	}
}

// expectEcho is called before a message is published to this side.
func (s *side) expectEcho(c *client.Client, it *item) {
	if !s.twoWay || c.Version() == client.V5 || c.Session().Bridge && !s.echoes.flagIsIgnored {
		return
	}
	if _, comesBack := routeFor(s.Routes, it.renamed); comesBack {
		s.echoes.add(digest(it.renamed, it.Payload))
	}
}

// cancelEcho is for a message that this side has refused.
func (s *side) cancelEcho(it *item) { s.echoes.remove(it.renamed, it.Payload) }

// skipEcho is a [consume.MessageFilter].
func (s *side) skipEcho(m consume.Message) consume.Decision {
	isEcho := s.echoes.remove(m.Topic, m.Payload)
	if isEcho {
		return consume.Skip
	}
	return consume.Keep
}

// ignoresBridgeFlag finds out by experiment whether a broker that has accepted the flag echoes
// all the same. The topic starts with $, so that no # receives it. A broker
// that does not allow the experiment is taken at its word.
func (s *side) ignoresBridgeFlag(ctx context.Context) bool {
	if !s.current().Session().Bridge {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, target.DisconnectTimeout)
	defer cancel()
	guest, err := s.dialGuest(ctx, true)
	if err != nil {
		return false
	}
	defer leave(ctx, guest)
	topic := "$mq/echo/" + rand.Text()
	_, err = guest.Subscribe(ctx, client.Subscription{Filter: topic})
	if err == nil {
		_, err = guest.Publish(ctx, client.Message{Topic: topic})
	}
	if err == nil {
		err = guest.Ping(ctx)
	}
	if err != nil {
		return false
	}
	briefly, stop := context.WithTimeout(ctx, echoLag)
	defer stop()
	_, err = guest.Receive(briefly)
	return err == nil
}

// leave ends a guest's connection, on which nothing depends.
func leave(ctx context.Context, guest *client.Client) {
	_ = target.Disconnect(ctx, guest, target.DisconnectOptions{Timeout: target.BriefDisconnectTimeout})
}
