package client

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/eclipse/paho.golang/paho/log"

	"example.com/mq/internal/mqtt/wire"
)

// A pinger keeps a link alive. Unlike paho's own, it does not blame the broker
// for a silence while the application is too far behind to read.
type pinger struct{ link *link }

func (p pinger) Run(ctx context.Context, _ net.Conn, keepAlive uint16) error {
	if keepAlive == 0 {
		return nil
	}
	l, interval := p.link, time.Duration(keepAlive)*time.Second
	var asked time.Duration
	for pause := interval; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		now, heard := l.age(), time.Duration(l.lastHeard.Load())
		if l.gated.Load() {
			heard = now
		}
		if heard < asked {
			l.fail(fmt.Errorf("no answer to a ping within %v", interval))
			return nil
		}
		if pause = min(heard, time.Duration(l.lastSent.Load())) + interval - now; pause <= 0 {
			asked, pause = now, interval
			l.ping()
		}
	}
}

// ping sends one, and returns what pingsAnswered will be once it has its answer.
func (l *link) ping() uint64 {
	number := l.pingsSent.Add(1)
	l.send(&wire.Ping{Type: wire.TypePingreq}, false)
	return number
}

func (l *link) answered(ping uint64) bool { return l.pingsAnswered.Load() >= ping }

// The link sees all traffic, so paho's reports are not needed.

func (pinger) PacketSent()         {}
func (pinger) PacketReceived()     {}
func (pinger) PingResp()           {}
func (pinger) SetDebug(log.Logger) {}
