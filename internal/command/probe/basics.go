package probe

import (
	"errors"
	"fmt"

	"example.com/mq/internal/mqtt/wire"
)

// This file has the experiments that involve no group.

func speaks(v wire.Version) func(*trial) (Answer, error) {
	return func(t *trial) (Answer, error) {
		p, failure := t.connectWith(t.login(v))
		if failure == nil {
			if v == wire.V5 {
				t.report.Limits = limitsIn(p.connack.Properties)
			}
			return yes("the broker accepted the connection"), nil
		}
		if r, refused := errors.AsType[refusal](failure); refused && r.code == wire.UnsupportedVersion {
			return no("%v", failure), nil
		}
		if v == t.version || !turnsDown(failure) {
			return Answer{}, failure
		}
		if _, err := t.connect(); err != nil {
			return Answer{}, fmt.Errorf("%w, and MQTT %v failed too", failure, t.version)
		}
		return no("%v, while MQTT %v works", failure, t.version), nil
	}
}

func deliversAt(qos byte) func(*trial) (Answer, error) {
	return func(t *trial) (Answer, error) {
		topic, label := t.topic("plain"), t.newLabel()
		p, err := t.connect()
		if err != nil {
			return Answer{}, err
		}
		if p.maxQoS() < qos {
			return no("the CONNACK allows QoS %d at most", p.maxQoS()), nil
		}
		granted, err := p.subscribeAt(topic, qos)
		if err == nil && granted < qos {
			return no("the subscription was lowered to QoS %d", granted), nil
		}
		if err == nil {
			err = p.send(&wire.Publish{Topic: topic, Payload: []byte(label), QoS: qos})
		}
		if err != nil {
			return t.unsupported(err, topic)
		}
		if err := t.control(p, topic, p); err != nil {
			return Answer{}, err
		}
		// A broker need keep order only within one QoS.
		if arrived, err := t.arrives(t.patience, label, p); !arrived {
			return no("the message was acknowledged, but only its control arrived"), err
		}
		if got := t.copies(label, p)[0].qos; got < qos {
			return no("the message arrived at QoS %d", got), nil
		}
		return yes("a message was published and arrived at QoS %d", qos), nil
	}
}

func keepsSessions(t *trial) (Answer, error) {
	topic, label, login := t.topic("plain"), t.newLabel(), t.lastingLogin()
	from, err := t.connect(topic)
	if err != nil {
		return Answer{}, err
	}
	away, err := t.join(login, topic)
	if err != nil {
		return Answer{}, err
	}
	away.leave()
	if err := t.pass(label, from, topic, from); err != nil {
		return Answer{}, err
	}
	back, err := t.join(login)
	if err != nil {
		return Answer{}, err
	}
	if t.version != wire.V31 && !back.connack.SessionPresent { // 3.1 has no such flag
		return no("the session was gone when the client came back"), nil
	}
	if err := t.control(from, topic, back); err != nil {
		return Answer{}, err
	}
	if arrived, err := t.arrives(t.grace, label, back); !arrived {
		return no("the subscription was kept, but not the message"), err
	}
	return yes("a client that came back got what it had missed"), nil
}

// retainsFor subscribes with a last level that matches "state".
func retainsFor(level string) func(*trial) (Answer, error) {
	return func(t *trial) (Answer, error) {
		topic, label := t.topic("state"), t.newLabel()
		from, err := t.connect(topic)
		if err != nil {
			return Answer{}, err
		}
		if from.lacks(wire.RetainAvailable) {
			return no("the CONNACK says that retain is not available"), nil
		}
		if err = from.retain(topic, label); err == nil {
			err = t.control(from, topic, from) // the broker has dealt with the first by then, even at QoS 0
		}
		if err != nil {
			answer, unproved := t.unsupported(err, topic)
			if unproved == nil && errors.Is(err, errHungUp) { // clearing it would end the same way
				t.forget(leftover{retained: topic, version: t.version})
			}
			return answer, unproved
		}
		late, err := t.connect(t.topic(level))
		if err == nil {
			err = t.control(from, topic, late)
		}
		if err != nil {
			return Answer{}, err
		}
		if arrived, err := t.arrives(t.grace, label, late); !arrived {
			return no("a later subscriber got a new message, but not the retained one"), err
		}
		return yes("a later subscriber got the retained message"), nil
	}
}

func hashMatchesParent(t *trial) (Answer, error) {
	label := t.newLabel()
	from, err := t.connect(t.branch)
	if err != nil {
		return Answer{}, err
	}
	below, err := t.connect(t.topic("#"))
	if err == nil {
		err = t.pass(label, from, t.branch, from)
	}
	if err == nil {
		err = t.control(from, t.topic("child"), below)
	}
	if err != nil {
		return Answer{}, err
	}
	if arrived, err := t.arrives(t.grace, label, below); !arrived {
		return no("a/# got a message on a/child, but not the one on a"), err
	}
	return yes("a/# got a message on a"), nil
}

func overlapSingleCopy(t *trial) (Answer, error) {
	both, label := t.topic("both"), t.newLabel()
	p, err := t.connect(both)
	if err == nil { // each filter must work alone, or one copy proves nothing
		err = t.control(p, both, p)
	}
	if err == nil {
		err = p.subscribe(t.topic("+"))
	}
	if err == nil {
		err = t.pass(label, p, both, p)
	}
	if err == nil {
		err = t.control(p, t.topic("one"), p)
	}
	if err != nil {
		return Answer{}, err
	}
	doubled := func() bool { return len(t.copies(label, p)) > 1 }
	if err := t.watch(t.grace, doubled); err != nil || doubled() {
		return no("two filters brought two copies"), err
	}
	return yes("two filters brought one copy"), nil
}
