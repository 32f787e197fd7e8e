package work

import (
	"sync"
	"time"

	"example.com/mq/pkg/client"
)

// sameOutage is how long after the reporter's reconnect another consumer's loss of its
// connection still counts as the same outage.
const sameOutage = 5 * time.Second

// outages lets only one consumer at a time report an outage, since it usually hits them all.
type outages struct {
	mu       sync.Mutex
	reporter *consumer
	back     time.Time // when the reporter reconnected
	// These say what has been told of the present outage.
	toldLoss    bool
	toldAddress string
}

// watch wraps the callbacks of one consumer's configuration, so that each outage is told once.
func (o *outages) watch(c *consumer, config *client.Config) {
	onRetry, onFailover, onReconnect := config.OnRetry, config.OnFailover, config.OnReconnect
	config.OnRetry = func(cause error, pause time.Duration) {
		o.mu.Lock()
		defer o.mu.Unlock()
		wasOffline := c.offline.Swap(true)
		if o.reporter == c && !wasOffline || o.isOver() {
			o.reporter = c
			o.toldLoss, o.toldAddress = false, ""
		}
		if o.reporter == c {
			onRetry(cause, pause)
		}
	}
	config.OnFailover = func(f client.Failover) {
		o.mu.Lock()
		defer o.mu.Unlock()
		if f.Address != o.toldAddress || f.Resent > 0 || f.LostQoS0 {
			o.toldAddress = f.Address
			onFailover(f)
		}
	}
	config.OnReconnect = func(resumed bool) {
		o.mu.Lock()
		defer o.mu.Unlock()
		c.offline.Store(false)
		if o.reporter == c {
			o.back = time.Now()
			onReconnect(resumed)
		}
		// Any consumer may report a lost session, since the broker may have kept the reporter's and not the others.
		if (!resumed || config.Version == client.V31) && !o.toldLoss {
			o.toldLoss = true
			c.Stderr.Warn("%s", c.costOfNewSession())
		}
	}
}

func (o *outages) isOver() bool {
	return o.reporter == nil || !o.reporter.offline.Load() && time.Since(o.back) > sameOutage
}

// costOfNewSession says what is lost when a reconnect finds no session.
func (w *worker) costOfNewSession() string {
	switch {
	case w.keepsSession && w.Target.Config.Version == client.V31:
		return "MQTT 3.1 does not say whether the broker still has the session and its jobs"
	case w.keepsSession:
		return "the broker no longer has the session, so the jobs that it held are lost"
	case w.Filter.Shared():
		return "unless another member kept the group, its backlog is lost, with what was published during the outage"
	}
	return "messages published during the outage were missed"
}
