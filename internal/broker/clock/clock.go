// Package clock keeps the broker's time, and runs its timers under the broker's lock.
//
// A time on this clock is a [time.Duration] since the broker started. The system's
// clock is read once each time the lock is taken, and not once for each message.
package clock

import (
	"runtime"
	"sync"
	"time"
)

// A Clock is guarded by the lock that it was made with.
type Clock struct {
	lock    sync.Locker
	started time.Time
	now     time.Duration
}

// New starts a clock whose timers take lock.
func New(lock sync.Locker) *Clock { return &Clock{lock: lock, started: time.Now()} }

// Tick reads the system's clock.
func (c *Clock) Tick() { c.now = time.Since(c.started) }

// Now returns the time of the last Tick.
func (c *Clock) Now() time.Duration { return c.now }

// SinceTick returns the real time that has passed since the last Tick.
func (c *Clock) SinceTick() time.Duration { return time.Since(c.started) - c.now }

// Deadline converts t for a socket's deadline.
func (c *Clock) Deadline(t time.Duration) time.Time { return c.started.Add(t) }

// ToUnixNano converts t for storage. It counts back from the present, since the
// system's clock may have been set after the start.
func (c *Clock) ToUnixNano(t time.Duration) int64 { return time.Now().Add(t - c.now).UnixNano() }

// FromUnixNano converts a stored time. The result is never in the future, even if
// the system's clock has been set back.
func (c *Clock) FromUnixNano(stored int64) time.Duration {
	return c.now - max(time.Since(time.Unix(0, stored)), 0)
}

// A Timer runs a function under the lock. Unlike a [time.Timer], it never runs once
// it has been stopped.
type Timer struct {
	timer   *time.Timer
	stopped bool
}

// After runs f once, after a delay.
func (c *Clock) After(delay time.Duration, f func()) *Timer {
	t := &Timer{}
	t.timer = time.AfterFunc(delay, func() {
		c.lock.Lock()
		defer c.lock.Unlock()
		if !t.stopped {
			f()
		}
	})
	return t
}

// InSteps does a long job without keeping the lock from others. It calls step at once, and
// then under the lock on another goroutine, until step reports that the job is done. One step
// should take well under a millisecond, and any state may change between two.
func (c *Clock) InSteps(step func() (done bool)) {
	done := step()
	if done {
		return
	}
	go func() {
		for !done {
			runtime.Gosched()
			c.lock.Lock()
			done = step()
			c.lock.Unlock()
		}
	}()
}

// Stop needs the lock. It does nothing to a nil Timer.
func (t *Timer) Stop() {
	if t != nil {
		t.stopped = true
		t.timer.Stop()
	}
}

// Seconds converts one of MQTT's intervals.
func Seconds(n uint32) time.Duration { return time.Duration(n) * time.Second }
