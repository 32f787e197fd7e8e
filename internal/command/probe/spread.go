package probe

import (
	"cmp"
	"slices"
)

// A Spread is how a group picks the member for a message.
type Spread struct {
	// Strategy is named as in mq serve's --strategy, or is "unknown".
	Strategy string `json:"strategy"`
	Detail   string `json:"detail"`
}

const (
	spreadMembers = 3
	// With so many samples, chance passes for a pattern about once in 60,000 runs.
	spreadSamples = 12
)

func findSpread(t *trial) (err error) {
	t.report.Spread, err = spreadOf(t)
	return err
}

// spreadOf changes one thing at a time: nothing, then the topic, then the publisher.
// Each message arrives before the next is sent, so no member is ever busy.
func spreadOf(t *trial) (_ Spread, err error) {
	members := make([]*peer, spreadMembers)
	for i := range members {
		if members[i], err = t.connect(t.shared(t.topic("+"))); err != nil {
			return Spread{}, err
		}
	}
	from, err := t.connect()
	if err != nil {
		return Spread{}, err
	}
	takers := make([]*peer, spreadSamples)
	for i := range takers {
		if takers[i], err = t.taker(from, "same", members); err != nil {
			return Spread{}, err
		}
	}
	first := takers[0]
	switch {
	case rotates(takers, members):
		return Spread{"round-robin", "three members took turns"}, nil
	case slices.ContainsFunc(takers, func(p *peer) bool { return p != first }):
		return Spread{"random", "one topic's messages went to several members, in no fixed order"}, nil
	}
	for i := range spreadSamples {
		if p, err := t.taker(from, string(rune('a'+i)), members); p != first {
			return Spread{"hash-topic", "one topic's messages stayed with one member, and another topic's went to another"}, err
		}
	}
	for range spreadSamples {
		from.leave()
		if from, err = t.connect(); err != nil {
			return Spread{}, err
		}
		if p, err := t.taker(from, "same", members); p != first {
			return Spread{"hash-client", "one publisher's messages stayed with one member, and another publisher's went to another"}, err
		}
	}
	return Spread{"sticky", "one member got everything, whatever the topic or the publisher"}, nil
}

// taker publishes a message, and returns the member that got it.
func (t *trial) taker(from *peer, level string, members []*peer) (*peer, error) {
	label := t.newLabel()
	err := from.publish(t.topic(level), label)
	if err == nil {
		err = t.watch(t.patience, func() bool { return len(t.copies(label, members...)) > 0 })
	}
	if copies := t.copies(label, members...); len(copies) > 0 {
		return copies[0].to, nil
	}
	return nil, cmp.Or[error](err, silence("message"))
}

// rotates reports whether takers is one round of all the members, over and over.
func rotates(takers, members []*peer) bool {
	n := len(members)
	skipped := func(member *peer) bool { return !slices.Contains(takers[:n], member) }
	return !slices.ContainsFunc(members, skipped) && slices.Equal(takers[n:], takers[:len(takers)-n])
}
