package sub

import "time"

// A clock is the timer of -W. Until it is started, its methods leave it alone.
type clock struct {
	timer    *time.Timer
	deadline time.Time
}

func (c *clock) start(limit time.Duration, ring func()) {
	c.timer, c.deadline = time.AfterFunc(limit, ring), time.Now().Add(limit)
}

// stop reports whether the clock was running.
func (c *clock) stop() bool { return c.timer != nil && c.timer.Stop() }

// pauseFor does not count the time that wait takes.
func (c *clock) pauseFor(wait func()) {
	left, running := time.Until(c.deadline), c.stop()
	if wait(); running {
		c.deadline = time.Now().Add(left)
		c.timer.Reset(left)
	}
}
