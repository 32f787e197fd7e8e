package embedbroker_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// A churn is one group whose members come and go at random.
type churn struct {
	*rig
	ordered bool // each topic's messages must be handed out in order
	random  *rand.Rand
	pub     *client
	members [4]*client
	holding [4][]*wire.Publish

	published int
	accepted  []string       // acknowledged to the publisher
	refused   []string       // turned down
	finished  map[string]int // times acknowledged by a member
}

func (c *churn) step() {
	i := c.random.IntN(len(c.members))
	member := c.members[i]
	if member != nil {
		c.take(i)
	}
	switch action := c.random.IntN(20); {
	case action < 8:
		c.publish()
	case action < 9:
		c.advance(700 * time.Millisecond)
	case member == nil, action < 10: // Joining while connected is a takeover.
		c.join(i)
	case action < 11:
		member.die()
		c.members[i] = nil
	case action < 12:
		member.disconnect()
		c.members[i] = nil
	case action < 13:
		member.send(&wire.Unsubscribe{PacketID: 1, Filters: []string{everything}})
		next[*wire.Results](member)
	default:
		c.random.Shuffle(len(c.holding[i]), func(x, y int) { c.holding[i][x], c.holding[i][y] = c.holding[i][y], c.holding[i][x] })
		n := c.random.IntN(len(c.holding[i]) + 1)
		member.ack(c.holding[i][:n]...)
		c.finish(c.holding[i][:n])
		c.holding[i] = c.holding[i][n:]
	}
}

func topicOf(payload string) string { return "jobs/" + payload[len(payload)-1:] }

// take reads what a member was sent. With an ordered strategy, each earlier
// message on that topic must be finished, or held by the same member.
func (c *churn) take(i int) {
	for _, m := range c.members[i].pending() {
		c.holding[i] = append(c.holding[i], m)
		held := payloads(c.holding[i])
		for _, earlier := range c.accepted[:max(0, slices.Index(c.accepted, held[len(held)-1]))] {
			if c.ordered && topicOf(earlier) == m.Topic && c.finished[earlier] == 0 && !slices.Contains(held, earlier) {
				c.Fatalf("message %s overtook %s", held[len(held)-1], earlier)
			}
		}
	}
}

func (c *churn) join(i int) {
	version := wire.V31 + wire.Version(c.random.IntN(3))
	session := []option{cleanStart, persistent, expiring(1)}[c.random.IntN(3)]
	member := c.connect(strconv.Itoa(i), speaking(version), session, with(wire.ReceiveMaximum, 1+c.random.Uint32N(4)))
	c.members[i], c.holding[i] = member, nil
	c.take(i)
	member.subscribe(everything, 1)
}

func (c *churn) publish() {
	for range 1 + c.random.IntN(3) {
		c.published++
		payload := strconv.Itoa(c.published)
		c.pub.send(c.pub.numbered(message(topicOf(payload), padded(payload, 10+c.random.IntN(900)), 1)))
	}
	c.collectVerdicts()
}

func (c *churn) collectVerdicts() {
	c.pub.send(&wire.Ping{Type: wire.TypePingreq})
	for {
		ack, ok := next[wire.Packet](c.pub).(*wire.Ack)
		switch {
		case !ok:
			return
		case ack.Code.Failed():
			c.refused = append(c.refused, strconv.Itoa(int(ack.PacketID)))
		default:
			c.accepted = append(c.accepted, strconv.Itoa(int(ack.PacketID)))
		}
	}
}

func (c *churn) finish(messages []*wire.Publish) {
	for _, payload := range payloads(messages) {
		c.finished[payload]++
	}
}

func TestChurnLosesNoAcknowledgedGroupMessage(t *testing.T) {
	for seed := range uint64(20) {
		strategy := embedbroker.Strategies()[int(seed)%len(embedbroker.Strategies())]
		t.Run(string(strategy)+", seed "+strconv.FormatUint(seed, 10), func(t *testing.T) {
			simulate(t, wire.V5, config{Strategy: strategy, MaxQueueBytes: smallQueues.MaxQueueBytes}, func(r *rig) {
				r.subscriber("keeps the group alive", everything, 1, persistent).disconnect()
				c := &churn{rig: r, random: rand.New(rand.NewPCG(seed, 0)), pub: r.connect("pub"), finished: map[string]int{}}
				c.ordered = strategy != embedbroker.RoundRobin && strategy != embedbroker.Random
				for range 300 {
					c.step()
				}
				for _, member := range c.members {
					if member != nil {
						member.die()
					}
				}
				c.finish(r.connect("keeps the group alive", persistent).drain())
				c.collectVerdicts()

				want := map[string]int{}
				for _, payload := range c.accepted {
					want[payload] = 1
				}
				r.equal("times that each message was finished", c.finished, want)
				r.equal("verdicts", len(c.accepted)+len(c.refused), c.published)
				r.wantDrops(nil)
				r.wantNothingQueued()
			})
		})
	}
}
