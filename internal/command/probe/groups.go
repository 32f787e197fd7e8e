package probe

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/mqtt/wire"
)

// sharedFilter puts a filter in the run's group.
func (e *experiment) sharedFilter(filter string) string { return "$share/" + e.token + "/" + filter }

// A groupPublisher publishes to a group on the topic jobs. It has a plain subscription
// to that topic, and each member has one to the topic beside, so that controls cover the whole path.
type groupPublisher struct {
	*experiment
	from         *conn
	jobs, beside string
}

func (e *experiment) newGroupPublisher() (groupPublisher, error) {
	from, err := e.connect(e.topic("jobs"))
	return groupPublisher{e, from, e.topic("jobs"), e.topic("beside")}, err
}

// publishJobs publishes n messages, and returns once they have had time to reach the members.
func (g groupPublisher) publishJobs(n int, members ...*conn) ([]string, error) {
	labels := g.newLabels(n)
	for _, label := range labels[:n-1] {
		if err := g.from.publish(g.jobs, label); err != nil {
			return nil, err
		}
	}
	if err := g.deliver(labels[n-1], g.from, g.jobs, g.from); err != nil {
		return nil, err
	}
	if err := g.sendControl(g.from, g.beside, members...); err != nil {
		return nil, err
	}
	// A group's queue can lag behind the control, so wait for as long as it moves.
	seen := -1
	for seen < g.reached(labels, members...) {
		seen = g.reached(labels, members...)
		if seen == n {
			break
		}
		if err := g.waitUntil(2*g.grace, func() bool { return g.reached(labels, members...) > seen }); err != nil {
			return nil, err
		}
	}
	return labels, nil
}

func sharesByName(e *experiment) (Answer, error) { return shares(e, e.sharedFilter(e.topic("jobs"))) }

func sharesByQueue(e *experiment) (Answer, error) { return shares(e, "$queue/"+e.topic("jobs")) }

func sharesOnV3(e *experiment) (Answer, error) {
	e.version = wire.V311
	return sharesByName(e)
}

func shares(e *experiment, filter string) (Answer, error) {
	const messages = 4
	g, err := e.newGroupPublisher()
	if err != nil {
		return Answer{}, err
	}
	var members []*conn
	for range 2 {
		member, err := e.connect()
		if err != nil {
			return Answer{}, err
		}
		// This comes first, since on MQTT 3 a limit on subscriptions looks like any other refusal.
		if err := member.subscribe(filter); err != nil {
			return e.judgeFailure(err, g.jobs)
		}
		if err := member.subscribe(g.beside); err != nil {
			return Answer{}, err
		}
		members = append(members, member)
	}
	labels, err := g.publishJobs(messages, members...)
	if err != nil {
		return Answer{}, err
	}
	if e.reached(labels, members...) == 0 {
		return no("the filter was granted but got nothing, as if it were an ordinary one"), nil
	}
	if err := e.waitGrace(); err != nil {
		return Answer{}, err
	}
	if e.reached(labels, members[0])+e.reached(labels, members[1]) > e.reached(labels, members...) {
		return no("both members got the same message"), nil
	}
	if got := e.reached(labels, members...); got < messages {
		return Answer{}, fmt.Errorf("only %d of %d messages reached the group", got, messages)
	}
	return yes("each of %d messages reached one of two members", messages), nil
}

func shareNoRetained(e *experiment) (Answer, error) {
	topic := e.topic("state")
	label := e.newLabel()
	from, err := e.connect()
	if err == nil {
		err = from.retain(topic, label)
	}
	if err == nil {
		err = from.subscribe(topic)
	}
	if err != nil {
		return Answer{}, err
	}
	arrived, err := e.awaitMessage(e.replyTimeout, label, from)
	if !arrived {
		return Answer{}, cmp.Or[error](err, missing("retained message for a plain filter"))
	}
	member, err := e.connect(e.sharedFilter(topic))
	if err == nil {
		err = e.sendControl(from, topic, member)
	}
	if err != nil {
		return Answer{}, err
	}
	arrived, err = e.awaitMessage(e.grace, label, member)
	if !arrived {
		return yes("a new member got a new message, and not the retained one"), err
	}
	return no("a new member got the retained message"), nil
}

// shareSkipsOffline takes each of two members offline in turn, since a broker that
// favours one member would pass by luck while the other is offline.
func shareSkipsOffline(e *experiment) (Answer, error) {
	const messages = 8 // for each member, so that picking at random passes once in 65,536 runs
	g, err := e.newGroupPublisher()
	if err != nil {
		return Answer{}, err
	}
	var members [2]*conn
	for i := range members {
		members[i], err = e.connectAs(e.newPersistentLogin(), g.beside, e.sharedFilter(g.jobs))
		if err != nil {
			return Answer{}, err
		}
	}
	for away := range members {
		present := members[1-away]
		members[away].disconnect()
		if err := e.waitGrace(); err != nil { // A cluster takes a moment to learn that the member has gone.
			return Answer{}, err
		}
		labels, err := g.publishJobs(messages, present)
		if err != nil {
			return Answer{}, err
		}
		missed := slices.DeleteFunc(labels, func(label string) bool { return len(e.copies(label, present)) > 0 })
		members[away], err = e.connectAs(members[away].login)
		if err != nil {
			return Answer{}, err
		}
		if len(missed) > 0 {
			return g.traceMissed(missed, present, members[away])
		}
	}
	return yes("whichever member was offline, the other got every message"), nil
}

// traceMissed finds out where the messages went that the member who was present did not get.
func (g groupPublisher) traceMissed(missed []string, present, returned *conn) (Answer, error) {
	if err := g.waitUntil(g.replyTimeout, func() bool { return g.reached(missed, present, returned) == len(missed) }); err != nil {
		return Answer{}, err
	}
	switch {
	case g.reached(missed, returned) > 0:
		return no("messages waited for the offline member, while another was online"), nil
	case g.reached(missed, present) < len(missed):
		return no("messages were lost while a member was offline"), nil
	}
	return Answer{}, errors.New("messages reached the online member only after the other was back")
}

func shareRedelivers(e *experiment) (Answer, error) {
	topic := e.topic("jobs")
	label := e.newLabel()
	from, err := e.connect()
	if err != nil {
		return Answer{}, err
	}
	dying, err := e.connect(e.sharedFilter(topic))
	if err != nil {
		return Answer{}, err
	}
	dying.withholdAcks.Store(true)
	if err := e.deliver(label, from, topic, dying); err != nil { // It is the only member so far.
		return Answer{}, err
	}
	if e.copies(label, dying)[0].qos == 0 {
		return no("the group delivers at QoS 0, so nothing awaits an acknowledgement"), nil
	}
	survivor, err := e.connect(e.sharedFilter(topic))
	if err != nil {
		return Answer{}, err
	}
	dying.abort()
	arrived, err := e.awaitMessage(4*e.grace, label, survivor)
	if !arrived && err == nil {
		err = e.sendControl(from, topic, survivor)
		if err == nil {
			arrived, err = e.awaitMessage(e.grace, label, survivor)
		}
	}
	if arrived {
		return yes("a member died with an unacknowledged message, and the other got it"), nil
	}
	return no("a member died with an unacknowledged message, and the other got only a later one"), err
}

// shareRejectsInvalid tries only filters that end in the experiment's own topic.
func shareRejectsInvalid(e *experiment) (Answer, error) {
	topic := e.topic("jobs")
	if _, err := e.connect(e.sharedFilter(topic)); err != nil {
		return Answer{}, fmt.Errorf("even a valid group fails: %w", err)
	}
	var granted []string
	for _, start := range []string{"$share//", "$share/+/"} { // [MQTT-4.8.2-1], [MQTT-4.8.2-2]
		e.disconnectAll()
		c, err := e.connect()
		if err != nil {
			return Answer{}, err
		}
		failure := c.subscribe(start + topic)
		switch {
		case failure == nil:
			granted = append(granted, start+"a")
		case isMissing(failure): // No reply is neither a grant nor a refusal.
			return Answer{}, failure
		default:
			if _, err := e.judgeFailure(failure, topic); err != nil {
				return Answer{}, err
			}
		}
	}
	if len(granted) > 0 {
		return no("the broker granted %s", strings.Join(granted, " and ")), nil
	}
	return yes("the broker turned down $share//a and $share/+/a"), nil
}
