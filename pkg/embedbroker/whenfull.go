package embedbroker

import "example.com/mq/internal/broker/backpressure"

// WhenFull says what a full queue does to those who publish to it.
type WhenFull string

const (
	// WaitWhenFull slows them while the queue drains. But a subscriber that falls far behind
	// the others loses its own QoS 0 copies, and delays nobody.
	WaitWhenFull WhenFull = "wait"
	// WaitAllWhenFull slows them for such a subscriber too.
	WaitAllWhenFull WhenFull = "wait-all"
	// DropWhenFull neither slows nor refuses them. The queue loses its own copy, at any QoS.
	DropWhenFull WhenFull = "drop"
)

// WhenFullModes returns all the values of [WhenFull].
func WhenFullModes() []WhenFull { return []WhenFull{WaitWhenFull, WaitAllWhenFull, DropWhenFull} }

func (w WhenFull) forRouting() backpressure.Mode {
	switch w {
	case WaitAllWhenFull:
		return backpressure.WaitAll
	case DropWhenFull:
		return backpressure.Drop
	}
	return backpressure.Wait
}
