package pub

import (
	"slices"
	"sync"

	"example.com/mq/internal/connect/target"
)

// unmatched warns of the first message that nobody subscribes to at each broker, and counts the rest.
type unmatched struct {
	warn      func(format string, args ...any)
	mu        sync.Mutex
	addresses []string // of the brokers that were warned of
	count     int
}

func (u *unmatched) add(address, topic string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.count++
	if !slices.Contains(u.addresses, address) {
		u.addresses = append(u.addresses, address)
		u.warn("%s", target.UnmatchedWarning(topic, address))
	}
}

// summarize is called once nothing more is added.
func (u *unmatched) summarize() {
	if u.count > 1 {
		u.warn("%d messages had no subscriber", u.count)
	}
}
