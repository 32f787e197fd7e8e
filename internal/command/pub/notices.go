package pub

import (
	"sync"
	"time"

	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

// quietFor is how long a client must have reported nothing before another is heard.
const quietFor = 30 * time.Second

// notices lets one client report for a whole fleet, since an outage meets them all alike.
type notices struct {
	mu                sync.Mutex
	outages, warnings reporter
	// unheard has the number of each client of which something was left out.
	unheard map[int]bool
}

// A reporter is the client that was last heard on one subject.
type reporter struct {
	number int
	at     time.Time
}

// filter puts the callbacks of one client behind the filter.
func (n *notices) filter(config *client.Config, number int) {
	onRetry, onReconnect, onFailover, onWarning := config.OnRetry, config.OnReconnect, config.OnFailover, config.OnWarning
	config.OnRetry = func(cause error, pause time.Duration) {
		if n.admits(&n.outages, number) {
			onRetry(ofClient(number, cause), pause)
		}
	}
	config.OnReconnect = func(resumed bool) {
		if n.admits(&n.outages, number) {
			onReconnect(resumed)
		}
	}
	config.OnFailover = func(failover client.Failover) {
		if n.admits(&n.outages, number) {
			onFailover(failover)
		}
	}
	config.OnWarning = func(warning error) {
		if n.admits(&n.warnings, number) {
			onWarning(ofClient(number, warning))
		}
	}
}

func (n *notices) admits(last *reporter, number int) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if last.number == number || time.Since(last.at) > quietFor {
		*last = reporter{number, time.Now()}
		return true
	}
	if n.unheard == nil {
		n.unheard = map[int]bool{}
	}
	n.unheard[number] = true
	return false
}

func (n *notices) summarize(warn func(format string, args ...any)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.unheard) > 0 {
		warn("%s had warnings too, which are not shown", ui.Count(len(n.unheard), "other client", "other clients"))
	}
}
