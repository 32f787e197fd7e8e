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
	// With this many samples, a random choice passes for a pattern about once in 60,000 runs.
	spreadSamples = 12
)

func findSpread(e *experiment) error {
	spread, err := measureSpread(e)
	e.report.Spread = spread
	return err
}

// measureSpread changes one thing at a time: nothing, then the topic, then the publisher.
// Each message arrives before the next is sent, so no member is ever busy.
func measureSpread(e *experiment) (Spread, error) {
	members := make([]*conn, spreadMembers)
	for i := range members {
		member, err := e.connect(e.sharedFilter(e.topic("+")))
		if err != nil {
			return Spread{}, err
		}
		members[i] = member
	}
	from, err := e.connect()
	if err != nil {
		return Spread{}, err
	}
	receivers := make([]*conn, spreadSamples)
	for i := range receivers {
		receivers[i], err = e.publishToGroup(from, "same", members)
		if err != nil {
			return Spread{}, err
		}
	}
	first := receivers[0]
	switch {
	case rotates(receivers, members):
		return Spread{"round-robin", "three members took turns"}, nil
	case slices.ContainsFunc(receivers, func(c *conn) bool { return c != first }):
		return Spread{"random", "one topic's messages went to several members, in no fixed order"}, nil
	}
	for i := range spreadSamples {
		c, err := e.publishToGroup(from, string(rune('a'+i)), members)
		if c != first {
			return Spread{"hash-topic", "one topic's messages stayed with one member, and another topic's went to another"}, err
		}
	}
	for range spreadSamples {
		from.disconnect()
		from, err = e.connect()
		if err != nil {
			return Spread{}, err
		}
		c, err := e.publishToGroup(from, "same", members)
		if c != first {
			const detail = "one publisher's messages stayed with one member, and another publisher's went to another"
			return Spread{"hash-client", detail}, err
		}
	}
	return Spread{"sticky", "one member got everything, whatever the topic or the publisher"}, nil
}

// publishToGroup publishes a message, and returns the member that got it.
func (e *experiment) publishToGroup(from *conn, level string, members []*conn) (*conn, error) {
	label := e.newLabel()
	err := from.publish(e.topic(level), label)
	if err == nil {
		err = e.waitUntil(e.replyTimeout, func() bool { return len(e.copies(label, members...)) > 0 })
	}
	if copies := e.copies(label, members...); len(copies) > 0 {
		return copies[0].to, nil
	}
	return nil, cmp.Or[error](err, missing("message"))
}

// rotates reports whether receivers is one round of all the members, over and over.
func rotates(receivers, members []*conn) bool {
	n := len(members)
	skipped := func(member *conn) bool { return !slices.Contains(receivers[:n], member) }
	return !slices.ContainsFunc(members, skipped) && slices.Equal(receivers[n:], receivers[:len(receivers)-n])
}
