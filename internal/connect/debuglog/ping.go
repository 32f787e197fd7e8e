package debuglog

import (
	"time"

	"example.com/mq/internal/mqtt/wire"
)

// A pingFilter leaves out the ping that confirms QoS 0 before a DISCONNECT, which
// mosquitto's clients do not send. It differs from a keep-alive ping in that it
// comes before the keep-alive has run out.
type pingFilter struct {
	keepAlive           time.Duration
	lastSent, lastHeard time.Time
	sentQoS0            bool
	unanswered          []bool // for each ping, whether it was shown
}

// noteSent must get every packet that goes out. It returns whether to log it.
func (f *pingFilter) noteSent(packet wire.Packet) (show bool) {
	idle := max(time.Since(f.lastSent), time.Since(f.lastHeard))
	show = true
	switch p := packet.(type) {
	case *wire.Connect:
		*f = pingFilter{keepAlive: time.Duration(p.KeepAlive) * time.Second}
	case *wire.Publish:
		f.sentQoS0 = f.sentQoS0 || p.QoS == 0
	case *wire.Ping:
		show = !f.sentQoS0 || f.keepAlive > 0 && idle >= f.keepAlive
		f.unanswered = append(f.unanswered, show)
	}
	f.lastSent = time.Now()
	return show
}

// noteReceived must get every packet that comes in. It returns whether to log it.
func (f *pingFilter) noteReceived(packet wire.Packet) (show bool) {
	f.lastHeard = time.Now()
	show = true
	switch p := packet.(type) {
	case *wire.Connack:
		seconds := p.Properties.Int(wire.ServerKeepAlive, uint32(f.keepAlive/time.Second))
		f.keepAlive = time.Duration(seconds) * time.Second
	case *wire.Ping:
		if len(f.unanswered) > 0 {
			show, f.unanswered = f.unanswered[0], f.unanswered[1:]
		}
	}
	return show
}
