package embedbroker_test

import (
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// manyKeys take several steps to reassign.
const manyKeys = 3000

var hashTopic = config{Strategy: embedbroker.HashTopic}

// ownerOf is the ranking of client ids for a key, which must be the same in every release.
func ownerOf(key string, ids ...string) (owner string) {
	var best uint64
	for _, id := range ids {
		x := uint64(crc32.ChecksumIEEE([]byte(key))%16384)<<32 | uint64(crc32.ChecksumIEEE([]byte(id)))
		x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
		x = (x ^ x>>27) * 0x94d049bb133111eb
		if score := x ^ x>>31; score >= best {
			owner, best = id, score
		}
	}
	return owner
}

// keysOf returns a member's share of keys, in their order.
func keysOf(id string, keys []string, ids ...string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return ownerOf(key, ids...) != id })
}

// publishKeys sends one message to each topic, with the topic as its payload.
func (c *client) publishKeys(topics []string) {
	for batch := range slices.Chunk(topics, 500) {
		var packets []wire.Packet
		for _, topic := range batch {
			packets = append(packets, c.numbered(message(topic, topic, 1)))
		}
		c.send(packets...)
		for range batch {
			c.wantAccepted("PUBACK", next[*wire.Ack](c).Code, true)
		}
	}
}

func TestJoiningMembersGetTheirKeysOldestFirst(t *testing.T) {
	simulate(t, wire.V5, hashTopic, func(r *rig) {
		stuck := r.subscriber("stuck", everything, 1, with(wire.ReceiveMaximum, 1))
		keys := numbers(0, manyKeys)
		r.connect("pub").publishKeys(keys)
		ids := []string{"stuck"}
		waiting := keys[1:]
		for _, id := range []string{"a", "b", "c"} {
			ids = append(ids, id)
			want := keysOf(id, waiting, ids...)
			r.subscriber(id, everything, 1, with(wire.ReceiveMaximum, 100)).wantDrained(want...)
			waiting = keysOf("stuck", waiting, ids...)
		}
		stuck.ack(stuck.wantPending("0")...)
		stuck.wantDrained(waiting...)
		r.wantNothingQueued()
	})
}

func TestKeysOfAMemberThatLeavesKeepTheirAgeAmongTheOthers(t *testing.T) {
	simulate(t, wire.V5, hashTopic, func(r *rig) {
		const window = 50
		leaver := r.subscriber("leaver", everything, 1, with(wire.ReceiveMaximum, window))
		stayer := r.subscriber("stayer", everything, 1, with(wire.ReceiveMaximum, window))
		keys := numbers(0, manyKeys)
		r.connect("pub").publishKeys(keys)
		leaver.die()
		sent := keysOf("stayer", keys, "leaver", "stayer")[:window]
		stayer.ack(stayer.wantPending(sent...)...)
		returned := keysOf("leaver", keys, "leaver", "stayer")[:window]
		rest := slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(sent, key) || slices.Contains(returned, key) })
		stayer.wantDrained(append(returned, rest...)...)
		r.wantNothingQueued()
	})
}

func TestBacklogOfAnOfflineGroupIsServedOldestFirst(t *testing.T) {
	simulate(t, wire.V5, hashTopic, func(r *rig) {
		r.subscriber("sub", everything, 1, persistent).die()
		r.connect("pub").publishKeys(numbers(0, manyKeys))
		r.connect("sub", persistent, with(wire.ReceiveMaximum, 700)).wantDrained(numbers(0, manyKeys)...)
	})
}

// A ledger follows numbered messages through a group whose members acknowledge when they are told to.
type ledger struct {
	*rig
	members          []*client
	published, taken map[string]int
	owed             map[*client][]wire.Packet
}

func (l *ledger) nextOn(from *client, key int) *wire.Publish {
	topic := strconv.Itoa(key)
	l.published[topic]++
	return from.numbered(message(topic, strconv.Itoa(l.published[topic]), 1))
}

// round has each member in turn send its acknowledgements, and one of them more packets around those.
func (l *ledger) round(busy *client, before, after []wire.Packet) {
	for _, member := range l.members {
		packets := slices.Concat(l.owed[member], []wire.Packet{&wire.Ping{Type: wire.TypePingreq}})
		if member == busy {
			packets = slices.Concat(before, packets, after)
		}
		delete(l.owed, member)
		member.send(packets...)
		for _, receiver := range l.members {
			l.take(receiver)
		}
	}
}

func (l *ledger) take(member *client) {
	for p, err := member.read(); err == nil; p, err = member.read() {
		m, isMessage := p.(*wire.Publish)
		if !isMessage {
			continue
		}
		l.taken[m.Topic]++
		if string(m.Payload) != strconv.Itoa(l.taken[m.Topic]) {
			l.Fatalf("key %s: got message %s, want %d", m.Topic, m.Payload, l.taken[m.Topic])
		}
		l.owed[member] = append(l.owed[member], &wire.Ack{Type: wire.TypePuback, PacketID: m.PacketID})
	}
}

// A member here leaves and joins twice in one batch of packets, and publishes and acknowledges in
// between. The lock is held for a whole batch, so each change finds the last one's work unfinished.
func TestKeysStayInOrderWhenMembersChangeBetweenSteps(t *testing.T) {
	simulate(t, wire.V5, hashTopic, func(r *rig) {
		l := ledger{rig: r, published: map[string]int{}, taken: map[string]int{}, owed: map[*client][]wire.Packet{}}
		for _, id := range numbers(0, 4) {
			l.members = append(l.members, r.subscriber(id, everything, 1, with(wire.ReceiveMaximum, 40)))
		}
		pub := r.connect("pub")
		var backlog []wire.Packet
		for n := range 2 * manyKeys {
			backlog = append(backlog, l.nextOn(pub, n%manyKeys))
		}
		pub.send(backlog...)

		random := rand.New(rand.NewPCG(7, 8))
		leave := &wire.Unsubscribe{PacketID: 1, Filters: []string{everything}}
		join := &wire.Subscribe{PacketID: 1, Subscriptions: []wire.Subscription{{Filter: everything, QoS: 1}}}
		for range 20 {
			busy := l.members[random.IntN(len(l.members))]
			l.round(busy,
				[]wire.Packet{leave, l.nextOn(busy, random.IntN(2*manyKeys)), join},
				[]wire.Packet{leave, l.nextOn(busy, random.IntN(2*manyKeys)), join})
		}
		for len(l.owed) > 0 {
			l.round(nil, nil, nil)
		}
		r.equal("messages of each key", l.taken, l.published)
		r.wantNothingQueued()
	})
}
