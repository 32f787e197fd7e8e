package pahoconn

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/eclipse/paho.golang/paho/log"

	"example.com/mq/internal/mqtt/wire"
)

// Ping sends a PINGREQ, and returns its number, which is never zero. Answers carry no
// number, so a ping counts as answered once that many PINGRESPs have come.
func (c *Conn) Ping() uint64 {
	number := c.pingsSent.Add(1)
	c.Send(&wire.Ping{Type: wire.TypePingreq})
	return number
}

// Answered reports whether the ping with this number has its answer.
func (c *Conn) Answered(ping uint64) bool { return c.pingsAnswered.Load() >= ping }

// AwaitAnswer returns when a ping has been answered, the connection or ctx has ended, or
// the timeout has passed since the last write. The time of a write that is under way does not
// count, since the ping may still be behind it.
func (c *Conn) AwaitAnswer(ctx context.Context, ping uint64, timeout time.Duration) {
	for left := timeout; left > 0 && ctx.Err() == nil; {
		period, cancel := context.WithTimeout(ctx, left)
		c.mu.Lock()
		err := c.mu.Await(period, func() bool { return c.closed || c.Answered(ping) })
		c.mu.Unlock()
		cancel()
		if err == nil {
			return
		}
		left = timeout
		if c.writingSince.Load() == 0 {
			left -= c.Age() - time.Duration(c.lastSent.Load())
		}
	}
}

// A pinger keeps a connection alive, as a paho.Pinger. Unlike paho's own, it does not
// blame the broker for a silence while reading is paused.
type pinger struct{ c *Conn }

func (p pinger) Run(ctx context.Context, _ net.Conn, keepAlive uint16) error {
	if keepAlive == 0 {
		return nil
	}
	c := p.c
	interval := time.Duration(keepAlive) * time.Second
	pause := interval
	var lastPing time.Duration
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		now := c.Age()
		heard := time.Duration(c.lastHeard.Load())
		if c.paused.Load() {
			heard = now
		}
		if heard < lastPing {
			c.Fail(fmt.Errorf("no answer to a ping within %v", interval))
			return nil
		}
		// A ping is due when either direction has been silent for the interval.
		pause = min(heard, time.Duration(c.lastSent.Load())) + interval - now
		if pause <= 0 {
			lastPing = now
			pause = interval
			c.Ping()
		}
	}
}

// The Conn sees all traffic, so paho's reports are not needed.

func (pinger) PacketSent()         {}
func (pinger) PacketReceived()     {}
func (pinger) PingResp()           {}
func (pinger) SetDebug(log.Logger) {}
