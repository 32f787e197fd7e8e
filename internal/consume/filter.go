package consume

import "example.com/mq/pkg/match"

// A MessageFilter decides, on the client's side, what becomes of a message. It may
// apply topic filters to do so.
type MessageFilter func(Message) Decision

// A Decision is the result of a [MessageFilter].
type Decision int

const (
	// Keep passes the message to the next filter, and after the last to the handler.
	Keep Decision = iota
	// Skip acknowledges the message without handing it over or counting it.
	Skip
	// Reject is Skip for what the payload holds.
	Reject
	// Stop ends the loop, and leaves the message unacknowledged.
	Stop
)

// Decide returns the first decision that is not Keep, if there is one.
func Decide(filters []MessageFilter, m Message) Decision {
	for _, filter := range filters {
		if decision := filter(m); decision != Keep {
			return decision
		}
	}
	return Keep
}

// SkipRetained is the filter of -R.
func SkipRetained(m Message) Decision {
	if m.Retain {
		return Skip
	}
	return Keep
}

// SkipTopics returns the filter of -T, which skips what any of the topic filters matches.
func SkipTopics(filters []match.Filter) MessageFilter {
	var index match.Index[struct{}]
	for _, f := range filters {
		index.Set(f, struct{}{})
	}
	return func(m Message) Decision {
		if len(index.AppendMatches(nil, m.Topic)) > 0 {
			return Skip
		}
		return Keep
	}
}

// RetainedOnly returns the filter of --retained-only, which stops at the first live message.
//
// A live message in the middle of a split subscribe may have more retained ones behind it.
// So it is skipped, as if it had been published before the subscription. But a persistent
// session is owed such a message at QoS 1 or 2, and must stop and not acknowledge it.
func RetainedOnly(persistent bool) MessageFilter {
	return func(m Message) Decision {
		switch {
		case m.Retain:
			return Keep
		case m.MidSubscribe && (m.QoS == 0 || !persistent):
			return Skip
		}
		return Stop
	}
}
