package forward

import (
	"errors"
	"fmt"

	"example.com/mq/internal/consume/deadletter"
	"example.com/mq/pkg/client"
)

// This file deals with a message that the target does not take.

// letterTries stops the endless resending of a dead letter that makes its broker hang up.
const letterTries = 3

// isOfConnection reports whether err is a lost connection or a refusal of the client, and not of one message.
func isOfConnection(err error) bool {
	if errors.Is(err, client.ErrConnectionLost) {
		return true
	}
	refusal, refused := errors.AsType[*client.RefusedError](err)
	return refused && refusal.Op != client.OpPublish || errors.Is(err, client.ErrAuthChallenge) || errors.Is(err, client.ErrClosed)
}

// sendAlone sends a message again after the target's client has ended. A broker that refuses
// by ending the connection does not say which message it minded, so each goes by itself, on
// a connection that has just answered. The error is set if the target is gone for good.
func (d *direction) sendAlone(it *item) (refusal, err error) {
	c, err := d.healthyClient()
	if err != nil {
		return nil, err
	}
	receipt, refusal := d.publish(c, it)
	if refusal != nil {
		return d.blame(refusal)
	}
	return d.blame(d.target.awaitReply(func() error {
		if it.QoS == 0 {
			return c.Ping(d.carrying)
		}
		return receipt.Wait(d.carrying)
	}))
}

// blame says whether the failure of a lone message is a refusal of that message.
func (d *direction) blame(failure error) (refusal, err error) {
	if isOfConnection(failure) && !mayBeRefusal(failure) {
		return nil, failure
	}
	return failure, nil
}

func (d *direction) healthyClient() (*client.Client, error) {
	for d.carrying.Err() == nil {
		c, err := d.target.liveClient(d.carrying)
		if err != nil {
			return nil, err
		}
		err = d.target.awaitReply(func() error { return c.Ping(d.carrying) })
		if err == nil {
			return c, nil
		}
	}
	return nil, d.carrying.Err()
}

// giveUp returns nil if a refused message may be acknowledged. A dead letter
// gets the refusal, and the user gets what, which also names the message.
func (d *direction) giveUp(m *client.Delivery, refusal, what error) error {
	switch {
	case d.DeadLetter != "":
		return d.sendDeadLetter(m, refusal, what.Error())
	case d.KeepGoing:
		d.Warn("%v; it is dropped", what)
		return nil
	}
	return fmt.Errorf("%w; it is not acknowledged (see --dead-letter and --keep-going)", what)
}

// sendDeadLetter publishes on the message's own broker, since the other has just refused it.
func (d *direction) sendDeadLetter(m *client.Delivery, refusal error, what string) error {
	c, err := d.source.liveClient(d.carrying)
	if err != nil {
		return err
	}
	publish := func(letter client.Message) (bool, error) { return d.publishLetter(c, letter) }
	sender := deadletter.Sender{Topic: d.DeadLetter, Client: c, Publish: publish}
	fate, err := sender.Send(m, deadletter.Failure{Cause: refusal, Attempts: 1})
	if err != nil {
		return fmt.Errorf("%s; it is not acknowledged, since %s did not take the dead letter: %w; "+
			"with --keep-going in place of --dead-letter it is dropped", what, c.Address(), err)
	}
	d.Warn("%s; it %s", what, fate)
	return nil
}

func (d *direction) publishLetter(c *client.Client, letter client.Message) (unmatched bool, err error) {
	var receipt *client.Receipt
	for range letterTries {
		err = d.source.awaitReply(func() (err error) {
			receipt, err = c.Publish(d.carrying, letter)
			if err != nil {
				return err
			}
			return receipt.Wait(d.carrying)
		})
		if !errors.Is(err, client.ErrConnectionLost) || c.Err() != nil {
			break
		}
	}
	return err == nil && receipt.Unmatched(), err
}
