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

// A crashRun takes a stored group and a plain QoS 2 subscriber through random reloads
// of the rules, crashes and payloads of every size.
type crashRun struct {
	*rig
	random  *rand.Rand
	filters map[string]string // what each member may read
	ordered bool
	members [3]*client
	holding [3][]*wire.Publish

	topics   []string // of each message, by its number
	finished map[string]int

	plain      *client
	plainGot   []string
	unreleased map[uint16]bool
}

var memberFilters = []string{"#", "t/a", "t/b", "t/+"}

func (run *crashRun) step() {
	i := run.random.IntN(len(run.members))
	switch action := run.random.IntN(20); {
	case action < 6:
		run.publish()
	case action < 8:
		run.answerPlain(run.random.IntN(4))
	case action < 9:
		run.reload()
	case action < 10:
		run.rig = run.crash(0)
		run.members, run.holding, run.plain = [3]*client{}, [3][]*wire.Publish{}, nil
	case run.members[i] == nil:
		run.members[i] = run.connect(strconv.Itoa(i), as(strconv.Itoa(i)), []option{cleanStart, persistent}[run.random.IntN(2)],
			with(wire.ReceiveMaximum, 1+run.random.Uint32N(3)))
		run.take(i)
		run.members[i].subscribe(everything, 1)
	case action < 13:
		run.members[i].die()
		run.members[i], run.holding[i] = nil, nil
	default:
		run.members[i].ack(run.holding[i]...)
		for _, payload := range payloads(run.holding[i]) {
			run.finished[payload]++
		}
		run.holding[i] = nil
	}
	for i, member := range run.members {
		if member != nil {
			run.take(i)
		}
	}
}

func (run *crashRun) publish() {
	topic := []string{"t/a", "t/b", "t/c"}[run.random.IntN(3)]
	size := []int{10, 10, 10, 3000, 130 << 10}[run.random.IntN(5)]
	pub := run.connect("pub")
	pub.publishAll(topic, 2, padded(strconv.Itoa(len(run.topics)), size))
	pub.disconnect()
	run.topics = append(run.topics, topic)
}

func (run *crashRun) reload() {
	run.filters = map[string]string{}
	for i := range run.members {
		run.filters[strconv.Itoa(i)] = memberFilters[run.random.IntN(len(memberFilters))]
	}
	run.config.Access = rules(run.filters)
	run.broker.SetAccess(run.config.Access)
	run.settle()
}

// take reads and checks what a member was sent. It repeats until nothing comes, because
// the message after a large one can arrive behind the answer to a ping.
func (run *crashRun) take(i int) {
	messages := run.members[i].pending()
	for _, m := range messages {
		run.holding[i] = append(run.holding[i], m)
		held := payloads(run.holding[i])
		n, _ := strconv.Atoi(held[len(held)-1])
		if filter := run.filters[strconv.Itoa(i)]; !match.MustParse(filter).Match(m.Topic) {
			run.Fatalf("member %d may read only %s, and got %s", i, filter, m.Topic)
		}
		for earlier, topic := range run.topics[:n] {
			if name := strconv.Itoa(earlier); run.ordered && topic == m.Topic && run.finished[name] == 0 &&
				!slices.Contains(held, name) {
				run.Fatalf("message %d overtook %d", n, earlier)
			}
		}
	}
	if len(messages) > 0 {
		run.take(i)
	}
}

// answerPlain has the QoS 2 subscriber answer up to some packets, and reports whether any came.
func (run *crashRun) answerPlain(packets int) (some bool) {
	if run.plain == nil {
		run.plain = run.resume("auditor")
	}
	for range packets {
		p, _ := run.plain.read()
		switch p := p.(type) {
		case *wire.Publish:
			if !run.unreleased[p.PacketID] {
				run.plainGot = append(run.plainGot, payloads([]*wire.Publish{p})...)
			}
			run.unreleased[p.PacketID] = true
			run.plain.send(&wire.Ack{Type: wire.TypePubrec, PacketID: p.PacketID})
		case *wire.Ack:
			delete(run.unreleased, p.PacketID)
			run.plain.send(&wire.Ack{Type: wire.TypePubcomp, PacketID: p.PacketID})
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
				run := &crashRun{
					rig: r, random: rand.New(rand.NewPCG(seed, 1)), finished: map[string]int{}, unreleased: map[uint16]bool{},
				}
				run.ordered = strategy != embedbroker.RoundRobin && strategy != embedbroker.Random
				run.reload()
				for range 100 {
					run.step()
				}
				for _, member := range run.members {
					if member != nil {
						member.die()
					}
				}
				keeper := run.resume("keeper")
				for n := -1; n != len(run.finished); {
					n = len(run.finished)
					for _, payload := range payloads(keeper.drain()) {
						run.finished[payload]++
					}
				}
				for more := true; more; {
					more = run.answerPlain(1)
				}
				want := map[string]int{}
				for _, payload := range numbers(0, len(run.topics)) {
					want[payload] = 1
				}
				run.equal("times that each message was finished", run.finished, want)
				run.equal("what the QoS 2 subscriber got", run.plainGot, numbers(0, len(run.topics)))
				run.wantDrops(nil)
				run.wantNothingQueued()
				run.crash(0).wantNothingQueued()
			})
		})
	}
}
