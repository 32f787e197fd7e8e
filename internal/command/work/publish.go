package work

import (
	"errors"
	"fmt"

	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/consume/deadletter"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

// publishTries stops the endless resending of what makes the broker hang up.
const publishTries = 3

// publish returns once the broker has confirmed m, and says if it found no subscriber.
func (c *consumer) publish(m client.Message) (unmatched bool, err error) {
	c.published.Store(true)
	c.needBroker()
	for range publishTries {
		unmatched, err = c.publishOnce(m)
		if !c.isTransient(err) {
			break
		}
	}
	if err != nil && c.alive.Err() != nil {
		err = errCutShort
	}
	return unmatched, err
}

func (c *consumer) publishOnce(m client.Message) (unmatched bool, err error) {
	receipt, err := c.client.Publish(c.alive, m)
	if err == nil {
		err = receipt.Wait(c.alive)
	}
	return err == nil && receipt.Unmatched(), c.explainFullInbox(err)
}

// repliesTo reports whether the output of a message's job is to be published.
func (w *worker) repliesTo(d *client.Delivery) bool {
	return d.Properties.ResponseTopic != "" && !w.NoReply
}

// respond publishes a job's output. The sender chose the topic, so a
// refusal fails the message and not the worker.
func (c *consumer) respond(d *client.Delivery, output []byte, attempts int) error {
	m := client.Message{Topic: d.Properties.ResponseTopic, Payload: output, QoS: d.QoS, Properties: c.Response}
	m.Properties.CorrelationData = d.Properties.CorrelationData
	unmatched, err := c.publish(m)
	if unmatched && c.Target.FailsOver() {
		c.warnings.unmatched.Do(func() { c.Stderr.Warn("%s", target.UnmatchedWarning(m.Topic, c.client.Address())) })
	}
	if refusal, ok := errors.AsType[*client.RefusedError](err); ok && refusal.Op == client.OpPublish {
		return &failure{err, attempts}
	}
	if err != nil {
		return fmt.Errorf("cannot send the response to the job for %.200q, which is not acknowledged: %w%s",
			d.Topic, err, c.skipAdvice())
	}
	return nil
}

func (c *consumer) sendDeadLetter(d *client.Delivery, failed *failure, what string) error {
	sender := deadletter.Sender{Topic: c.DeadLetter, Client: c.client, Publish: c.publish}
	fate, err := sender.Send(d, deadletter.Failure{Cause: failed.cause, Attempts: failed.attempts})
	if err != nil {
		return fmt.Errorf("%s; its message is not acknowledged, since the dead letter was not taken: %w; "+
			"with --keep-going in place of --dead-letter it is dropped%s", what, err, c.skipAdvice())
	}
	c.Stderr.Warn("%s; its message %s", what, fate)
	return nil
}

// skipAdvice returns the end of an error, which says how to get past a message that would
// stop the next worker in the same way.
func (c *consumer) skipAdvice() string {
	command := fmt.Sprintf("mq sub --json -C 1 -q %d", c.QoS)
	switch {
	case c.keepsSession:
		command += " -c -i " + ui.ShellQuote(c.client.ClientID())
	case !c.Filter.Shared(): // without a session or a group, the message goes with the connection
		return ""
	}
	return fmt.Sprintf("\nif it stops the worker again, this command, with the worker's connection flags added, "+
		"prints the next message and takes it off the queue: %s %s", command, ui.ShellQuote(c.Filter.String()))
}
