package sub

import "time"

// A timer is that of -W, which can be paused. Its methods do nothing until it has been started.
type timer struct {
	running  *time.Timer
	deadline time.Time
}

func (t *timer) start(limit time.Duration, expire func()) {
	t.running = time.AfterFunc(limit, expire)
	t.deadline = time.Now().Add(limit)
}

// stop reports whether the timer was running.
func (t *timer) stop() bool {
	if t.running == nil {
		return false
	}
	return t.running.Stop()
}

// pauseFor calls wait, and does not count the time that it takes.
func (t *timer) pauseFor(wait func()) {
	left := time.Until(t.deadline)
	wasRunning := t.stop()
	wait()
	if wasRunning {
		t.deadline = time.Now().Add(left)
		t.running.Reset(left)
	}
}
