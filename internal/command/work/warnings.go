package work

import (
	"fmt"
	"sync"

	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

// warnings tells the user, once for each cause, where less can be promised than "done at least once".
type warnings struct {
	warn                                                    func(format string, args ...any)
	qos0, oldVersion, outsideFilter, unmatched, smallWindow sync.Once
}

func (ws *warnings) atStart(w *worker, first *consumer) {
	shared := w.Filter.Shared()
	switch {
	case w.QoS == 0:
		ws.warnOfQoS0("the subscription is at QoS 0")
	case first.grantedQoS == 0:
		ws.warnOfQoS0("the broker lowered the subscription to QoS 0")
	case first.grantedQoS < w.QoS:
		ws.warn("the broker lowered the subscription to QoS %d", first.grantedQoS)
	case first.grantedQoS == 2 && shared:
		ws.warn("at QoS 2 a group cannot pass a dead worker's job to another; -q 1 lets it")
	}
	ws.checkVersion(first.client.Version())
	if asked := int(w.Target.Config.ReceiveMaximum); asked > 0 && asked < w.Batch.Size {
		ws.smallWindow.Do(func() {
			ws.warn("-D connect receive-maximum %d limits each batch to %s, short of --batch %d; raise it, or leave it out",
				asked, ui.Count(asked, "message", "messages"), w.Batch.Size)
		})
	}
	if w.keepsSession && w.Target.Config.Persistent {
		return
	}
	switch {
	case w.keepsSession:
		ws.warn("without -c, the next start discards this session and its unfinished jobs; -c -i NAME resumes it")
	case shared:
		ws.warn("no persistent session: the backlog may be lost when the workers stop; -c -i NAME keeps it")
	default:
		ws.warn("no persistent session: unfinished jobs are lost when this worker stops; -c -i NAME keeps them")
	}
}

func (ws *warnings) checkVersion(version client.Version) {
	if version != client.V5 {
		ws.oldVersion.Do(func() {
			ws.warn("MQTT %v has no Receive Maximum, so jobs can wait here behind a slow one, and it has no responses or refusals", version)
		})
	}
}

// onSmallWindow says what keeps the batches from filling.
func (ws *warnings) onSmallWindow(c *consumer, messages int, inBytes bool) {
	ws.smallWindow.Do(func() {
		amount := ui.Count(messages, "message", "messages")
		if inBytes {
			amount = "about " + amount
		}
		advice := "raise the broker's limit, such as --max-queue-bytes in mq serve, or max_inflight_messages or max_inflight_bytes in mosquitto"
		if c.client.Version() != client.V5 && !inBytes {
			advice = "use MQTT 5, where mq can ask for more, or raise the broker's limit, which is max_inflight_messages in mosquitto"
		}
		effect := fmt.Sprintf("short of --batch %d, so a batch starts with that many", c.Batch.Size)
		if c.Content.Where != nil {
			effect = "so a batch starts with those of them that --where keeps"
		}
		ws.warn("the broker's window limits the batches: it pauses at %s in flight, %s; %s", amount, effect, advice)
	})
}

func (ws *warnings) onMessage(c *consumer, d *client.Delivery) {
	if c.Target.Config.Persistent && !c.Filter.Match(d.Topic) {
		ws.outsideFilter.Do(func() {
			ws.warn("%.200q is outside the filter, and runs all the same: it came by an older subscription of the session, "+
				"which 'mq sub -E -c -i NAME -U FILTER' removes, with the backlog if it is a group's last", d.Topic)
		})
	}
	if d.QoS == 0 {
		ws.warnOfQoS0("a message was published at QoS 0")
	}
}

func (ws *warnings) warnOfQoS0(why string) {
	ws.qos0.Do(func() { ws.warn("%s, where an unfinished job is never sent again", why) })
}

func (ws *warnings) atEnd(w *worker) {
	unit := "job"
	if w.Batch.Size > 0 {
		unit = "message"
	}
	if n := w.toRepeat.Load(); n == 1 {
		ws.warn("1 finished %s will run again, since its acknowledgement cannot overtake a %[1]s that is left undone", unit)
	} else if n > 1 {
		ws.warn("%d finished %ss will run again, since their acknowledgements cannot overtake a %[2]s that is left undone", n, unit)
	}
	n := w.undone.Load()
	if n == 0 {
		return
	}
	left := fmt.Sprint(n, " messages that had arrived were")
	if n == 1 {
		left = "1 message that had arrived was"
	}
	fate := ""
	if w.Filter.Shared() && !w.keepsSession {
		fate = "; some brokers pass QoS 1 on to another member"
	}
	ws.warn("%s left undone, with no session to return to%s", left, fate)
}
