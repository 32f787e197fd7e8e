package simulation

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"example.com/mq/pkg/embedbroker"
)

const (
	// In each tick every client has one turn. Turns are turnGap apart, so that the log's times say in whose turn a line came.
	tick    = 25 * time.Millisecond
	turnGap = 100 * time.Microsecond
	// drainTime is how long the queues may take to empty at the end. That is longest for a client that feeds
	// itself while all queues are full, since the broker then reads it only once in 10 seconds.
	drainTime = 10 * time.Minute
)

// A driver runs a scenario, on one goroutine, and fills in its history.
type driver struct {
	*history
	t       *testing.T
	began   time.Time
	dataDir string
	byID    map[string]*client
	byLine  map[publishLine]*message

	broker       *embedbroker.Broker // nil while it is down
	log          *logRecorder
	shutdown     chan error // not nil during an orderly stop
	startsAt     moment     // while it is down
	stopsToCome  []stop
	lastStats    embedbroker.Stats
	lastStatsAt  moment
	slowedInLog  map[string]bool                // publishers, since the broker started
	droppedInLog map[embedbroker.DropReason]int // likewise

	draining bool // the scenario's time is up
}

func newDriver(t *testing.T, h *history) *driver {
	d := &driver{history: h, t: t, began: time.Now(), stopsToCome: h.stops, byID: map[string]*client{}, byLine: map[publishLine]*message{}}
	if h.isStored {
		d.dataDir = newDataDir(t)
	}
	for i, r := range h.roles {
		c := newClient(d, r, i)
		h.clients = append(h.clients, c)
		d.byID[r.id] = c
	}
	return d
}

func (d *driver) now() moment { return time.Since(d.began) }

func (d *driver) run() {
	d.start()
	for at := tick; len(d.faults) == 0; at += tick {
		d.advanceTo(at)
		d.stopOrStart()
		d.draining = at > d.duration && len(d.stopsToCome) == 0 && d.broker != nil && d.shutdown == nil
		if d.draining && d.isDrained() {
			break
		}
		if at > d.duration+drainTime {
			d.fault(at, "", "the queues do not drain: %+v", d.lastStats)
		}
		for i, c := range d.clients {
			if c.wantsTurn(at) {
				d.advanceTo(at + time.Duration(i+1)*turnGap)
				c.takeTurn()
			}
		}
	}
	d.finish()
}

func (d *driver) advanceTo(at moment) {
	<-time.After(at - d.now())
	synctest.Wait()
	if d.broker != nil && d.log.hasLines() {
		d.observe()
	}
}

// settle returns when the broker has done all that it will do at this moment.
func (d *driver) settle() {
	synctest.Wait()
	if d.broker != nil {
		d.observe()
	}
}

// observe reads the log and the figures.
func (d *driver) observe() {
	added, stored := 0, 0
	for _, m := range d.readLog() {
		added += d.mostMemoryFor(m.size)
		stored += d.mostDiskFor(m)
	}
	stats := d.broker.Stats()
	for refusal, n := range stats.Refused { // watchers may have been given these
		added += int(n-d.lastStats.Refused[refusal]) * d.mostMemoryFor(d.largestMessage())
	}
	since := period{d.lastStatsAt, d.now()}
	if most := max(d.lastStats.QueuedBytes+added, stats.QueuedBytes); most >= d.config.MaxTotalQueueBytes {
		d.memory = append(d.memory, peak{since, most})
	}
	if limit := d.config.MaxDiskBytes; limit > 0 {
		if most := max(d.lastStats.DiskBytes+int64(stored), stats.DiskBytes); most >= limit {
			d.disk = append(d.disk, peak{since, int(most)})
		}
	}
	if stats.QueuedBytes >= d.config.MaxTotalQueueBytes && d.lastStats.QueuedBytes < d.config.MaxTotalQueueBytes {
		d.met[allQueuesFull]++
	}
	if bound := d.memoryBound(); stats.QueuedBytes > bound {
		d.fault(d.now(), "", "%d bytes are queued, and the limit with its margins is %d", stats.QueuedBytes, bound)
	}
	d.lastStats, d.lastStatsAt = stats, d.now()
}

// mostMemoryFor returns what a message takes if every client's queue holds it.
func (d *driver) mostMemoryFor(size int) int { return size + overhead + 2*64*len(d.clients) }

// mostDiskFor counts the message once for each subscription that can store it.
func (d *driver) mostDiskFor(m *message) (bytes int) {
	for _, r := range d.roles {
		if at := r.subscriptionFor(m.topic); m.qos > 0 && at >= 0 && !r.watches(r.subscriptions[at]) {
			bytes += m.cost()
		}
	}
	return bytes
}

// memoryBound is the limit and two margins, past which no full queue takes anything. Each queue
// that is not full yet may still fill, with as much again unacknowledged, and two messages on their way out.
func (d *driver) memoryBound() int {
	eachQueue := 2*min(cmp.Or(d.config.MaxQueueBytes, smallQueue), smallQueue) + 4*d.mostMemoryFor(d.largestMessage())
	bound := d.config.MaxTotalQueueBytes + 2*d.margin()
	for _, c := range d.clients {
		bound += len(c.subscriptions) * eachQueue
	}
	return bound
}

func (d *driver) start() {
	d.log, d.slowedInLog, d.droppedInLog = &logRecorder{}, map[string]bool{}, map[embedbroker.DropReason]int{}
	config := d.config
	config.DataDir, config.Logger = d.dataDir, d.log.logger()
	broker, err := embedbroker.New(config)
	if err != nil {
		d.t.Fatalf("%v\nthe broker does not start: %v", d.scenario, err)
	}
	d.broker, d.lastStats.Refused = broker, nil
	d.note(d.now(), "", "starts")
	for _, c := range d.clients {
		c.brokerStarted()
	}
	d.settle()
}

func (d *driver) stopOrStart() {
	switch {
	case d.broker == nil:
		if d.now() >= d.startsAt {
			d.start()
		}
	case d.shutdown != nil:
		if len(d.shutdown) > 0 {
			d.finishShutdown()
		}
	case len(d.stopsToCome) == 0 || d.now() < d.stopsToCome[0].at:
	case d.stopsToCome[0].isCrash:
		d.crash()
	default:
		d.note(d.now(), "", "shuts down")
		d.shutdown = make(chan error, 1)
		go func(b *embedbroker.Broker, done chan<- error) { done <- b.Shutdown(context.Background()) }(d.broker, d.shutdown)
		d.settle()
	}
}

func (d *driver) finishShutdown() {
	if err := <-d.shutdown; err != nil {
		d.fault(d.now(), "", "Shutdown: %v", err)
	}
	d.observe()
	d.checkNothingIsLeft()
	d.shutdown = nil
	d.goDown()
}

// crash goes on from a copy of the store, as it is while the broker is idle.
func (d *driver) crash() {
	d.note(d.now(), "", "crashes")
	d.settle()
	for reason, n := range d.lastStats.Dropped {
		d.unloggedDrops += int(n) - d.droppedInLog[reason]
	}
	old := d.dataDir
	d.dataDir = newDataDir(d.t)
	content, err := os.ReadFile(filepath.Join(old, "mq.db"))
	if err == nil {
		err = os.WriteFile(filepath.Join(d.dataDir, "mq.db"), content, 0o600)
	}
	if err != nil {
		d.t.Fatal(err)
	}
	for _, c := range d.clients {
		c.brokerCrashed()
	}
	d.abandonBroker()
	d.goDown()
}

// abandonBroker stops the broker at once.
func (d *driver) abandonBroker() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = d.broker.Shutdown(ctx)
}

func (d *driver) goDown() {
	s := d.stopsToCome[0]
	s.at = d.now()
	d.stopped, d.stopsToCome = append(d.stopped, s), d.stopsToCome[1:]
	d.broker, d.startsAt = nil, s.at+s.downtime
	if !d.isStored {
		for _, c := range d.clients {
			c.endSession(s.at)
		}
	}
}

func (d *driver) isDrained() bool {
	for _, c := range d.clients {
		if !c.isIdle() {
			return false
		}
	}
	d.observe()
	return d.lastStats.Queued == 0 && d.lastStats.Unacknowledged == 0
}

// finish stops everything. The history does not record that, so it is no reason for any loss.
func (d *driver) finish() {
	isDrained := len(d.faults) == 0
	if isDrained {
		d.checkNothingIsQueued()
	}
	for _, c := range d.clients {
		c.finish()
	}
	if d.shutdown != nil {
		d.finishShutdown()
	}
	if d.broker == nil {
		return
	}
	d.abandonBroker()
	if isDrained {
		d.readLastDrops()
		d.lastStats = d.broker.Stats()
		d.checkNothingIsLeft()
	}
}

func (d *driver) checkNothingIsQueued() {
	if s := d.lastStats; s.QueuedBytes != 0 || s.DiskBytes != 0 || s.OldestUnacknowledged != 0 || s.HeldPublishers != 0 {
		d.fault(d.now(), "", "all is drained, but a gauge is not at zero: %+v", s)
	}
	for _, q := range d.broker.FullQueues() {
		d.fault(d.now(), q.Name, "all is drained, but it is listed as full: %+v", q)
	}
	for _, g := range d.broker.Groups() {
		if g.Backlog != 0 || g.Unacknowledged != 0 || g.OldestUnacknowledged != 0 {
			d.fault(d.now(), g.Filter, "all is drained, but a gauge is not at zero: %+v", g)
		}
	}
}

// checkNothingIsLeft is for a broker that has shut down.
func (d *driver) checkNothingIsLeft() {
	s := d.lastStats
	gauges := [...]int{
		s.Connections, s.Sessions, s.Subscriptions, s.SharedSubscriptions, s.Queued, s.Unacknowledged, s.HeldPublishers,
		s.QueuedBytes, s.SubscriptionBytes, s.OfflineBytes,
	}
	if gauges != [len(gauges)]int{} {
		d.fault(d.now(), "", "a gauge is not at zero after Shutdown: %+v", s)
	}
	if !maps.EqualFunc(s.Dropped, d.droppedInLog, func(x uint64, y int) bool { return int(x) == y }) {
		d.fault(d.now(), "", "Stats has the drops %v, and the log %v", s.Dropped, d.droppedInLog)
	}
}
