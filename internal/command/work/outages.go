package work

import (
	"sync"
	"time"

	"example.com/mq/pkg/client"
)

// sameOutage is how long after one lane is back the others may still be noticing.
const sameOutage = 5 * time.Second

// outages has one lane at a time report, since an outage usually hits them all.
type outages struct {
	mu       sync.Mutex
	reporter *lane
	back     time.Time // when the reporter reconnected
	// What has been told of this outage.
	toldLoss    bool
	toldAddress string
}

func (o *outages) follow(l *lane, config *client.Config) {
	onRetry, onFailover, onReconnect := config.OnRetry, config.OnFailover, config.OnReconnect
	config.OnRetry = func(cause error, pause time.Duration) {
		o.mu.Lock()
		defer o.mu.Unlock()
		begins := !l.offline.Swap(true)
		if o.reporter == l && begins || o.isOver() {
			o.reporter, o.toldLoss, o.toldAddress = l, false, ""
		}
		if o.reporter == l {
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
		if l.offline.Store(false); o.reporter == l {
			o.back = time.Now()
			onReconnect(resumed)
		}
		// Any lane tells of a loss, since the broker may have kept some sessions only.
		if (!resumed || config.Version == client.V31) && !o.toldLoss {
			o.toldLoss = true
			l.Warn("%s", l.costOfNewSession())
		}
	}
}

func (o *outages) isOver() bool {
	return o.reporter == nil || !o.reporter.offline.Load() && time.Since(o.back) > sameOutage
}

func (w *worker) costOfNewSession() string {
	switch {
	case w.kept && w.Target.Config.Version == client.V31:
		return "MQTT 3.1 does not say whether the broker still has the session and its jobs"
	case w.kept:
		return "the broker no longer has the session, so the jobs that it held are lost"
	case w.Filter.Shared():
		return "unless another member kept the group, its backlog is lost, with what was published during the outage"
	}
	return "messages published during the outage were missed"
}
