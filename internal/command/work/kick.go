package work

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

// After mq admin kick, a consumer whose job still runs stays out of its group. If it came back at
// once, it would take another message, or the same one, and keep that waiting behind the hung job.

// A runningJob is a context that ends when the job does, or needs the broker.
type runningJob struct {
	context.Context
	end context.CancelFunc
}

// beginJob returns what ends the job's [runningJob].
func (c *consumer) beginJob() (end func()) {
	ctx, cancel := context.WithCancel(c.alive)
	c.latestJob.Store(&runningJob{ctx, cancel})
	return cancel
}

// needBroker ends any wait of stayAwayIfKicked.
func (c *consumer) needBroker() {
	if j := c.latestJob.Load(); j != nil {
		j.end()
	}
}

// stayAwayIfKicked is [client.Config.BeforeReconnect] for a member of a group, which runs one job at a time.
func (c *consumer) stayAwayIfKicked(ctx context.Context, cause error) {
	j := c.latestJob.Load()
	if !isKick(cause) || j == nil || j.Err() != nil {
		return
	}
	expiry := cmp.Or(c.client.Session().GrantedExpiry, c.Target.Config.SessionExpiry)
	if expiry > 0 { // the session may be what keeps the backlog
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, expiry/2)
		defer cancel()
	}
	c.offline.Store(true)
	defer c.offline.Store(false)
	c.Stderr.Warn("an operator has disconnected slot %d; it joins the group again when its job ends", c.slot)
	select {
	case <-j.Done():
	case <-ctx.Done():
	}
}

// isKick needs mq's own words, since other brokers give the same code after a change of their settings.
func isKick(cause error) bool {
	refusal, isRefusal := errors.AsType[*client.RefusedError](cause)
	return isRefusal && wire.Code(refusal.Code) == wire.AdministrativeAction && strings.HasPrefix(refusal.Detail, wire.EndedByOperator)
}
