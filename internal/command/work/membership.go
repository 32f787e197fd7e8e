package work

import (
	"context"

	"example.com/mq/internal/connect/target"
)

// This file keeps a consumer in its group only while it wants another message, so that
// the broker gives the rest to other members.

// leavesGroup is false for a kept session, whose membership holds the backlog.
func (c *consumer) leavesGroup() bool { return c.Filter.Shared() && !c.keepsSession }

// useClaim accounts for so many messages that have come, and leaves the group if -C allows no more.
func (c *consumer) useClaim(messages int) {
	if c.hasClaim {
		messages--
	}
	c.quota.addUnclaimed(messages)
	c.hasClaim = false
	if c.quota.AllStarted() {
		c.leaveGroup()
	}
}

// updateMembership joins the group if the consumer can claim another message, and else leaves it.
func (c *consumer) updateMembership() {
	if !c.leavesGroup() {
		return
	}
	switch {
	case c.taking.Err() != nil:
		c.hasClaim = false
	case !c.hasClaim:
		c.hasClaim = c.quota.claim()
	}
	if !c.hasClaim {
		c.leaveGroup()
		return
	}
	for !c.subscribed && c.taking.Err() == nil {
		err := c.subscribe(c.taking)
		if err != nil && c.taking.Err() == nil && !c.isTransient(err) {
			c.fail(err)
		}
	}
}

// leaveGroup has the broker choose other members from now on. Should it fail, what
// comes all the same is counted as left undone. The call must have a deadline. Without one
// the client would read ahead for the UNSUBACK until [client.Config.MaxUnread], and end the
// connection there, which the running job still needs for its acknowledgement.
func (c *consumer) leaveGroup() {
	if !c.leavesGroup() || !c.subscribed || c.offline.Load() {
		return
	}
	ctx, cancel := context.WithTimeout(c.alive, target.DisconnectTimeout)
	defer cancel()
	_ = c.client.Unsubscribe(ctx, c.Filter.String())
	c.subscribed = false
}
