package pub

import "example.com/mq/internal/connect/target"

// unmatched warns of the first message that nobody subscribes to at a broker, and counts the rest.
type unmatched struct {
	warn    func(format string, args ...any)
	address string // of the broker in the last warning
	count   int
}

func (u *unmatched) add(address, topic string) {
	u.count++
	if address != u.address {
		u.address = address
		u.warn("%s", target.UnmatchedWarning(topic, address))
	}
}

func (u *unmatched) summarize() {
	if u.count > 1 {
		u.warn("%d messages had no subscriber", u.count)
	}
}
