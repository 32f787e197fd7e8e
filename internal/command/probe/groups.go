package probe

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/mqtt/wire"
)

// shared puts a filter in the run's group.
func (t *trial) shared(filter string) string { return "$share/" + t.token + "/" + filter }

// A feed publishes to a group. Its publisher has a plain subscription to the same
// topic, and each member one to a topic beside it, so that controls cover the whole path.
type feed struct {
	*trial
	from         *peer
	jobs, beside string
}

func (t *trial) newFeed() (feed, error) {
	from, err := t.connect(t.topic("jobs"))
	return feed{t, from, t.topic("jobs"), t.topic("beside")}, err
}

// deal publishes n messages, and returns once they have had time to reach the members.
func (f feed) deal(n int, members ...*peer) ([]string, error) {
	labels := f.newLabels(n)
	for _, label := range labels[:n-1] {
		if err := f.from.publish(f.jobs, label); err != nil {
			return nil, err
		}
	}
	if err := f.pass(labels[n-1], f.from, f.jobs, f.from); err != nil {
		return nil, err
	}
	if err := f.control(f.from, f.beside, members...); err != nil {
		return nil, err
	}
	// A group's queue can lag behind the control, so wait for as long as it moves.
	for seen := -1; seen < f.reached(labels, members...); {
		if seen = f.reached(labels, members...); seen == n {
			break
		}
		if err := f.watch(2*f.grace, func() bool { return f.reached(labels, members...) > seen }); err != nil {
			return nil, err
		}
	}
	return labels, nil
}

func sharesByName(t *trial) (Answer, error) { return shares(t, t.shared(t.topic("jobs"))) }

func sharesByQueue(t *trial) (Answer, error) { return shares(t, "$queue/"+t.topic("jobs")) }

func sharesOnV3(t *trial) (Answer, error) {
	t.version = wire.V311
	return sharesByName(t)
}

func shares(t *trial, filter string) (Answer, error) {
	const messages = 4
	f, err := t.newFeed()
	if err != nil {
		return Answer{}, err
	}
	var members []*peer
	for range 2 {
		member, err := t.connect()
		if err != nil {
			return Answer{}, err
		}
		// This comes first, since on MQTT 3 a limit on subscriptions looks like any other refusal.
		if err := member.subscribe(filter); err != nil {
			return t.unsupported(err, f.jobs)
		}
		if err := member.subscribe(f.beside); err != nil {
			return Answer{}, err
		}
		members = append(members, member)
	}
	labels, err := f.deal(messages, members...)
	if err != nil {
		return Answer{}, err
	}
	if t.reached(labels, members...) == 0 {
		return no("the filter was granted but got nothing, as if it were an ordinary one"), nil
	}
	if err := t.linger(); err != nil {
		return Answer{}, err
	}
	if t.reached(labels, members[0])+t.reached(labels, members[1]) > t.reached(labels, members...) {
		return no("both members got the same message"), nil
	}
	if got := t.reached(labels, members...); got < messages {
		return Answer{}, fmt.Errorf("only %d of %d messages reached the group", got, messages)
	}
	return yes("each of %d messages reached one of two members", messages), nil
}

func shareNoRetained(t *trial) (Answer, error) {
	topic, label := t.topic("state"), t.newLabel()
	from, err := t.connect()
	if err == nil {
		err = from.retain(topic, label)
	}
	if err == nil {
		err = from.subscribe(topic)
	}
	if err != nil {
		return Answer{}, err
	}
	if arrived, err := t.arrives(t.patience, label, from); !arrived {
		return Answer{}, cmp.Or[error](err, silence("retained message for a plain filter"))
	}
	member, err := t.connect(t.shared(topic))
	if err == nil {
		err = t.control(from, topic, member)
	}
	if err != nil {
		return Answer{}, err
	}
	if arrived, err := t.arrives(t.grace, label, member); !arrived {
		return yes("a new member got a new message, and not the retained one"), err
	}
	return no("a new member got the retained message"), nil
}

// shareSkipsOffline has each of two members stay away in turn, since a broker that
// favours one would pass by luck when the other is away.
func shareSkipsOffline(t *trial) (Answer, error) {
	const messages = 8 // twice: picking at random passes by luck once in 65,536 runs
	f, err := t.newFeed()
	if err != nil {
		return Answer{}, err
	}
	var members [2]*peer
	for i := range members {
		if members[i], err = t.join(t.lastingLogin(), f.beside, t.shared(f.jobs)); err != nil {
			return Answer{}, err
		}
	}
	for away := range members {
		present := members[1-away]
		members[away].leave()
		if err := t.linger(); err != nil { // a cluster takes a moment to learn of it
			return Answer{}, err
		}
		labels, err := f.deal(messages, present)
		if err != nil {
			return Answer{}, err
		}
		missed := slices.DeleteFunc(labels, func(label string) bool { return len(t.copies(label, present)) > 0 })
		if members[away], err = t.join(members[away].login); err != nil {
			return Answer{}, err
		}
		if len(missed) > 0 {
			return f.traceMissed(missed, present, members[away])
		}
	}
	return yes("whichever member was offline, the other got every message"), nil
}

// traceMissed finds out where the messages went that the member who was present did not get.
func (f feed) traceMissed(missed []string, present, returned *peer) (Answer, error) {
	if err := f.watch(f.patience, func() bool { return f.reached(missed, present, returned) == len(missed) }); err != nil {
		return Answer{}, err
	}
	switch {
	case f.reached(missed, returned) > 0:
		return no("messages waited for the offline member, while another was online"), nil
	case f.reached(missed, present) < len(missed):
		return no("messages were lost while a member was offline"), nil
	}
	return Answer{}, errors.New("messages reached the online member only after the other was back")
}

func shareRedelivers(t *trial) (Answer, error) {
	topic, label := t.topic("jobs"), t.newLabel()
	from, err := t.connect()
	if err != nil {
		return Answer{}, err
	}
	doomed, err := t.connect(t.shared(topic))
	if err != nil {
		return Answer{}, err
	}
	doomed.hoards.Store(true)
	if err := t.pass(label, from, topic, doomed); err != nil { // it is the only member so far
		return Answer{}, err
	}
	if t.copies(label, doomed)[0].qos == 0 {
		return no("the group delivers at QoS 0, so nothing awaits an acknowledgement"), nil
	}
	heir, err := t.connect(t.shared(topic))
	if err != nil {
		return Answer{}, err
	}
	doomed.die()
	arrived, err := t.arrives(4*t.grace, label, heir)
	if !arrived && err == nil {
		if err = t.control(from, topic, heir); err == nil {
			arrived, err = t.arrives(t.grace, label, heir)
		}
	}
	if arrived {
		return yes("a member died with an unacknowledged message, and the other got it"), nil
	}
	return no("a member died with an unacknowledged message, and the other got only a later one"), err
}

// shareRejectsInvalid tries only filters that end in the trial's own topic.
func shareRejectsInvalid(t *trial) (Answer, error) {
	topic := t.topic("jobs")
	if _, err := t.connect(t.shared(topic)); err != nil {
		return Answer{}, fmt.Errorf("even a valid group fails: %w", err)
	}
	var granted []string
	for _, start := range []string{"$share//", "$share/+/"} { // [MQTT-4.8.2-1], [MQTT-4.8.2-2]
		t.dismiss()
		p, err := t.connect()
		if err != nil {
			return Answer{}, err
		}
		switch failure := p.subscribe(start + topic); {
		case failure == nil:
			granted = append(granted, start+"a")
		case isSilence(failure): // which tells a client nothing
			return Answer{}, failure
		default:
			if _, err := t.unsupported(failure, topic); err != nil {
				return Answer{}, err
			}
		}
	}
	if len(granted) > 0 {
		return no("the broker granted %s", strings.Join(granted, " and ")), nil
	}
	return yes("the broker turned down $share//a and $share/+/a"), nil
}
