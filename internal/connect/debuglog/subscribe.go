package debuglog

import (
	"slices"
	"time"

	"example.com/mq/internal/mqtt/wire"
)

// lastSubackWait bounds how long deliveries are held back for the last SUBACK of a
// subscription. That SUBACK may itself be waiting behind them.
const lastSubackWait = time.Second

// A subscription is the SUBSCRIBE packets that went out together. mosquitto_sub
// would have sent one, and scripts wait for its one "Subscribed" line.
type subscription struct {
	packetIDs []uint16
	codes     [][]wire.Code // for each packet
	answers   int
	deadline  time.Time // for the last SUBACK, and zero until the first
}

// joinSubscribe returns the identifier to show for a SUBSCRIBE.
func (l *Log) joinSubscribe(id uint16) uint16 {
	if s := l.subscription; s != nil && slices.Contains(s.packetIDs, id) {
		// The client is sending this packet again.
		return s.packetIDs[0]
	}
	if l.subscription == nil {
		l.requests++
		if !l.JoinSubscribes {
			return id
		}
		l.subscription = &subscription{}
	} else {
		l.hiddenIDs++
	}
	s := l.subscription
	s.packetIDs = append(s.packetIDs, id)
	s.codes = append(s.codes, nil)
	return s.packetIDs[0]
}

// joinSuback returns the SUBACK to show, or nil while more are due.
func (l *Log) joinSuback(p *wire.Results) *wire.Results {
	s := l.subscription
	if s == nil || p.Type != wire.TypeSuback {
		return p
	}
	at := slices.Index(s.packetIDs, p.PacketID)
	if at < 0 {
		return p
	}
	s.codes[at] = slices.Clone(p.Codes)
	s.answers++
	if s.answers == 1 {
		s.deadline = time.Now().Add(lastSubackWait)
		time.AfterFunc(lastSubackWait, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.answered.Broadcast()
		})
	}
	if s.answers < len(s.packetIDs) {
		return nil
	}
	l.subscription = nil
	l.answered.Broadcast()
	return &wire.Results{Type: p.Type, PacketID: s.packetIDs[0], Codes: slices.Concat(s.codes...)}
}

// awaitSuback keeps the retained messages of the first filters behind the line for the SUBACK.
func (l *Log) awaitSuback() {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.subscription
	for s != nil && s == l.subscription && time.Now().Before(s.deadline) {
		l.answered.Wait()
	}
}
