package forward

import (
	"context"
	"fmt"
	"sync"

	"example.com/mq/pkg/client"
)

// A direction takes each message through three goroutines, so that many are under way at
// once: receive (receive.go), send and confirm.
type direction struct {
	*bridge
	source, target *side
	pipeline       *pipeline

	// carrying ends when nothing more is to be sent or confirmed in this direction.
	carrying     context.Context
	stopCarrying context.CancelFunc

	toldOutside bool // belongs to receive
}

func newDirection(b *bridge, source *side) *direction {
	d := &direction{bridge: b, source: source, target: source.other, pipeline: &source.pipeline}
	d.carrying, d.stopCarrying = context.WithCancel(b.sending)
	return d
}

func (d *direction) run() {
	var running sync.WaitGroup
	running.Go(d.receive)
	running.Go(d.send)
	d.confirm()
	d.stopCarrying()
	running.Wait()
}

// send publishes the messages in their order, without waiting for verdicts.
func (d *direction) send() {
	defer d.pipeline.endSending()
	if d.twoWay() && !d.resumed {
		<-d.subscribed // or the target would replay what is sent to it now
	}
	c := d.target.current()
	for it := d.pipeline.nextToSend(d.carrying); it != nil; it = d.pipeline.nextToSend(d.carrying) {
		if err := d.quota.Start(d.taking); err != nil {
			return
		}
		if it.fault != nil {
			d.pipeline.markSent()
			continue
		}
		d.target.expectEcho(c, it)
		it.receipt, it.err = d.publish(c, it)
		clientHasEnded := it.err != nil && c.Err() != nil
		d.pipeline.markSent()
		if !clientHasEnded {
			continue
		}
		// What that client left unconfirmed is sent again by confirm, and must not be overtaken.
		if err := d.pipeline.awaitSettled(d.carrying); err != nil {
			return
		}
		c = d.target.current()
	}
}

func (d *direction) publish(c *client.Client, it *item) (*client.Receipt, error) {
	m := it.Message
	m.Topic = it.renamed
	m.Retain = m.Retain && !d.source.DropRetain
	m.Properties.TopicAlias = 0
	if len(it.PropertyOrder) > 0 && c.Version() != client.V5 {
		m.Properties = client.Properties{}
		d.warnOnce("%s speaks MQTT %v, so messages go there without their properties", c.Address(), c.Version())
	}
	if m.QoS == 2 && c.Limits().MaxQoS == 1 {
		m.QoS = 1
		d.warnOnce("%s has no QoS 2, so messages go there at QoS 1", c.Address())
	}
	receipt, err := c.Publish(d.carrying, m)
	if err == nil && m.QoS == 0 {
		d.target.sentQoS0.Store(true)
	}
	return receipt, err
}

// confirm waits for each verdict in turn, and only then acknowledges. It stops at a message
// that is not dealt with, since MQTT lets no acknowledgement overtake it [MQTT-4.6.0-2].
func (d *direction) confirm() {
	for it := d.pipeline.oldestSent(d.carrying); it != nil; it = d.pipeline.oldestSent(d.carrying) {
		if err := d.settle(it); err != nil {
			if d.carrying.Err() == nil {
				d.fail(err)
			}
			return
		}
		d.acknowledge(it)
		d.pipeline.removeOldest()
	}
}

// settle returns nil once the target has the message, or its refusal has been dealt with.
func (d *direction) settle(it *item) error {
	if it.fault != nil {
		return d.giveUp(it.Delivery, it.fault, fmt.Errorf("the message from %.200q cannot be forwarded: %w", it.Topic, it.fault))
	}
	err := it.err
	if err == nil {
		err = d.target.awaitReply(func() error { return it.receipt.Wait(d.carrying) })
	}
	refusal := err
	if isOfConnection(err) {
		refusal, err = d.sendAlone(it)
		if err != nil {
			return err
		}
	}
	switch {
	case refusal == nil:
		if it.Retain && d.twoWay() {
			d.target.retained.record(it.renamed, it.Payload)
		}
		return nil
	case d.carrying.Err() != nil:
		return context.Cause(d.carrying)
	}
	d.target.cancelEcho(it)
	return d.giveUp(it.Delivery, refusal, fmt.Errorf("%s did not take the message from %.200q: %w", d.target.address(), it.Topic, refusal))
}

func (d *direction) twoWay() bool { return d.source.twoWay }

func (d *direction) acknowledge(it *item) {
	err := it.Ack()
	if err != nil && d.source.keepsSession() { // the session sends it again, and that copy counts
		d.quota.Refund(1)
		return
	}
	d.quota.Finish(1)
}

// countLeftovers adds up what is left once run has returned.
func (d *direction) countLeftovers(left *leftovers) {
	for it := range d.pipeline.items.Iter() {
		if d.comesAgain(it.Delivery) {
			left.unconfirmed++
		} else {
			left.lost++
		}
	}
	c := d.source.current()
	for range c.Buffered() {
		unread, err := c.Receive(d.carrying)
		if err == nil && !d.comesAgain(unread) {
			left.lost++
		}
	}
}

func (d *direction) comesAgain(m *client.Delivery) bool { return m.QoS > 0 && d.source.keepsSession() }
