package client

import (
	"cmp"
	"context"
	"errors"
	"time"

	"example.com/mq/internal/mqtt/pahoconn"
)

// This file decides when the reply to a request is missing. One that waits behind
// deliveries which the application has not received is not the broker's fault, so
// nothing is judged while reading is paused.

// DefaultReplyTimeout is what a zero [Config.ReplyTimeout] stands for.
const DefaultReplyTimeout = 10 * time.Second

// A broker whose queue for a client is full may drop its replies too, as mosquitto does
// under a flood of retained messages. So if floodBytes have come since a request, and a later
// ping is answered before it, the request is sent again, up to maxRepeats times.
const (
	floodBytes = 32 << 10
	maxRepeats = 3
)

func (c *Config) replyTimeout() time.Duration { return cmp.Or(c.ReplyTimeout, DefaultReplyTimeout) }

// awaitReply waits for a SUBACK or an UNSUBACK. Time alone cannot show that it is
// missing, since it may be behind many deliveries. The answer to a later ping can,
// because that comes behind those deliveries too. It takes two such pings, the second
// a while after the first is answered: a broker that was not reading finds the
// request and the first ping together, and may answer the ping first.
func (c *Client) awaitReply(ctx context.Context, conn *connection, r *request) (pahoconn.Reply, error) {
	_, hasDeadline := ctx.Deadline()
	began := conn.pahoConn.Age()
	w := replyWait{
		client: c, conn: conn, request: r, began: began, lastAnswer: began,
		timesOut: c.config.ReplyTimeout != 0 || !hasDeadline,
	}
	ticks := time.NewTicker(max(min(c.config.replyTimeout(), DefaultReplyTimeout)/40, time.Millisecond))
	defer ticks.Stop()
	for {
		reply, answered, err := r.exchange.Wait(ctx, ticks.C)
		if errors.Is(err, pahoconn.ErrNoConnection) {
			return reply, c.lastLoss()
		}
		if answered || err != nil {
			return reply, err
		}
		if err := w.tick(); err != nil {
			return reply, err
		}
	}
}

func (c *Client) lastLoss() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lostBecause
}

// A replyWait is the state of one call of awaitReply. Its times are ages of the connection.
type replyWait struct {
	client   *Client
	conn     *connection
	request  *request
	began    time.Duration
	timesOut bool // false when the context's deadline is the only limit

	ping       uint64 // the number of the ping that is on its way, or zero
	answers    int    // how many pings were answered since the request was last sent
	lastAnswer time.Duration
	warned     bool
}

// tick takes the next step while the reply has not come: it may ping, repeat the
// request or warn. It returns an error when the reply counts as missing.
func (w *replyWait) tick() error {
	pahoConn, r := w.conn.pahoConn, w.request
	now := pahoConn.Age()
	if w.ping != 0 && pahoConn.Answered(w.ping) {
		w.ping = 0
		w.answers++
		w.lastAnswer = now
	}
	if r.exchange.Ended() {
		return nil
	}
	status := pahoConn.Status()
	if status.Paused {
		return nil
	}

	noReply := &NoReplyError{
		Op: r.op, Address: w.conn.address(), Reply: r.replyType().String(),
		Subject: r.filters[0], QoS: r.qos, Waited: now - w.began,
	}
	timeout := w.client.config.replyTimeout()
	silence := now - max(w.began, status.LastHeard)
	mayBeDropped := status.BytesRead-r.readBefore >= floodBytes && r.repeats < maxRepeats
	// One way for a broker to slow a publisher down is to stop reading from it.
	mayBeSlowed := status.Published || w.conn.resent > 0
	switch {
	case mayBeDropped && w.answers > 0:
		r.repeat(pahoConn)
		w.answers = 0
	case mayBeDropped && silence < timeout/2:
		// A ping's answer may be dropped too, so ping on every tick. Any later answer stands in for the first.
		latest := pahoConn.Ping()
		w.ping = cmp.Or(w.ping, latest)
	case w.timesOut && w.answers >= 2:
		return noReply
	case w.timesOut && silence/2 >= timeout && !mayBeSlowed:
		pahoConn.Fail(noReply)
		return w.conn.lossError()
	case w.ping == 0 && now-w.lastAnswer >= timeout/2:
		w.ping = pahoConn.Ping()
	}
	if !w.warned && noReply.Waited >= w.client.config.warnAfter() {
		w.warned = true
		w.client.warnOfWait(noReply)
	}
	return nil
}
