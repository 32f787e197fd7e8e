package embedbroker_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
	"example.com/mq/pkg/match"
)

// An ordeal is a stored group and a plain QoS 2 subscriber, through reloads of the
// rules, crashes and payloads of every size.
type ordeal struct {
	*rig
	random  *rand.Rand
	filters map[string]string // what each member may read
	ordered bool
	members [3]*client
	holding [3][]*wire.Publish

	topics   []string // of each message, by its number
	finished map[string]int

	auditor    *client
	audited    []string
	unreleased map[uint16]bool
}

var ordealFilters = []string{"#", "t/a", "t/b", "t/+"}

func (o *ordeal) step() {
	i := o.random.IntN(len(o.members))
	switch action := o.random.IntN(20); {
	case action < 6:
		o.publish()
	case action < 8:
		o.audit(o.random.IntN(4))
	case action < 9:
		o.reload()
	case action < 10:
		o.rig, o.members, o.holding, o.auditor = o.crash(0), [3]*client{}, [3][]*wire.Publish{}, nil
	case o.members[i] == nil:
		o.members[i] = o.connect(strconv.Itoa(i), as(strconv.Itoa(i)), []option{cleanStart, persistent}[o.random.IntN(2)],
			with(wire.ReceiveMaximum, 1+o.random.Uint32N(3)))
		o.take(i)
		o.members[i].subscribe(everything, 1)
	case action < 13:
		o.members[i].die()
		o.members[i], o.holding[i] = nil, nil
	default:
		o.members[i].ack(o.holding[i]...)
		for _, payload := range payloads(o.holding[i]) {
			o.finished[payload]++
		}
		o.holding[i] = nil
	}
	for i, member := range o.members {
		if member != nil {
			o.take(i)
		}
	}
}

func (o *ordeal) publish() {
	topic, size := []string{"t/a", "t/b", "t/c"}[o.random.IntN(3)], []int{10, 10, 10, 3000, 130 << 10}[o.random.IntN(5)]
	pub := o.connect("pub")
	pub.publishAll(topic, 2, padded(strconv.Itoa(len(o.topics)), size))
	pub.disconnect()
	o.topics = append(o.topics, topic)
}

func (o *ordeal) reload() {
	o.filters = map[string]string{}
	for i := range o.members {
		o.filters[strconv.Itoa(i)] = ordealFilters[o.random.IntN(len(ordealFilters))]
	}
	o.config.Access = rules(o.filters)
	o.broker.SetAccess(o.config.Access)
	o.settle()
}

// take checks what a member was sent. A large message can keep the next one behind the answer to a ping.
func (o *ordeal) take(i int) {
	messages := o.members[i].pending()
	for _, m := range messages {
		o.holding[i] = append(o.holding[i], m)
		held := payloads(o.holding[i])
		n, _ := strconv.Atoi(held[len(held)-1])
		o.equal("it may read "+m.Topic, match.MustParse(o.filters[strconv.Itoa(i)]).Match(m.Topic), true)
		for earlier, topic := range o.topics[:n] {
			if name := strconv.Itoa(earlier); o.ordered && topic == m.Topic && o.finished[name] == 0 && !slices.Contains(held, name) {
				o.Fatalf("message %d overtook %d", n, earlier)
			}
		}
	}
	if len(messages) > 0 {
		o.take(i)
	}
}

// audit has the QoS 2 subscriber answer up to some packets, and reports whether any came.
func (o *ordeal) audit(packets int) (some bool) {
	if o.auditor == nil {
		o.auditor = o.resume("auditor")
	}
	for range packets {
		p, _ := o.auditor.read()
		switch p := p.(type) {
		case *wire.Publish:
			if !o.unreleased[p.PacketID] {
				o.audited = append(o.audited, payloads([]*wire.Publish{p})...)
			}
			o.unreleased[p.PacketID] = true
			o.auditor.send(&wire.Ack{Type: wire.TypePubrec, PacketID: p.PacketID})
		case *wire.Ack:
			delete(o.unreleased, p.PacketID)
			o.auditor.send(&wire.Ack{Type: wire.TypePubcomp, PacketID: p.PacketID})
		default:
			return some
		}
		some = true
	}
	return some
}

func TestReloadsAndCrashesLoseAndLeakNothing(t *testing.T) {
	for seed := range uint64(5) {
		strategy := embedbroker.Strategies()[int(seed)%len(embedbroker.Strategies())]
		t.Run(fmt.Sprint(strategy, ", seed ", seed), func(t *testing.T) {
			simulate(t, wire.V5, config{Strategy: strategy, DataDir: t.TempDir()}, func(r *rig) {
				r.subscriber("keeper", everything, 1, persistent).disconnect()
				r.subscriber("auditor", "t/#", 2, persistent).disconnect()
				o := &ordeal{rig: r, random: rand.New(rand.NewPCG(seed, 1)), finished: map[string]int{}, unreleased: map[uint16]bool{}}
				o.ordered = strategy != embedbroker.RoundRobin && strategy != embedbroker.Random
				o.reload()
				for range 100 {
					o.step()
				}
				for _, member := range o.members {
					if member != nil {
						member.die()
					}
				}
				for keeper, n := o.resume("keeper"), -1; n != len(o.finished); {
					n = len(o.finished)
					for _, payload := range payloads(keeper.drain()) {
						o.finished[payload]++
					}
				}
				for o.audit(1) {
				}
				want := map[string]int{}
				for _, payload := range numbers(0, len(o.topics)) {
					want[payload] = 1
				}
				o.equal("times that each message was finished", o.finished, want)
				o.equal("what the QoS 2 subscriber got", o.audited, numbers(0, len(o.topics)))
				o.wantDrops(nil)
				o.wantNothingQueued()
				o.crash(0).wantNothingQueued()
			})
		})
	}
}
