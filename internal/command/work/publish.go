package work

import (
	"errors"
	"fmt"

	"example.com/mq/internal/command/pub"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

// publishTries stops the endless resending of what makes the broker hang up.
const publishTries = 3

// publish returns once the broker has confirmed m, and says if it found no subscriber.
func (l *lane) publish(m client.Message) (unheard bool, err error) {
	l.published.Store(true)
	for range publishTries {
		unheard, err = l.publishOnce(m)
		if !l.mayPass(err) {
			break
		}
	}
	if err != nil && l.alive.Err() != nil {
		err = errCutShort
	}
	return unheard, err
}

func (l *lane) publishOnce(m client.Message) (unheard bool, err error) {
	receipt, err := l.client.Publish(l.alive, m)
	if err == nil {
		err = receipt.Wait(l.alive)
	}
	return err == nil && receipt.Unmatched(), explainFullInbox(err)
}

// respond publishes a job's output, if its message asks for that. The sender chose
// the topic, so a refusal fails the message and not the worker.
func (l *lane) respond(d *client.Delivery, output []byte, attempts int) error {
	if d.Properties.ResponseTopic == "" {
		return nil
	}
	m := client.Message{Topic: d.Properties.ResponseTopic, Payload: output, QoS: d.QoS, Properties: l.Response}
	m.Properties.CorrelationData = d.Properties.CorrelationData
	unheard, err := l.publish(m)
	if unheard && l.Target.FailsOver() {
		l.caveats.unheard.Do(func() { l.Warn("%s", pub.Unheard(m.Topic, l.client.Address())) })
	}
	if refusal, ok := errors.AsType[*client.RefusedError](err); ok && refusal.Op == client.OpPublish {
		return &failure{err, attempts}
	} else if err != nil {
		return fmt.Errorf("cannot send the response to the job for %.200q, which is not acknowledged: %w%s", d.Topic, err, l.wayPast())
	}
	return nil
}

// wayPast ends the error for a message that would stop the next worker in the same way.
func (l *lane) wayPast() string {
	command := fmt.Sprintf("mq sub --json -C 1 -q %d", l.QoS)
	switch {
	case l.kept:
		command += " -c -i " + ui.ShellQuote(l.client.ClientID())
	case !l.Filter.Shared(): // it has gone with the connection
		return ""
	}
	return fmt.Sprintf("\nif it stops the worker again, this command, with the worker's connection flags added, prints the next message and takes it off the queue: %s %s",
		command, ui.ShellQuote(l.Filter.String()))
}
