package simulation

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// ample is a limit that no scenario reaches.
const ample = 1 << 28

// Some seeds have a theme, to bring about what chance alone seldom would.
const (
	feedback = 1 + iota
	crowded
	paging      // stored backlogs that are longer than the head that stays in memory
	themes = 12 // of which the others are left to chance
)

// A generator makes a scenario.
type generator struct {
	*rand.Rand
	scenario
	size     int // of a typical message
	messages int // about how many one publisher sends
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func between[T int | time.Duration](r *rand.Rand, least, most T) T {
	return least + T(r.Int64N(int64(most-least)+1))
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func newGenerator(seed uint64) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.seed = seed
	g.duration = between(g.Rand, 8*time.Second, 20*time.Second)
	g.config = embedbroker.Config{
		Strategy:           pick(g.Rand, embedbroker.Strategies()...),
		WhenFull:           embedbroker.WaitWhenFull,
		ReceiveMaximum:     wire.MaxInFlight,
		MaxTotalQueueBytes: ample,
	}
	if g.oneIn(2) {
		g.config.WhenFull = pick(g.Rand, embedbroker.WhenFullModes()...)
	}
	return g
}

func newScenario(seed uint64) scenario {
	g := newGenerator(seed)
	g.chooseLimits()
	for range between(g.Rand, 1, 3) {
		g.addPublisher()
	}
	switch seed % themes {
	case feedback:
		g.makePublishersFeedEachOther()
	case crowded:
		g.crowdASmallQueue()
	}
	for n := range g.IntN(3) {
		g.addGroup(n)
	}
	for range between(g.Rand, 1, 4) {
		g.addSubscriber("sub")
	}
	for range g.IntN(4) {
		g.addAbandoned()
	}
	g.addStops()
	g.config.MaxPacketSize = g.largestMessage() + 256
	return g.scenario
}

// newRepeatableScenario leaves out all that lets one seed give different verdicts: the random
// strategy, storage, and clients whose outbox fills. It also leaves out the two ways in which a watcher
// may rightly change a verdict. It may slow a publisher while a group drains, so here publishers
// do not wait. And it takes memory, so here all queues together have room.
func newRepeatableScenario(seed uint64) scenario {
	g := newGenerator(seed)
	g.inLockstep = true
	g.size, g.messages = 300, 150
	g.config.MaxQueueBytes = between(g.Rand, 2<<10, 8<<10)
	for g.config.Strategy == embedbroker.Random {
		g.config.Strategy = pick(g.Rand, embedbroker.Strategies()...)
	}
	for range between(g.Rand, 1, 2) {
		r := g.newRole("pub")
		r.sessionExpiry, r.incidents, r.load = 0, nil, g.newLoad(pick(g.Rand, bursts...))
		r.load.window, r.load.levels = 0, []byte{1, 2}
		g.roles = append(g.roles, r)
	}
	for n := range between(g.Rand, 1, 2) {
		g.addGroup(n)
	}
	if g.oneIn(2) {
		g.addAbandoned()
	}
	for i := range g.roles {
		g.roles[i].readsPerTick = 0
	}
	for range between(g.Rand, 1, 3) {
		r := g.addSubscriber("watcher")
		if r.subscriptions[0].QoS > 0 {
			r.sessionExpiry = 0
		}
		if g.oneIn(4) {
			r.incidents = []incident{{hangs, between(g.Rand, 0, g.duration/2), g.duration}}
		}
	}
	g.config.MaxPacketSize = g.largestMessage() + 256
	return g.scenario
}

func (g *generator) chooseLimits() {
	c := &g.config
	g.isStored = g.oneIn(3)
	g.size = pick(g.Rand, 100, 1<<10, 4<<10, 4<<10, 12<<10, 12<<10, 60<<10)
	g.messages = min(200, 3<<20/g.size)
	c.MaxQueueBytes = (g.size + 200) * between(g.Rand, 5, 40)
	if g.seed%themes == paging {
		g.isStored, g.size, g.messages = true, 40<<10, 150
		c.MaxQueueBytes = between(g.Rand, 2<<20, 4<<20)
	}
	if g.oneIn(2) {
		c.MaxTotalQueueBytes = c.MaxQueueBytes * between(g.Rand, 2, 6) / 2
	}
	if !g.isStored {
		return
	}
	switch g.IntN(4) {
	case 0, 1:
		c.MaxDiskBytes = int64(c.MaxQueueBytes * between(g.Rand, 2, 6) / 2)
	case 2:
		c.MaxDiskBytes, c.MaxQueueBytes = int64(4*c.MaxQueueBytes), 0
	}
}

// makePublishersFeedEachOther mixes in QoS 0, so that the broker stops reading clients whose acknowledgements it needs.
func (g *generator) makePublishersFeedEachOther() {
	g.config.WhenFull = pick(g.Rand, embedbroker.WaitWhenFull, embedbroker.WaitAllWhenFull, embedbroker.WaitAllWhenFull)
	g.config.MaxTotalQueueBytes = ample
	for i := range g.roles {
		r := &g.roles[i]
		r.subscriptions = []wire.Subscription{{Filter: "#", QoS: pick[byte](g.Rand, 1, 2)}}
		r.load = g.newLoad(60)
		r.load.levels, r.load.window = []byte{0, 1, 2}, 0
	}
}

// crowdASmallQueue has an offline group fill all queues, beside an offline session that gets little.
func (g *generator) crowdASmallQueue() {
	limit := 60 * (g.size + overhead)
	g.config.MaxQueueBytes = limit
	if g.isStored {
		g.config.MaxDiskBytes = int64(limit)
	} else {
		g.config.MaxTotalQueueBytes = limit
	}
	const rare = "d/0"
	publisher := &g.roles[0]
	publisher.subscriptions, publisher.incidents, publisher.joinsAt = nil, nil, 0
	publisher.load.topics, publisher.load.levels = append(slices.Repeat(topics[:3], 12), rare), []byte{1, 2}
	for _, filter := range []string{rare, "$share/g3/a/+"} {
		r := g.addAbandoned()
		r.subscriptions[0].Filter, r.incidents[0].at = filter, 0
	}
}

func (g *generator) addStops() {
	if !g.isStored && !g.oneIn(6) {
		return
	}
	for range g.IntN(3) {
		g.stops = append(g.stops, stop{
			at:       between(g.Rand, 2*time.Second, g.duration),
			downtime: between(g.Rand, 0, 2*time.Second),
			isCrash:  g.isStored && g.oneIn(2),
		})
	}
	slices.SortFunc(g.stops, func(x, y stop) int { return cmp.Compare(x.at, y.at) })
}

func (g *generator) newRole(kind string) role {
	r := role{
		id:            fmt.Sprint(kind, len(g.roles)),
		version:       pick(g.Rand, wire.V31, wire.V311, wire.V5, wire.V5),
		sessionExpiry: pick[uint32](g.Rand, 0, wire.NeverExpires, wire.NeverExpires),
		keepAlive:     pick[uint16](g.Rand, 0, 2, 5),
	}
	if r.version == wire.V5 {
		r.receiveMaximum = pick[uint32](g.Rand, 0, 1, 4, 20)
		r.rejects = g.oneIn(8)
		if g.oneIn(4) {
			r.sessionExpiry = uint32(between(g.Rand, 1, 5))
		}
	}
	if g.oneIn(5) {
		r.joinsAt = between(g.Rand, 0, g.duration/2)
	}
	for range pick(g.Rand, 0, 0, 1, 2, 5) {
		r.incidents = append(r.incidents, g.newIncident())
	}
	slices.SortFunc(r.incidents, func(x, y incident) int { return cmp.Compare(x.at, y.at) })
	return r
}

func (g *generator) newIncident() incident {
	i := incident{
		kind:   pick(g.Rand, pauses, freezes, freezes, hangs, hangs, dies, dies, leaves, losesNetwork, losesNetwork, startsClean),
		at:     between(g.Rand, 0, g.duration),
		length: between(g.Rand, 0, pick(g.Rand, 100*time.Millisecond, 3*time.Second, 12*time.Second)),
	}
	if i.kind == pauses {
		i.length = between(g.Rand, 0, longestPause)
	}
	return i
}

var bursts = []int{2, 10, 60}

func (g *generator) newLoad(burst int) *load {
	l := &load{
		topics:  pick(g.Rand, topics, topics, topics[:3], topics[3:], topics[:1]),
		levels:  pick(g.Rand, []byte{0}, []byte{1}, []byte{1}, []byte{2}, []byte{1, 2}, []byte{0, 1, 2}),
		window:  pick(g.Rand, 0, 0, 1, 8, 64),
		burst:   burst,
		minSize: g.size / 4,
		maxSize: g.size * 7 / 4,
		expires: g.oneIn(4),
	}
	l.burstsPerSecond = float64(2*g.messages) / float64(l.burst+1) / g.duration.Seconds()
	return l
}

func (g *generator) newSubscription() wire.Subscription {
	return wire.Subscription{Filter: pick(g.Rand, "#", "#", "a/+", "b/+", "+/0", "a/0"), QoS: pick[byte](g.Rand, 0, 1, 1, 2)}
}

// slowDown makes some clients slow, but none so slow that the rules let it count as stalled.
func (g *generator) slowDown(r *role) {
	switch g.IntN(4) {
	case 0:
		r.readsPerTick = between(g.Rand, 4<<10, 12<<10)
	case 1:
		r.jobTime = between(g.Rand, tick, 400*time.Millisecond)
	}
}

func (g *generator) addPublisher() {
	r := g.newRole("pub")
	r.load = g.newLoad(pick(g.Rand, bursts...))
	if g.oneIn(3) {
		r.subscriptions = []wire.Subscription{g.newSubscription()}
	}
	g.roles = append(g.roles, r)
}

func (g *generator) addSubscriber(kind string) *role {
	r := g.newRole(kind)
	r.subscriptions = []wire.Subscription{g.newSubscription()}
	g.slowDown(&r)
	g.roles = append(g.roles, r)
	return &g.roles[len(g.roles)-1]
}

// addAbandoned adds a persistent session whose client leaves early, and stays away until the end.
func (g *generator) addAbandoned() *role {
	r := g.addSubscriber("gone")
	r.subscriptions[0].QoS = pick[byte](g.Rand, 1, 2)
	r.sessionExpiry, r.joinsAt = wire.NeverExpires, 0
	r.incidents = []incident{{leaves, between(g.Rand, 0, g.duration/2), g.duration}}
	return r
}

func (g *generator) addGroup(n int) {
	shared := g.newSubscription()
	isOnA := shared.Filter[0] == 'a'
	shared.Filter = fmt.Sprintf("$share/g%d/%s", n, shared.Filter)
	if g.inLockstep || g.oneIn(2) {
		shared.QoS = max(shared.QoS, 1)
	}
	// Members fail by themselves too, but seldom all at once.
	outage := incident{pick(g.Rand, "", "", hangs, dies), between(g.Rand, 0, g.duration/3), g.duration * 2 / 3}
	for range between(g.Rand, 1, 3) {
		r := g.newRole("member")
		r.subscriptions = []wire.Subscription{shared}
		g.slowDown(&r)
		switch {
		case g.oneIn(8):
			r.jobTime = between(g.Rand, time.Second, 3*time.Second)
		case g.inLockstep:
		case isOnA && g.oneIn(3):
			r.subscriptions = append(r.subscriptions, wire.Subscription{Filter: "b/+", QoS: pick[byte](g.Rand, 0, 1, 2)})
		case g.oneIn(10):
			r.load = g.newLoad(pick(g.Rand, bursts...))
		}
		if outage.kind != "" {
			r.incidents = []incident{outage}
		}
		g.roles = append(g.roles, r)
	}
}
