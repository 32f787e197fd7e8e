package probe

import (
	"errors"
	"fmt"

	"example.com/mq/internal/mqtt/wire"
)

// This file has the experiments that involve no group.

// speaks tries to connect with a version. Short of "unsupported version", a failure
// counts as a no only if the run's own version still connects.
func speaks(v wire.Version) func(*experiment) (Answer, error) {
	return func(e *experiment) (Answer, error) {
		c, failure := e.open(e.newLogin(v))
		if failure == nil {
			if v == wire.V5 {
				e.report.Limits = limitsIn(c.connack.Properties)
			}
			return yes("the broker accepted the connection"), nil
		}
		if r, refused := errors.AsType[refusal](failure); refused && r.code == wire.UnsupportedVersion {
			return no("%v", failure), nil
		}
		if v == e.version || !meansUnsupported(failure) {
			return Answer{}, failure
		}
		if _, err := e.connect(); err != nil {
			return Answer{}, fmt.Errorf("%w, and MQTT %v failed too", failure, e.version)
		}
		return no("%v, while MQTT %v works", failure, e.version), nil
	}
}

func deliversAt(qos byte) func(*experiment) (Answer, error) {
	return func(e *experiment) (Answer, error) {
		topic := e.topic("plain")
		label := e.newLabel()
		c, err := e.connect()
		if err != nil {
			return Answer{}, err
		}
		if c.maxQoS() < qos {
			return no("the CONNACK allows QoS %d at most", c.maxQoS()), nil
		}
		granted, err := c.subscribeAt(topic, qos)
		if err == nil && granted < qos {
			return no("the subscription was lowered to QoS %d", granted), nil
		}
		if err == nil {
			err = c.send(&wire.Publish{Topic: topic, Payload: []byte(label), QoS: qos})
		}
		if err != nil {
			return e.judgeFailure(err, topic)
		}
		if err := e.sendControl(c, topic, c); err != nil {
			return Answer{}, err
		}
		// A broker need keep order only within one QoS.
		arrived, err := e.awaitMessage(e.replyTimeout, label, c)
		if !arrived {
			return no("the message was acknowledged, but only its control arrived"), err
		}
		if got := e.copies(label, c)[0].qos; got < qos {
			return no("the message arrived at QoS %d", got), nil
		}
		return yes("a message was published and arrived at QoS %d", qos), nil
	}
}

const messageNotKept = "the subscription was kept, but not the message"

// keepsSessions tries twice before it says that a message is not kept. NATS can hand one to a
// connection that has just closed, and then sends it again only after half a minute.
func keepsSessions(e *experiment) (Answer, error) {
	answer, err := leaveAndReturn(e)
	if err == nil && answer == no(messageNotKept) {
		return leaveAndReturn(e)
	}
	return answer, err
}

func leaveAndReturn(e *experiment) (Answer, error) {
	topic := e.topic("plain")
	label := e.newLabel()
	login := e.newPersistentLogin()
	from, err := e.connect(topic)
	if err != nil {
		return Answer{}, err
	}
	away, err := e.connectAs(login, topic)
	if err != nil {
		return Answer{}, err
	}
	away.disconnect()
	if err := e.deliver(label, from, topic, from); err != nil {
		return Answer{}, err
	}
	back, err := e.connectAs(login)
	if err != nil {
		return Answer{}, err
	}
	if e.version != wire.V31 && !back.connack.SessionPresent { // MQTT 3.1 has no Session Present flag.
		return no("the session was gone when the client came back"), nil
	}
	if err := e.sendControl(from, topic, back); err != nil {
		return Answer{}, err
	}
	arrived, err := e.awaitMessage(e.grace, label, back)
	if !arrived {
		return no(messageNotKept), err
	}
	return yes("a client that came back got what it had missed"), nil
}

// retainsFor retains a message on the level "state", and then subscribes with this level in its place.
func retainsFor(level string) func(*experiment) (Answer, error) {
	return func(e *experiment) (Answer, error) {
		topic := e.topic("state")
		label := e.newLabel()
		from, err := e.connect(topic)
		if err != nil {
			return Answer{}, err
		}
		if from.lacks(wire.RetainAvailable) {
			return no("the CONNACK says that retain is not available"), nil
		}
		err = from.retain(topic, label)
		if err == nil {
			// Once the control has arrived, the broker has handled the retained message, even at QoS 0.
			err = e.sendControl(from, topic, from)
		}
		if err != nil {
			answer, unproved := e.judgeFailure(err, topic)
			if unproved == nil && errors.Is(err, errHungUp) { // The broker would hang up on the clearing message too.
				e.forget(leftover{retained: topic, version: e.version})
			}
			return answer, unproved
		}
		late, err := e.connect(e.topic(level))
		if err == nil {
			err = e.sendControl(from, topic, late)
		}
		if err != nil {
			return Answer{}, err
		}
		arrived, err := e.awaitMessage(e.grace, label, late)
		if !arrived {
			return no("a later subscriber got a new message, but not the retained one"), err
		}
		return yes("a later subscriber got the retained message"), nil
	}
}

func hashMatchesParent(e *experiment) (Answer, error) {
	label := e.newLabel()
	from, err := e.connect(e.branch)
	if err != nil {
		return Answer{}, err
	}
	below, err := e.connect(e.topic("#"))
	if err == nil {
		err = e.deliver(label, from, e.branch, from)
	}
	if err == nil {
		err = e.sendControl(from, e.topic("child"), below)
	}
	if err != nil {
		return Answer{}, err
	}
	arrived, err := e.awaitMessage(e.grace, label, below)
	if !arrived {
		return no("a/# got a message on a/child, but not the one on a"), err
	}
	return yes("a/# got a message on a"), nil
}

func overlapSingleCopy(e *experiment) (Answer, error) {
	both := e.topic("both")
	label := e.newLabel()
	c, err := e.connect(both)
	if err == nil { // Each filter must work alone, or one copy proves nothing.
		err = e.sendControl(c, both, c)
	}
	if err == nil {
		err = c.subscribe(e.topic("+"))
	}
	if err == nil {
		err = e.deliver(label, c, both, c)
	}
	if err == nil {
		err = e.sendControl(c, e.topic("one"), c)
	}
	if err != nil {
		return Answer{}, err
	}
	doubled := func() bool { return len(e.copies(label, c)) > 1 }
	err = e.waitUntil(e.grace, doubled)
	if err != nil || doubled() {
		return no("two filters brought two copies"), err
	}
	return yes("two filters brought one copy"), nil
}
