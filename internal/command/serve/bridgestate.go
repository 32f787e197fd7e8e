package serve

import (
	"context"
	"sync/atomic"
	"time"

	"example.com/mq/internal/command/serve/conffile"
	"example.com/mq/pkg/client"
)

// stateTimeout is how long a broker may take over a bridge's state. The state is not worth holding up more.
const stateTimeout = 2 * time.Second

// A bridgeState publishes whether a bridge is connected, at both of its ends. These are mosquitto's notifications.
type bridgeState struct {
	local, remote stateTopic
	isUp          atomic.Bool
	changed       chan struct{} // tells keepPublishing to publish at this broker
}

// A stateTopic is the state at one end.
type stateTopic struct {
	topic  string // empty for none
	qos    byte
	retain bool
	client atomic.Pointer[client.Client] // the bridge's latest there
}

func newBridgeState(b conffile.Bridge, localRetains bool) *bridgeState {
	return &bridgeState{
		local:   stateTopic{topic: b.LocalState, qos: min(b.LocalMaxQoS, 1), retain: localRetains},
		remote:  stateTopic{topic: b.RemoteState, qos: 1, retain: !b.NoRetain},
		changed: make(chan struct{}, 1),
	}
}

// message returns nil if there is no topic.
func (t *stateTopic) message(isUp bool) *client.Message {
	if t.topic == "" {
		return nil
	}
	m := &client.Message{Topic: t.topic, Payload: []byte("0"), QoS: t.qos, Retain: t.retain}
	if isUp {
		m.Payload = []byte("1")
	}
	return m
}

// publish reports no failure. As with mosquitto, a broker need not take the state, and the bridge's own messages tell of an outage.
func (t *stateTopic) publish(isUp bool) {
	m, c := t.message(isUp), t.client.Load()
	if m == nil || c == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), stateTimeout)
	defer cancel()
	if receipt, err := c.Publish(ctx, *m); err == nil {
		_ = receipt.Wait(ctx)
	}
}

func (s *bridgeState) useLocal(c *client.Client) {
	previous := s.local.client.Swap(c)
	if previous != c {
		s.signal()
	}
}

func (s *bridgeState) onConnect(remote *client.Client) {
	s.remote.client.Store(remote)
	s.isUp.Store(true)
	s.signal()
	s.remote.publish(true)
}

// onLoss does not block. At the remote broker, the will says it.
func (s *bridgeState) onLoss() {
	wasUp := s.isUp.Swap(false)
	if wasUp {
		s.signal()
	}
}

// leave is for a bridge that is about to disconnect cleanly, which on MQTT 3 cancels its will.
func (s *bridgeState) leave() {
	if s.isUp.Load() {
		s.remote.publish(false)
	}
}

func (s *bridgeState) signal() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *bridgeState) keepPublishing(ctx context.Context) {
	for {
		select {
		case <-s.changed:
			s.local.publish(s.isUp.Load())
		case <-ctx.Done():
			return
		}
	}
}
