package simulation

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/mq/internal/mqtt/wire"
)

const (
	longestPause = 300 * time.Millisecond
	// reconnectDelay also keeps the broker's warnings under the number that it logs in a second.
	reconnectDelay = 300 * time.Millisecond
)

// A client plays a role, with raw packets. It acts only in its turn, and never blocks.
type client struct {
	role
	driver *driver
	random *rand.Rand

	link            *link   // nil while it is away
	silentLinks     []*link // given up and not closed, for the broker to take over
	backAt          moment
	wantsCleanStart bool
	inactiveUntil   moment
	hangsUntil      moment

	// The client's half of its session.
	lastPacketID uint16
	unfinished   []*exchange     // its own publishes at QoS 2
	unreleased   map[uint16]bool // the broker's

	// Its part of the history.
	sessions             []*session
	receipts             []*receipt
	paused, frozen, hung []period
}

// A link is the client's end of a connection.
type link struct {
	*connection
	socket       *socket
	isCleanStart bool
	isReady      bool // the CONNACK has been read
	input        []byte
	output       []byte

	lastPing     moment
	pingDeadline moment // never unless a ping is unanswered

	unanswered map[uint16]*attempt
	jobs       []job
	nextJobAt  moment
	acks       []*receipt // all that it has acknowledged
	handled    int        // how many of those the broker has certainly handled
}

func newClient(d *driver, r role, index int) *client {
	return &client{role: r, driver: d, random: rand.New(rand.NewPCG(d.seed, uint64(1+index))), backAt: r.joinsAt}
}

func (c *client) wantsTurn(at moment) bool {
	if c.joinsAt == never {
		return false
	}
	return c.driver.draining || at >= c.inactiveUntil && (c.link != nil || at >= c.backAt)
}

func (c *client) takeTurn() {
	d := c.driver
	switch {
	case c.link == nil:
		c.connect()
	case c.link.isReady && !d.draining && len(c.incidents) > 0 && c.incidents[0].at <= d.now():
		c.meet(c.incidents[0])
		c.incidents = c.incidents[1:]
	default:
		c.work()
	}
}

func (c *client) connect() {
	d := c.driver
	if d.broker == nil || d.shutdown != nil {
		return
	}
	conn, err := d.broker.DialContext(context.Background())
	if err != nil {
		d.fault(d.now(), c.id, "dialling: %v", err)
		return
	}
	c.link = &link{
		connection:   &connection{client: c, open: period{never, never}, givenUpAt: never},
		socket:       newSocket(conn),
		isCleanStart: c.sessionExpiry == 0 || c.wantsCleanStart,
		lastPing:     d.now(),
		pingDeadline: never,
		unanswered:   map[uint16]*attempt{},
	}
	properties := wire.Properties(nil).WithInt(wire.SessionExpiry, c.sessionExpiry)
	if c.receiveMaximum > 0 {
		properties = properties.WithInt(wire.ReceiveMaximum, c.receiveMaximum)
	}
	c.send(&wire.Connect{ClientID: c.id, CleanStart: c.link.isCleanStart, KeepAlive: c.keepAlive, Properties: properties})
	c.flush()
}

func (c *client) meet(i incident) {
	d := c.driver
	during := period{d.now(), d.now() + i.length}
	d.note(d.now(), c.id, "%s for %v", i.kind, i.length.Round(time.Millisecond))
	switch i.kind {
	case pauses:
		// Two pauses in a row would be one that is too long.
		if len(c.paused) == 0 || c.paused[len(c.paused)-1].to < d.now()-time.Second {
			c.paused = append(c.paused, during)
			c.inactiveUntil, c.link.pingDeadline = during.to, never
		}
		return
	case freezes:
		c.frozen = append(c.frozen, during)
		c.inactiveUntil, c.link.pingDeadline = during.to, never
		return
	case hangs:
		c.hung = append(c.hung, during)
		c.hangsUntil = max(c.hangsUntil, during.to)
		return
	case losesNetwork:
		c.link.givenUpAt = d.now()
		c.silentLinks = append(c.silentLinks, c.link)
	case leaves, startsClean:
		c.wantsCleanStart = i.kind == startsClean && c.version == wire.V5 // on MQTT 3 the new session would not be persistent
		c.send(&wire.Disconnect{})
		c.flush()
		c.close(c.link)
	case dies:
		c.close(c.link)
	}
	c.link, c.backAt = nil, during.to
	d.settle()
}

// work reads and answers until the broker has nothing more to say, or the client has read its fill.
func (c *client) work() {
	d, l := c.driver, c.link
	allowance := math.MaxInt
	if c.readsPerTick > 0 && !d.draining {
		allowance = c.readsPerTick
	}
	for isFirst := true; ; isFirst = false {
		read := c.read(allowance)
		allowance -= read
		if unread, _, endedAt := l.socket.state(); unread == 0 && !endedAt.IsZero() {
			c.close(l)
			c.link, c.backAt = nil, d.now()+reconnectDelay
			d.settle()
			return
		}
		c.doJobs()
		if isFirst && l.isReady {
			c.ping()
			c.publish()
		}
		hasFlushed := isFirst && d.inLockstep // in publish, so there may be more to read
		if read+len(l.output) == 0 && !hasFlushed {
			break
		}
		c.flush()
	}
	if l.isReady && l.open.to == never && c.readsPerTick == 0 {
		c.checkPingIsAnswered()
		c.checkWaitIsLogged()
	}
}

func (c *client) send(p wire.Packet) { c.link.output = p.Append(c.link.output, c.version) }

func (c *client) flush() {
	l := c.link
	if len(l.output) > 0 {
		l.socket.write(l.output)
		l.output = nil
	}
	c.driver.settle()
	// The broker may stop reading a publisher at any packet, and reads everybody else at once.
	if c.load == nil && l.open.to == never {
		l.markHandled(len(l.acks), c.driver.now())
	}
}

// read handles up to limit bytes of what has arrived, and returns how many there were.
func (c *client) read(limit int) int {
	d, l := c.driver, c.link
	before := len(l.input)
	l.input = l.socket.read(l.input, limit)
	read, rest := len(l.input)-before, l.input
	for {
		frame, size, fault := wire.Split(rest, wire.MaxPacketSize)
		if fault == nil && size == 0 {
			break
		}
		var p wire.Packet
		if fault == nil {
			p, fault = wire.Decode(frame, c.version)
		}
		if fault != nil {
			d.fault(d.now(), c.id, "the broker sends a malformed packet: %v", fault)
			return 0
		}
		c.handle(p)
		rest = rest[size:]
	}
	l.input = slices.Delete(l.input, 0, len(l.input)-len(rest))
	return read
}

func (c *client) handle(p wire.Packet) {
	d := c.driver
	switch p := p.(type) {
	case *wire.Connack:
		c.handleConnack(p)
	case *wire.Results:
		if slices.ContainsFunc(p.Codes, wire.Code.Failed) {
			d.fault(d.now(), c.id, "its subscription is refused: %v", p.Codes)
		}
	case *wire.Publish:
		c.receive(p)
	case *wire.Ack:
		if p.Type == wire.TypePubrel {
			c.handlePubrel(p)
		} else {
			c.handleAnswer(p)
		}
	case *wire.Ping:
		if _, unsent, _ := c.link.socket.state(); unsent > 0 && c.link.pingDeadline != never {
			d.met[pingWhileNotRead]++
		}
		c.link.pingDeadline = never
	case *wire.Disconnect:
		if p.Code != c.link.endCode {
			d.fault(d.now(), c.id, "it is disconnected with %v, and the log says %v", p.Code, c.link.endCode)
		}
	}
}

func (c *client) handleConnack(p *wire.Connack) {
	d, l := c.driver, c.link
	if p.Code.Failed() {
		if d.broker != nil && d.shutdown == nil {
			d.fault(d.now(), c.id, "its connection is refused: %v", p.Code)
		}
		return
	}
	if c.version != wire.V31 && p.SessionPresent != l.resumed {
		d.fault(d.now(), c.id, "Session Present is %t", p.SessionPresent)
	}
	l.isReady = true
	c.closeSilentLinks()
	if len(c.subscriptions) > 0 && l.session.subscribedAt == never {
		c.send(&wire.Subscribe{PacketID: c.nextPacketID(), Subscriptions: c.subscriptions})
	}
	c.repeatUnfinished()
}

func (c *client) nextPacketID() uint16 {
	c.lastPacketID++
	return c.lastPacketID
}

func (c *client) ping() {
	l, now, interval := c.link, c.driver.now(), time.Duration(c.keepAlive)*time.Second
	if interval > 0 && now-l.lastPing >= interval {
		c.send(&wire.Ping{Type: wire.TypePingreq})
		l.lastPing, l.pingDeadline = now, min(l.pingDeadline, now+interval)
	}
}

// checkPingIsAnswered is where a real client would give up on the broker.
func (c *client) checkPingIsAnswered() {
	if now := c.driver.now(); now > c.link.pingDeadline {
		c.driver.fault(now, c.id, "its ping has had no answer for a whole keep-alive")
	}
}

// shortestCloseTimeout is the least time that the broker gives a client to read its last bytes.
const shortestCloseTimeout = time.Second

func (c *client) close(l *link) {
	d := c.driver
	unread, _, endedAt := l.socket.state()
	wasCutShort := !endedAt.IsZero() && endedAt.Sub(d.began)-l.open.to >= shortestCloseTimeout
	l.lostOutput = l.lostOutput || unread+len(l.input) > 0 || wasCutShort
	l.givenUpAt = min(l.givenUpAt, d.now())
	l.socket.close()
}

func (c *client) closeSilentLinks() {
	for _, l := range c.silentLinks {
		c.close(l)
	}
	c.silentLinks = nil
}

func (c *client) closeAll() {
	c.closeSilentLinks()
	if c.link != nil {
		c.close(c.link)
		c.link = nil
	}
}

// isIdle reports whether the client is connected, and has nothing left to send, read or wait for.
func (c *client) isIdle() bool {
	l := c.link
	if l == nil {
		return c.joinsAt == never
	}
	unread, unsent, _ := l.socket.state()
	return l.isReady && l.open.to == never && unread+unsent+len(l.input)+len(l.jobs)+len(l.unanswered)+len(c.unfinished) == 0
}

// finish is called when the client is idle, or the run has failed.
func (c *client) finish() {
	if l := c.link; l != nil {
		l.markHandled(len(l.acks), c.driver.now())
		l.socket.close()
	}
	c.closeSilentLinks()
}
