package pub

import "fmt"

// Unheard is the warning for a message that nobody subscribes to at one of several
// brokers. Each client fails over by itself, so they need not be on the same one.
func Unheard(topic, address string) string {
	return fmt.Sprintf("nobody subscribes to %.200q at %s; if the brokers are not one cluster, its subscribers may be on another", topic, address)
}

// unheard warns of the first such message at a broker, and counts the rest.
type unheard struct {
	warn    func(format string, args ...any)
	address string // of the broker that was last told of
	count   int
}

func (u *unheard) add(address, topic string) {
	u.count++
	if address != u.address {
		u.address = address
		u.warn("%s", Unheard(topic, address))
	}
}

func (u *unheard) summarize() {
	if u.count > 1 {
		u.warn("%d messages had no subscriber", u.count)
	}
}
