package embedbroker

import "time"

// A timer runs a function under the broker's lock. Unlike a time.Timer, it never
// runs once it has been stopped.
type timer struct {
	clock   *time.Timer
	stopped bool
}

func (b *Broker) after(delay time.Duration, f func()) *timer {
	t := &timer{}
	t.clock = time.AfterFunc(delay, func() {
		b.lock()
		defer b.unlock()
		if !t.stopped {
			f()
		}
	})
	return t
}

// stop is safe on a nil timer.
func (t *timer) stop() {
	if t != nil {
		t.stopped = true
		t.clock.Stop()
	}
}

func seconds(n uint32) time.Duration { return time.Duration(n) * time.Second }
