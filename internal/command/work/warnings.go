package work

import (
	"fmt"
	"sync"

	"example.com/mq/pkg/client"
)

// caveats says, once each, where less can be promised than "done at least once".
type caveats struct {
	warn                             func(format string, args ...any)
	qos0, oldVersion, stray, unheard sync.Once
}

func (c *caveats) atStart(w *worker, first *lane) {
	shared := w.Filter.Shared()
	switch {
	case w.QoS == 0:
		c.warnOfQoS0("the subscription is at QoS 0")
	case first.granted == 0:
		c.warnOfQoS0("the broker lowered the subscription to QoS 0")
	case first.granted < w.QoS:
		c.warn("the broker lowered the subscription to QoS %d", first.granted)
	case first.granted == 2 && shared:
		c.warn("at QoS 2 a group cannot pass a dead worker's job to another; -q 1 lets it")
	}
	c.checkVersion(first.client.Version())
	switch {
	case w.kept && w.Target.Config.Persistent:
	case w.kept:
		c.warn("without -c, the next start discards this session and its unfinished jobs; -c -i NAME resumes it")
	case shared:
		c.warn("no persistent session: the backlog may be lost when the workers stop; -c -i NAME keeps it")
	default:
		c.warn("no persistent session: unfinished jobs are lost when this worker stops; -c -i NAME keeps them")
	}
}

func (c *caveats) checkVersion(version client.Version) {
	if version != client.V5 {
		c.oldVersion.Do(func() {
			c.warn("MQTT %v has no Receive Maximum, so jobs can wait here behind a slow one, and it has no responses or refusals", version)
		})
	}
}

// onMessage checks the version again, since a failover can change it.
func (c *caveats) onMessage(l *lane, d *client.Delivery) {
	c.checkVersion(l.client.Version())
	if l.Target.Config.Persistent && !l.Filter.Match(d.Topic) {
		c.stray.Do(func() {
			c.warn("%.200q is outside the filter, and runs all the same: it came by an older subscription of the session, which 'mq sub -E -c -i NAME -U FILTER' removes, with the backlog if it is a group's last", d.Topic)
		})
	}
	if d.QoS == 0 {
		c.warnOfQoS0("a message was published at QoS 0")
	}
}

func (c *caveats) warnOfQoS0(why string) {
	c.qos0.Do(func() { c.warn("%s, where an unfinished job is never sent again", why) })
}

func (c *caveats) atEnd(w *worker) {
	if n := w.heldBack.Load(); n == 1 {
		c.warn("1 finished job will run again, since its acknowledgement cannot overtake a job that is left undone")
	} else if n > 1 {
		c.warn("%d finished jobs will run again, since their acknowledgements cannot overtake a job that is left undone", n)
	}
	n := w.unkept.Load()
	if n == 0 {
		return
	}
	left, fate := fmt.Sprint(n, " messages that had arrived were"), ""
	if n == 1 {
		left = "1 message that had arrived was"
	}
	if w.Filter.Shared() && !w.kept {
		fate = "; some brokers pass QoS 1 on to another member"
	}
	c.warn("%s left undone, with no session to return to%s", left, fate)
}
